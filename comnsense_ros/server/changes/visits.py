"""What the scans of one stay in the building say about a point: solid, clear, or nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints, Segment
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.evidence import WITNESSES, EvidenceMap
from comnsense_ros.core.model.report import PlacedScan

PAUSE = 12 * 3600.0  # s between two visits; no wall is built or taken down in less
LONGEST_VISIT = 7 * 86400.0  # s, for a robot that never rests
SAME_WALL = 0.3  # m between a wall's two faces, or two sightings of one
FURNITURE_DEPTH = 0.9  # m
DOORWAY = 1.2  # m
CLEARANCE = 0.2  # m from anything struck, for floor to count as clear
_DESK = 1.2  # m


class Visit(EvidenceMap):
    """The evidence of one visit to one storey, in the anchor's frame. Its scans are all trusted."""

    def __init__(self, scans: Sequence[PlacedScan]) -> None:
        super().__init__(scans)
        self.scans = scans
        times = [scan.report.captured or 0.0 for scan in scans]
        self.first, self.last = min(times), max(times)
        self.heights = np.array([face.high for scan in scans for face in scan.report.faces])
        self.is_high = ~self.returns.is_furniture & (self.heights > _DESK)
        """For each face."""
        # A map or a cloud has no trace, and is itself made of many scans.
        self.voices = np.array([1 if len(scan.report.trace) else WITNESSES for scan in scans])

    def walls_at(
        self, points: Floats, direction: Floats, reach: float = SAME_WALL
    ) -> tuple[Ints, Ints]:
        """Pairs of a point and a face that passes it, and that no sensor saw over."""
        point, face = self.faces_at(points, np.broadcast_to(direction, points.shape), reach)
        is_wall = ~self.returns.is_furniture[face]
        return point[is_wall], face[is_wall]

    def is_solid(self, points: Floats, directions: Floats, high: Bools | bool = False) -> Bools:
        """Whether a face passes each point. At a `high` one, furniture does not count."""
        point, face = self.faces_at(points, np.broadcast_to(directions, points.shape), SAME_WALL)
        counts = ~(self.returns.is_furniture[face] & np.broadcast_to(high, len(points))[point])
        return np.isin(np.arange(len(points)), point[counts])

    def free_votes(self, points: Floats) -> Ints:
        point, scan = self.seen_free(points)
        return np.bincount(point, self.voices[scan], len(points)).astype(int)


class Lacking(NamedTuple):
    """A wall or door that one visit saw, and that a later or earlier one did not."""

    kind: Literal["wall", "door"]
    line: Segment
    seen_by: Visit
    missed_by: Visit
    is_sure: bool = True
    """Enough scans bear it out."""

    @property
    def is_removed(self) -> bool:
        return self.seen_by.first < self.missed_by.first


def visits_of(scans: Sequence[PlacedScan]) -> list[Visit]:
    """The dated scans as visits, earliest first, or none if there is only one."""
    dated = [(s.report.captured, s) for s in scans if s.report.captured is not None]
    groups: list[list[PlacedScan]] = []
    began = last = -np.inf
    for time, scan in sorted(dated, key=lambda pair: (pair[0], pair[1].report.key)):
        if time - last > PAUSE or time - began > LONGEST_VISIT:
            groups.append([])
            began = time
        groups[-1].append(scan)
        last = time
    return [*map(remembered(Visit), groups)] if len(groups) > 1 else []


class Testimony(NamedTuple):
    """For each point, what the first of some other visits that saw it found there."""

    solid: Bools
    clear: Bools
    source: Ints
    """Which of those visits that was, or -1."""


def testimony(
    others: Sequence[Visit],
    points: Floats,
    directions: Floats,
    high: Bools,
    witnesses: Ints | int = 1,
) -> Testimony:
    """What other visits saw at some points. It takes `witnesses` scans to call one clear."""
    solid, clear = np.zeros((2, len(points)), bool)
    source, votes = np.full(len(points), -1), np.zeros(len(points), int)
    directions = np.broadcast_to(directions, points.shape)
    for number, other in enumerate(others):
        open_ = np.flatnonzero(source < 0)
        free = other.free_votes(points[open_])
        solid[open_] = other.is_solid(points[open_], directions[open_], high[open_])
        is_seen = (free > 0) & ~solid[open_]
        seen = open_[is_seen]
        votes[seen] += free[is_seen] * ~other.is_struck(points[seen], CLEARANCE, high[seen])
        clear = votes >= witnesses
        source[(source < 0) & (solid | clear)] = number
    return Testimony(solid, clear, source)
