"""Tying a new correction's ids and points to scans, so that later plans can find them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely
from shapely import LineString, Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Point, Segment
from comnsense_ros.core.geometry.strips import span_on, strip
from comnsense_ros.core.model.graph_search import distances
from comnsense_ros.core.model.plan import Door, Level
from comnsense_ros.core.model.review import Check
from comnsense_ros.core.model.swings import swing_of
from comnsense_ros.server.corrections.edits import Edit, degrees, point_of
from comnsense_ros.server.corrections.features import (
    GROUPS,
    LINES,
    Group,
    features_of,
    kind_of,
    shape_of,
)
from comnsense_ros.server.corrections.ids import Known
from comnsense_ros.server.corrections.places import ScanFrames

_SHORTEST_LINE = 0.1  # m
_NEAR_THE_PLAN = 30.0  # m
_NEAR_A_CHECK = 0.5  # m
_OUTLINES = ("room", "column", "stairs", "lift", "keepout")
_TAKES: dict[str, tuple[Group, ...]] = {
    "name": ("spaces", "stations", "zones"),
    "kind": ("spaces", *LINES),
    "confirm": ("spaces", *LINES, "windows"),
    "move": (*LINES, "windows"),
    "thickness": ("walls",),
    "swing": ("doors",),
    "automatic": ("doors",),
    "remove": GROUPS,
}


def tied(
    edit: Edit,
    levels: Sequence[Level],
    index: int,
    frames: ScanFrames,
    checks: Sequence[Check] = (),
) -> Edit:
    """The correction with the places of its ids and points. Points lie on the ids' storey."""
    found = {f.id: (one.index, g, f) for one in levels for g, f in features_of(one)}
    targets, indices = [], set()
    for id_ in edit.given("ID"):
        if id_ not in found:
            raise CorrectionError(f"the plan has no {id_!r:.40}; report.html shows the ids")
        index, group, feature = found[id_]
        if group not in _TAKES.get(edit.action, ("spaces",)):
            raise CorrectionError(f"{edit.action} does not apply to {id_}, a {kind_of(feature)}")
        targets.append(Known(id_, group, frames.tie(shape_of(feature), index)))
        indices.add(index)
    if len(indices) > 1 or len({one.id for one in targets}) < len(targets):
        raise CorrectionError("merge takes two different spaces on one storey")
    edit, points = replace(edit, targets=tuple(targets)), list(map(point_of, edit.given("X,Y")))
    if not points and edit.action != "swing":
        return edit
    if not (level := next((one for one in levels if one.index == index), None)):
        known = ", ".join(str(one.index) for one in levels)
        raise CorrectionError(f"the plan has no storey {index}, only {known}")
    if isinstance(door := found[targets[0].id][2] if targets else None, Door):
        return replace(edit, line=frames.tie(_flipped_leaf(door, level, edit.arguments[1]), index))
    return replace(edit, line=frames.tie(_shape(edit, points, level, checks), index))


def _shape(edit: Edit, points: list[Point], level: Level, checks: Sequence[Check]) -> BaseGeometry:
    edges = level.graph.half_ends[::2]
    if edit.action != "locate" and len(edges):
        low, high = edges.min(axis=(0, 1)) - _NEAR_THE_PLAN, edges.max(axis=(0, 1)) + _NEAR_THE_PLAN
        if not ((low < points) & (points < high)).all():
            raise CorrectionError(
                f"a point lies over {_NEAR_THE_PLAN:g} m from the plan; give points in its frame"
            )
    if edit.action == "dismiss":
        point = shapely.Point(points[0])
        near = (c.area for c in checks if c.level == level.index)
        near = (area for area in near if area.dwithin(point, _NEAR_A_CHECK))
        if area := min(near, key=lambda a: a.representative_point().distance(point), default=None):
            return area
        raise CorrectionError("nothing there is to be checked; run.json lists the places")
    if len(points) == 1:
        (x, y), turn = points[0], math.radians(sum(map(degrees, edit.given("DEGREES"))))
        return LineString([(x, y), (x + math.cos(turn), y + math.sin(turn))])
    shortest = 0.005 if edit.action == "corner" else _SHORTEST_LINE
    if min(math.dist(*pair) for pair in pairwise(points)) < shortest:
        raise CorrectionError(f"the points must be {shortest} m or more apart")
    if edit.action not in _OUTLINES:
        return LineString(points)
    outline = Polygon(points) if len(points) > 2 else _rectangle(Segment(*points), level)
    if not outline.is_valid or outline.buffer(-_SHORTEST_LINE / 2.1).is_empty:
        raise CorrectionError("give two opposite corners, or all the corners in order")
    return outline


def _rectangle(diagonal: Segment, level: Level) -> Polygon:
    """The rectangle with this diagonal, square to the nearest wall of over 1 m."""
    walls: list[Segment] = [edge for edge in level.graph.edges if edge.length > 1] or [diagonal]
    wall = walls[int(distances(np.array([one.ends for one in walls]), diagonal.middle).argmin())]
    near, far = (diagonal.ends - wall.start) @ wall.normal
    return strip(wall, (near, far), span_on(wall, diagonal))


def _flipped_leaf(door: Door, level: Level, flipped: str) -> LineString:
    """From the hinge to the tip of the open leaf."""
    swing = swing_of(door, {space.id: space for space in level.spaces})
    hinge = door.ends[int((swing.hinge == "end") != (flipped == "hinge"))]
    side = 1 if (swing.side == "left") != (flipped == "side") else -1
    return LineString([hinge, hinge + side * door.length * door.normal])
