"""What the scans of one stay in the building say about a point: solid, clear, or nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Bools, Floats, Ints, moved
from comnsense_ros.core.geometry.segments import (
    directions_of,
    ends_of,
    lines_of,
    near_pairs,
    relative,
)
from comnsense_ros.core.model.report import WALL_HEIGHT, Face, Opening, PlacedScan, Report

PAUSE = 12 * 3600.0  # s between two visits; no wall is built or taken down in less
LONGEST_VISIT = 7 * 86400.0  # s, for a robot that never rests
SAME_WALL = 0.3  # m between a wall's two faces, or two sightings of one
PARALLEL = 0.97  # the cosine of 14 degrees
WITNESSES = 2  # scans, so that one bad one changes nothing
STEP = 0.1  # m between the points at which a line is looked at
_CLEARANCE = 0.2  # m from anything struck, for floor to count as clear
_DESK = 1.2  # m


def free_floor(report: Report) -> BaseGeometry:
    """In the report's own frame."""
    floor: BaseGeometry = shapely.Polygon()
    for ring in sorted(map(shapely.Polygon, report.free), key=lambda ring: -ring.area):
        area = shapely.make_valid(ring).buffer(0)
        floor = floor | area if ring.exterior.is_ccw else floor - area
    return floor


class Occasion:
    """The scans of one visit to one storey."""

    def __init__(self, scans: Sequence[PlacedScan]) -> None:
        self.scans = scans
        times = [scan.report.captured or 0.0 for scan in scans]
        self.first, self.last = min(times), max(times)
        self.faces: list[Face] = [moved(f, s.pose) for s in scans for f in s.report.faces]
        self.face_ends = ends_of(self.faces)
        self.is_furniture = np.array(
            [f.overlooked and f.high < WALL_HEIGHT for f in self.faces], bool
        )
        self.is_high = ~self.is_furniture & (np.array([f.high for f in self.faces]) > _DESK)
        self.face_scans = np.repeat(range(len(scans)), [len(s.report.faces) for s in scans])
        self.openings: list[Opening] = [moved(o, s.pose) for s in scans for o in s.report.openings]
        # A map or a cloud has no trace, and is itself made of many scans.
        self.voices = np.array([1 if len(s.report.trace) else WITNESSES for s in scans])

    @cached_property
    def _face_tree(self) -> shapely.STRtree:
        return shapely.STRtree(lines_of(self.face_ends) if self.faces else [])

    @cached_property
    def _obstacles(self) -> KDTree:
        return KDTree(np.concatenate([s.pose.apply(s.report.obstacles) for s in self.scans]))

    @cached_property
    def _floors(self) -> shapely.STRtree:
        floors = [shapely.transform(free_floor(s.report), s.pose.apply) for s in self.scans]
        shapely.prepare(floors)
        return shapely.STRtree(floors)

    def faces_at(self, points: Floats, directions: Floats) -> tuple[Ints, Ints]:
        """Pairs of a point and a face that runs past it in its direction, or against it."""
        point, face = self._face_tree.query(shapely.points(points), "dwithin", SAME_WALL)
        ends = self.face_ends[face]
        along, _ = relative(ends, np.stack([points[point], ends[:, 1]], axis=1))
        abreast = (along[:, 0] > -STEP / 2) & (along[:, 0] < along[:, 1] + STEP / 2)
        parallel = np.abs((directions_of(ends) * directions[point]).sum(axis=1)) > PARALLEL
        return point[abreast & parallel], face[abreast & parallel]

    def is_solid(self, points: Floats, directions: Floats, high: Bools | bool = False) -> Bools:
        """Where a point is `high`, a face that a camera saw over does not count."""
        point, face = self.faces_at(points, directions)
        counts = ~(self.is_furniture[face] & np.broadcast_to(high, len(points))[point])
        return np.isin(np.arange(len(points)), point[counts])

    def floors_at(self, points: Floats) -> tuple[Ints, Ints]:
        """Pairs of a point and a scan that saw free floor there."""
        point, scan = self._floors.query(shapely.points(points))
        inside = shapely.contains_xy(self._floors.geometries[scan], *points[point].T)
        return point[inside], scan[inside]

    def free_votes(self, points: Floats) -> Ints:
        point, scan = self.floors_at(points)
        return np.bincount(point, self.voices[scan], len(points)).astype(int)

    def is_struck(self, points: Floats, high: Bools) -> Bools:
        """A camera's rays pass over furniture, and so still tell whether a wall is there."""
        struck: Bools = np.isfinite(self._obstacles.query(points, 1, 0, 2, _CLEARANCE)[0])
        if not any(scan.report.planar for scan in self.scans):
            struck &= ~high
        point, face = self._face_tree.query(shapely.points(points), "dwithin", _CLEARANCE)
        struck[point[~(self.is_furniture[face] & high[point])]] = True
        return struck

    def openings_near(self, point: Floats, reach: float) -> list[Opening]:
        return [self.openings[k] for k in near_pairs(point[None], self._opening_ends, reach)[1]]

    @cached_property
    def _opening_ends(self) -> Floats:
        return ends_of(self.openings)


def occasions_of(scans: Sequence[PlacedScan]) -> list[Occasion]:
    """The earliest comes first. A scan without a date belongs to none."""
    dated = [(s.report.captured, s) for s in scans if s.report.captured is not None]
    groups: list[list[PlacedScan]] = []
    began = last = -np.inf
    for time, scan in sorted(dated, key=lambda pair: (pair[0], pair[1].report.key)):
        if time - last > PAUSE or time - began > LONGEST_VISIT:
            groups.append([])
            began = time
        groups[-1].append(scan)
        last = time
    return [Occasion(group) for group in groups] if len(groups) > 1 else []


@dataclass(frozen=True, eq=False)
class Testimony:
    """For each point, what the first of some other visits that saw it found there."""

    solid: Bools
    clear: Bools
    source: Ints
    """Which of those visits that was, or -1."""


def testimony(
    others: Sequence[Occasion],
    points: Floats,
    directions: Floats,
    high: Bools,
    witnesses: Ints | int = 1,
) -> Testimony:
    """A point is clear once so many scans saw it free. `high` ones lie above the furniture."""
    solid, clear = np.zeros((2, len(points)), bool)
    source, votes = np.full(len(points), -1), np.zeros(len(points), int)
    for number, other in enumerate(others):
        open_ = np.flatnonzero(source < 0)
        if not len(open_):
            break
        solid[open_] = other.is_solid(points[open_], directions[open_], high[open_])
        open_ = open_[~solid[open_]]
        free = other.free_votes(points[open_])
        seen = open_[free > 0]
        votes[seen] += free[free > 0] * ~other.is_struck(points[seen], high[seen])
        clear = votes >= witnesses
        source[(source < 0) & (solid | clear)] = number
    return Testimony(solid, clear, source)
