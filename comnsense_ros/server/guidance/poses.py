"""Queries as poses that a robot can drive to. This step follows the ids and the corrections."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Point, as_point
from comnsense_ros.core.model.free_floor import free_floor
from comnsense_ros.core.model.plan import Level, Plan, Query
from comnsense_ros.core.settings.plan import ROBOT_RADIUS

SPARE = 0.1  # m beyond the robot's radius, where there is room
FARTHEST = 3.0  # m that a place to stand is moved, to be reachable
GAZE = 1.5  # m ahead lies the point that a moved pose still faces


def with_poses(plan: Plan) -> Plan:
    return replace(plan, levels=tuple(posed(level, ROBOT_RADIUS) for level in plan.levels))


def posed(level: Level, radius: float) -> Level:
    """Each query gets its space, and a place on the largest floor that the robot can roam."""
    if not level.queries:
        return level
    parts = shapely.get_parts(free_floor(level).buffer(-radius, quad_segs=4))
    main = max(parts, key=lambda part: part.area, default=shapely.Polygon())
    floors = main.buffer(-SPARE, quad_segs=2), main
    shapely.prepare(floors)
    spaces = shapely.STRtree([space.outline for space in level.spaces])
    queries = []
    for query in level.queries:
        home = spaces.geometries[spaces.query(shapely.Point(query.stand), predicate="intersects")]
        query = _placed(query, floors, home[0] if len(home) else None)
        queries.append(replace(query, space=_space_of(query, level, spaces)))
    return replace(level, queries=tuple(queries))


def _placed(query: Query, floors: tuple[BaseGeometry, ...], home: BaseGeometry | None) -> Query:
    """To be sent in, a robot gets a pose as far inside as floor was seen."""
    middle = as_point(shapely.get_coordinates(query.area.representative_point())[0])
    if query.action == "enter" and (inside := _nearest(floors[:1], query.area, middle)):
        return replace(query, stand=inside, reachable=True)
    if shapely.contains_xy(floors[0], *query.stand):
        return replace(query, reachable=True)
    near: BaseGeometry = shapely.Point(query.stand).buffer(FARTHEST, quad_segs=2)
    # Floor in the next room is no use, however near.
    stand = _nearest(floors, near if home is None else near & home, query.stand)
    if stand is None:
        return replace(query, reachable=False)
    ahead = GAZE * np.array([math.cos(query.heading), math.sin(query.heading)])
    dx, dy = query.stand + ahead - stand
    return replace(query, stand=stand, heading=math.atan2(dy, dx), reachable=True)


def _nearest(floors: tuple[BaseGeometry, ...], within: BaseGeometry, wish: Point) -> Point | None:
    for floor in floors:
        if floor.intersects(within) and not (part := floor & within).is_empty:
            line = shapely.shortest_line(part, shapely.Point(wish))
            return as_point(shapely.get_coordinates(line)[0])
    return None


def _space_of(query: Query, level: Level, spaces: shapely.STRtree) -> str | None:
    """A wall is scanned for the space that one stands in. Other queries cover their space."""
    if query.action in ("scan_wall", "explore"):
        found = spaces.query(shapely.Point(query.stand), predicate="intersects")
    else:
        found = spaces.query(query.area, predicate="intersects")
        shared = shapely.area(shapely.intersection(spaces.geometries[found], query.area))
        found = found[shared > query.area.area / 2]
    return level.spaces[found.min()].id if len(found) else None
