"""The places where a plan and its evidence disagree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from shapely import LineString, Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Level
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.review import Change, Check
from comnsense_ros.server.corrections.strips import closed, part_of, polygons_in

_BLUR = 0.15  # m by which the outlines of floor and paths may be off
_STRIDE = 0.8  # m; narrower floor is no place to stand, and shorter walls are no barrier
_LEAST_FLOOR = 3.0  # m²
_MARK = 0.3  # m around a line


def checks_of(outcome: Outcome) -> tuple[Check, ...]:
    """The largest comes first. What a person corrected is not doubted."""
    found: list[Check] = []
    for level in outcome.plan.levels:
        keys = set(level.scans)
        scans = [scan for scan in outcome.scans if scan.report.key in keys]
        changes = [change for change in outcome.changes if change.level == level.index]
        crossed = list(_walked_through(level, scans, changes))
        found += crossed
        if not level.seen_floor.is_empty:
            named = {check.feature for check in crossed}
            found += (check for check in _seen_through(level) if check.feature not in named)
            found += (*_floor_left_out(level), *_floor_unseen(level), *_barriers(level))
    return tuple(sorted(found, key=lambda check: -check.area.area))


def _walked_through(
    level: Level, scans: Sequence[PlacedScan], changes: Sequence[Change]
) -> Iterator[Check]:
    scans = [scan for scan in scans if len(scan.report.trace) > 1]
    paths = shapely.STRtree([LineString(scan.pose.apply(scan.report.trace)) for scan in scans])
    for wall in level.walls:
        if wall.status != "measured" or wall.edited or wall.length < 4 * _BLUR:
            continue
        line = LineString(part_of(wall, (2 * _BLUR - 0.01, wall.length - 2 * _BLUR + 0.01)).ends)
        built = max((c.before for c in changes if c.shape.dwithin(line, _MARK)), default=0.0)
        crossing = paths.query(line, predicate="intersects")
        if any((scans[k].report.captured or 0.0) >= built for k in crossing):
            yield Check(
                level.index, line.buffer(_MARK), "someone walked through this wall", wall.id
            )


def _seen_through(level: Level) -> Iterator[Check]:
    clear = level.seen_floor.buffer(-_BLUR)
    shapely.prepare(clear)
    for wall in level.walls:
        line = LineString(wall.ends)
        if wall.edited or not clear.intersects(line):
            continue
        if (inside := line & clear).length > _STRIDE:
            area = inside.convex_hull.buffer(_MARK)
            yield Check(level.index, area, "this wall stands on floor that was seen clear", wall.id)


def _roomy(floor: BaseGeometry) -> list[Polygon]:
    return polygons_in(closed(floor.simplify(0.05), -2 * _STRIDE) & floor, _LEAST_FLOOR)


def _floor_left_out(level: Level) -> Iterator[Check]:
    spaces = shapely.union_all([space.outline for space in level.spaces])
    for area in _roomy(level.seen_floor - spaces):
        yield Check(level.index, area, "floor was seen here, but it is in no space")


def _floor_unseen(level: Level) -> Iterator[Check]:
    known = shapely.union_all([level.seen_floor, *(one.outline for one in level.fixtures)])
    for space in level.spaces:
        if space.status == "measured" and not space.edited:
            for area in _roomy(space.outline - known):
                yield Check(level.index, area, "this part of the space was never seen", space.id)


def _barriers(level: Level) -> Iterator[Check]:
    obstacles = [one.outline for one in level.fixtures if one.kind == "obstacle"]
    tree = shapely.STRtree(obstacles)
    for space in (space for space in level.spaces if not space.edited):
        floor = space.outline.buffer(-_BLUR)
        parts = len(polygons_in(floor, _LEAST_FLOOR))
        for k in np.sort(tree.query(floor, predicate="intersects")):
            if len(polygons_in(floor - obstacles[k].buffer(_BLUR), _LEAST_FLOOR)) > parts:
                reason = "this obstacle cuts the space in two, so it may be a wall"
                yield Check(level.index, obstacles[k], reason, space.id)
