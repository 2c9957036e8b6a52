"""The doorways that devices reported, one for all the sightings of each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Segment, as_point, left_of
from comnsense_ros.core.geometry.segments import (
    directions_of,
    ends_of,
    lengths_of,
    near_pairs,
    neighbour_lists,
    relative,
)
from comnsense_ros.core.model.report import OpeningKind
from comnsense_ros.server.floor.evidence.gathering import MIN_TRUST, Evidence
from comnsense_ros.server.floor.evidence.occupancy import Occupancy
from comnsense_ros.server.floor.evidence.surfaces import Surface

PASSAGE_DEPTH = 0.75  # m: sightings this close, one behind the other, are one doorway
DOUBLE_DOOR = 2.0  # m; over a wider gap, a lintel may be a beam
JAMB_REACH = 0.25  # m from an opening's end to a wall
JAMB_WALLNESS = 0.4


@dataclass(frozen=True)
class SeenOpening(Segment):
    lintel: bool
    closed: bool
    walked: bool
    scans: tuple[int, ...]

    @property
    def wallness(self) -> float:
        """A lintel or a leaf is wall that was seen, though not down to the floor."""
        if self.lintel and self.length > DOUBLE_DOOR:
            return 0.25 if self.walked else 0.5
        return float(self.lintel or self.closed)


def fuse_openings(
    evidence: Evidence, occupancy: Occupancy, surfaces: list[Surface]
) -> list[SeenOpening]:
    """Each is placed by the most telling of its sightings."""
    jambs = ends_of(surface for surface in surfaces if surface.wallness >= JAMB_WALLNESS)
    held = np.zeros(2 * len(evidence.openings), bool)
    held[near_pairs(evidence.opening_ends.reshape(-1, 2), jambs, JAMB_REACH)[0]] = True
    trusted = evidence.trust[evidence.opening_scans] >= MIN_TRUST
    sound = np.flatnonzero(held[0::2] & held[1::2] & trusted)
    ends, openings = evidence.opening_ends[sound], [evidence.openings[k] for k in sound]
    widths, directions = lengths_of(ends), directions_of(ends)
    lintel = np.array([opening.lintel for opening in openings], bool)
    closed = np.array([opening.kind == OpeningKind.CLOSED for opening in openings], bool)
    framed = lintel & (widths <= DOUBLE_DOOR)
    neighbours = neighbour_lists(ends, ends, PASSAGE_DEPTH)
    taken, fused = np.zeros(len(ends), bool), []
    for best in np.lexsort((widths, ~framed, closed)):
        if taken[best]:
            continue
        near = neighbours[best][~taken[neighbours[best]]]
        along, off = relative(ends[best], ends[near])
        same = np.abs(along.mean(axis=1) - widths[best] / 2) < np.maximum(widths[near], 1) / 2
        same &= np.abs(off.mean(axis=1)) < PASSAGE_DEPTH
        taken[near[same]] = True
        peers = same & (framed[near] == framed[best]) & (widths[near] < widths[best] + 0.35)
        peers &= np.abs(directions[near] @ directions[best]) > 0.95
        span = np.median(np.sort(along[peers], axis=1), axis=0)
        depths = off[peers].mean(axis=1)
        middle = (depths.min() + depths.max()) / 2 * left_of(directions[best])
        start, end = ends[best, 0] + np.outer(span, directions[best]) + middle
        walked = bool(occupancy.walked[occupancy.grid.cells(np.linspace(start, end, 30))].any())
        fused.append(
            SeenOpening(
                as_point(start),
                as_point(end),
                lintel=bool(lintel[best]),
                closed=bool(closed[near[same]].all() and not walked),
                walked=walked,
                scans=tuple(sorted(set(evidence.opening_scans[sound[near[same]]].tolist()))),
            )
        )
    return fused
