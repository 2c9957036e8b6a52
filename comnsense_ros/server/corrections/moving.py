"""Moving a wall sideways, with its doors, the walls that meet it, and the floor on both sides."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import shapely
from shapely import LineString, Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.model.plan import Door, Level, Space, Wall, Window
from comnsense_ros.server.corrections.features import GROUPS, PARALLEL, rewritten
from comnsense_ros.server.corrections.spaces import SMALLEST_SPACE
from comnsense_ros.server.corrections.strips import (
    closed,
    offset_of,
    part_of,
    polygons_in,
    shared_length,
    shifted,
    spaces_near,
    span_on,
    strip,
    trimmed,
)

FARTHEST_MOVE = 10.0  # m
_SLACK = 0.12  # m between a wall's face and the outline that follows it
_JOINT = 0.25  # m between the ends of two walls that meet


def move_wall(level: Level, wall: Wall, to: Segment) -> Level:
    distance = offset_of(wall, to)
    if abs(distance) > FARTHEST_MOVE:
        raise CorrectionError(f"a wall moves by {FARTHEST_MOVE:g} m at most; check the unit")
    run = _run_through(level, wall)
    spans = np.array([span_on(wall, piece) for piece in run.values()])
    whole = part_of(wall, (spans.min(), spans.max()))
    level = _with_floor_moved(level, whole, distance)

    def follow(line: Wall | Door | Window) -> list[Wall | Door | Window]:
        if line.id in run:
            return [replace(shifted(line, distance * wall.normal), edited=True)]
        return list(_still_meeting(line, whole, distance)) if isinstance(line, Wall) else [line]

    for group in GROUPS[1:4]:
        level = rewritten(level, group, follow)
    return level


def _bordering(level: Level, line: Segment, half: float) -> dict[str, int]:
    """The spaces along a line, each with its side: 1 for the left, -1 for the right."""
    found = {}
    for side in (-1, 1):
        edge = LineString(shifted(line, side * (half + _SLACK) * line.normal).ends)
        for space in spaces_near(level, edge):
            if (space.outline & edge).length > min(_JOINT, line.length / 2):
                found[space.id] = side
    return found


def _run_through(level: Level, wall: Wall) -> dict[str, Segment]:
    """The wall with the doors, windows and walls that continue it between the same spaces."""
    half = wall.thickness / 2
    spaces = _bordering(level, wall, half).keys()
    lines: tuple[Wall | Door | Window, ...] = (*level.walls, *level.doors, *level.windows)
    in_line = [line for line in lines if np.isfinite(shared_length(wall, line, half + _SLACK / 2))]
    run: dict[str, Segment] = {wall.id: wall}
    while joining := {
        line.id: line
        for line in in_line
        if line.id not in run
        and any(shared_length(r, line, 1.0) > -_JOINT for r in run.values())
        and _bordering(level, line, half).keys() <= spaces
    }:
        run |= joining
    return run


def _with_floor_moved(level: Level, wall: Wall, distance: float) -> Level:
    half, ahead = wall.thickness / 2, int(np.sign(distance))
    behind = {id_ for id_, side in _bordering(level, wall, half).items() if side != ahead}
    taken = strip(wall, (-ahead * _SLACK, distance + ahead * half))
    near = spaces_near(level, taken, half + _JOINT)
    outlines = {space.id: space.outline for space in near}
    for space in near:
        if space.id not in behind and (space.outline & taken).area > 0.01:
            outlines[space.id] = _without(space, taken)
    inner = -ahead * (half + _SLACK)
    edge = LineString(shifted(wall, inner * wall.normal).ends)
    for id_ in sorted(behind):
        spans = [span_on(wall, p) for p in shapely.get_parts(edge & outlines[id_]) if p.length]
        gained = shapely.union_all(
            [strip(wall, (inner, distance - ahead * half), s) for s in spans]
        )
        gained -= shapely.union_all([o for o in outlines.values() if o is not outlines[id_]])
        outlines[id_] = trimmed(closed(outlines[id_] | gained, 0.01))[0]

    def follow(space: Space) -> list[Space]:
        is_same = outlines.get(space.id, space.outline) is space.outline
        return [space if is_same else replace(space, outline=outlines[space.id], edited=True)]

    return rewritten(level, "spaces", follow)


def _without(space: Space, taken: BaseGeometry) -> Polygon:
    """What is left of a space, less the slivers between the taken floor and its other walls."""
    left = space.outline - taken
    slivers = polygons_in(left - closed(left, -_JOINT))
    left -= shapely.union_all([one for one in slivers if one.distance(taken) < 1e-3])
    parts = trimmed(left, SMALLEST_SPACE)
    if len(parts) != 1:
        raise CorrectionError(f"the wall would pass through the far side of {space.id}")
    return parts[0]


def _still_meeting(other: Wall, wall: Wall, distance: float) -> list[Wall]:
    """A wall that ended at the moved one grows or shrinks with it."""
    is_far = math.dist(other.start, wall.start) > other.length + wall.length + 1
    if is_far or abs(other.direction @ wall.direction) > PARALLEL:
        return [other]
    gaps = shapely.distance(shapely.points(other.ends), LineString(wall.ends))
    if gaps.min() > _JOINT + wall.thickness / 2:
        return [other]
    span = [0.0, other.length]
    span[int(np.argmin(gaps))] += distance / float(other.direction @ wall.normal)
    if span[1] - span[0] < 0.02:
        return []
    return [replace(part_of(other, (span[0], span[1])), edited=True)]
