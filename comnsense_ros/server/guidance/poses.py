"""Queries as poses that a robot can drive to. This step follows the ids and the corrections."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from comnsense_ros.core.geometry import Ints, as_point
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.plan import Level, Plan, Query
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.settings.plan import ROBOT_RADIUS
from comnsense_ros.server.guidance.frontiers import with_frontiers
from comnsense_ros.server.guidance.robot_floor import RobotFloor

FARTHEST = 3.0  # m that a place to stand is moved, to be reachable
SIGHT = 10.0  # m likewise, towards floor that was never seen
GAZE = 1.5  # m ahead lies the point that a moved pose still faces


def with_poses(plan: Plan, scans: Sequence[PlacedScan] = ()) -> Plan:
    """The plan with reachable poses for its queries, and with queries for frontiers."""
    by_key = {scan.report.key: scan for scan in scans}
    levels = (
        _for_robots(level, [by_key[key] for key in level.scans if key in by_key])
        for level in plan.levels
    )
    return replace(plan, levels=tuple(levels))


@remembered
def _for_robots(level: Level, scans: Sequence[PlacedScan]) -> Level:
    return posed(with_frontiers(level, scans), ROBOT_RADIUS)


def posed(level: Level, radius: float) -> Level:
    """The level with each query's space, and a place for it on the robot's floor."""
    if not level.queries:
        return level
    floor = RobotFloor(level, radius)
    spaces = shapely.STRtree([space.outline for space in level.spaces])
    shapely.prepare(spaces.geometries)
    outlines, ids = [*spaces.geometries, None], [*(space.id for space in level.spaces), None]
    roomy = floor.is_roomy(np.reshape([query.stand for query in level.queries], (-1, 2)))
    homes = _stood_in(level.queries, spaces)
    queries = [
        _placed(query, floor, outlines[home], stays)
        for query, home, stays in zip(level.queries, homes, roomy, strict=True)
    ]
    # A wall is scanned for the space that one stands in. Other queries cover their space.
    is_wall = [query.action in ("scan_wall", "explore") for query in queries]
    owners = np.where(is_wall, _stood_in(queries, spaces), _covered(queries, is_wall, spaces))
    named = (replace(one, space=ids[owner]) for one, owner in zip(queries, owners, strict=True))
    return replace(level, queries=tuple(named))


def _placed(query: Query, floor: RobotFloor, home: shapely.Polygon | None, stays: bool) -> Query:
    """To be sent in, a robot gets a pose as far inside as floor was seen."""
    if query.action == "enter":
        middle = as_point(shapely.get_coordinates(query.area.representative_point())[0])
        reach = np.hypot(*(shapely.get_coordinates(query.area) - middle).T).max()
        if inside := floor.nearest(middle, query.area, reach, squeeze=False):
            return replace(query, stand=inside, reachable=True)
    if stays:
        return replace(query, reachable=True)
    # Floor in the next room is no use, however near.
    stand = floor.nearest(query.stand, home, SIGHT if query.action == "explore" else FARTHEST)
    if stand is None:
        return replace(query, reachable=False)
    ahead = GAZE * np.array([math.cos(query.heading), math.sin(query.heading)])
    dx, dy = query.stand + ahead - stand
    return replace(query, stand=stand, heading=math.atan2(dy, dx), reachable=True)


def _stood_in(queries: Sequence[Query], spaces: shapely.STRtree) -> Ints:
    """The index of each query's space, or the number of spaces if it has none."""
    stands = shapely.points(np.reshape([query.stand for query in queries], (-1, 2)))
    found = np.full(len(queries), len(spaces))
    np.minimum.at(found, *spaces.query(stands, predicate="intersects"))
    return found


def _covered(queries: Sequence[Query], skipped: Sequence[bool], spaces: shapely.STRtree) -> Ints:
    areas = np.array([query.area for query in queries], object)
    areas[np.flatnonzero(skipped)] = None
    query, space = spaces.query(areas, predicate="intersects")
    shared = shapely.area(shapely.intersection(areas[query], spaces.geometries[space]))
    mostly = shared > shapely.area(areas[query]) / 2
    found = np.full(len(queries), len(spaces))
    np.minimum.at(found, query[mostly], space[mostly])
    return found
