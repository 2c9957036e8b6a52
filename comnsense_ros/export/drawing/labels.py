"""Fitting a space's name, area and size inside it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats, Point, Pose2, Segment, as_point
from comnsense_ros.core.geometry.polygons import largest
from comnsense_ros.core.geometry.segments import lengths_of, ring_edges
from comnsense_ros.core.model.plan import Fixture, Level, Space
from comnsense_ros.export.bodies import rings_of
from comnsense_ros.export.drawing.paper import LEGIBLE, PaperView
from comnsense_ros.export.drawing.sheet import box, text_width
from comnsense_ros.export.measures import (
    extent_of,
    mark_of,
    roomiest_point,
    size_text,
    status_text,
    title_of,
)
from comnsense_ros.export.stairs import way_of
from comnsense_ros.export.text import area_text, is_approximate, length_text, shortened

LINE_SPACING = 1.25
DETAIL_SIZE = 0.82
STEEPEST_FALL = math.radians(38)
"""The steepest downward tilt of a label. Under 45°, a diagonal wing's labels all rise."""
SHRINKING = (1.0, 0.85, 0.7, 0.55)
NOTE_SIZE = 0.62
"""Of door tags and of the lengths along walls, as a share of a name's size."""
SHORTEST_SIDE = 1.0


@dataclass(frozen=True)
class LabelLine:
    text: str
    at: Point
    size: float
    angle: float


def labels_of(level: Level, symbols: list[list[Floats]], view: PaperView) -> list[list[LabelLine]]:
    """Each space's lines, the name first, clear of symbols and stairs where there is room.

    They are in the plan's frame. A space that is no rectangle gets the length of each side too.
    """
    size, reading = _size(view), -view.turn.yaw
    swings = shapely.STRtree(
        [Polygon(line) for lines in symbols for line in lines if len(line) > 2]
        + [one.outline for one in level.fixtures if one.kind == "stairs"]
    )
    labels = []
    for space in level.spaces:
        near = np.sort(swings.query(space.outline, "intersects"))
        clear = space.outline - shapely.union_all(swings.geometries[near])
        label = _label(space, clear, size, reading)
        if not extent_of(space.outline).rectangular:
            clear -= shapely.union_all([_box(line) for line in label])
            label += _side_lengths(space, clear, size * NOTE_SIZE, reading)
        labels.append(label)
    return labels


def door_tags(level: Level, symbols: list[list[Floats]], view: PaperView) -> list[LabelLine]:
    """The doors' tags, each in its door's swing, or beside a door that has none."""
    tags, size = [], _size(view) * NOTE_SIZE
    for door, (line, *_) in zip(level.doors, symbols, strict=True):
        mark, at = shortened(mark_of(door), 8), door.middle + door.normal * (0.15 + size)
        fitting = size
        if len(line) > 2:
            at = 0.4 * line[-1] + 0.6 * line[(len(line) - 1) // 2]
            fitting = min(size, 0.75 * math.dist(line[0], line[-1]) / text_width(mark, 1))
        tags.append(LabelLine(mark, as_point(at), fitting, -view.turn.yaw))
    return tags


def stairs_label(stairs: Fixture, level: Level, view: PaperView) -> LabelLine:
    """The label of stairs, across the way and just before the first step."""
    is_down = stairs.leads_to is not None and stairs.leads_to < level.index
    text = f"{'down' if is_down else 'up'} to {stairs.leads_to}"
    way = shapely.get_coordinates(way_of(stairs))[:: -1 if is_down else 1]
    first, size = Segment(as_point(way[0]), as_point(way[1])), _size(view) * NOTE_SIZE
    at, angle = as_point(way[0] - first.direction * size), _upright(first.normal, -view.turn.yaw)
    return LabelLine("stairs" if stairs.leads_to is None else text, at, size, angle)


def _size(view: PaperView) -> float:
    """The type size of a name, in metres."""
    return (3.2 if view.scale <= LEGIBLE else 2.4) / view.mm_per_metre


def _upright(direction: Floats, reading: float) -> float:
    """The angle along a line at which text reads from the bottom or from the right."""
    lean = math.pi / 2 - 0.2
    return reading + (math.atan2(direction[1], direction[0]) - reading + lean) % math.pi - lean


def _box(line: LabelLine) -> Polygon:
    width = text_width(line.text, line.size) + 0.4 * line.size
    return Polygon(
        Pose2(*line.at, line.angle).apply(box(-width / 2, -line.size / 2, width, line.size))
    )


def _side_lengths(
    space: Space, clear: BaseGeometry, size: float, reading: float
) -> list[LabelLine]:
    sides = np.concatenate([*map(ring_edges, rings_of(largest(space.outline.simplify(0.05))))])
    lines = []
    for ends in sides[lengths_of(sides) > max(SHORTEST_SIDE, 4 * size)]:
        side = Segment(as_point(ends[0]), as_point(ends[1]))
        text, angle = (
            length_text(side.length, is_approximate(space)),
            _upright(side.direction, reading),
        )
        for share in (0.5, 0.35, 0.65, 0.2, 0.8):
            at = ends[0] + share * (ends[1] - ends[0]) + side.normal * (0.06 + 0.7 * size)
            line = LabelLine(text, as_point(at), size, angle)
            if clear.contains(taken := _box(line)):
                lines.append(line)
                clear -= taken
                break
    return lines


def _label(space: Space, clear: BaseGeometry, size: float, reading: float) -> list[LabelLine]:
    extent = extent_of(space.outline)
    tilt = (extent.frame.yaw - reading + STEEPEST_FALL) % (math.pi / 2) - STEEPEST_FALL
    level = reading + tilt
    upright = level + (math.pi / 2 if tilt < 0.1 else -math.pi / 2)
    texts = _texts(space)
    name, *details = texts
    for angle in (level,) if extent.rectangular else (reading, level):
        if _fits(clear, texts, size, Pose2(*extent.middle, angle)):
            return _set(texts, size, Pose2(*extent.middle, angle))

    # An inferred space keeps the line that says so, however little room there is.
    least = texts[: 2 if space.status == "inferred" else 1]
    layouts = [
        [texts, [name, ", ".join(details)]],
        [texts[:3], [f"{name}, {details[0]}", details[1]], [", ".join(texts[:3])]],
        [texts[:2], [f"{name}, {details[0]}"]],
        [least],
    ]
    places = [extent.middle, roomiest_point(clear)] if clear.area else []
    corners = shapely.get_coordinates(space.outline)
    room = {a: np.ptp(Pose2(yaw=-a).rotate(corners), axis=0).tolist() for a in (level, upright)}
    for choices, shrinking, angle in product(layouts, SHRINKING, (level, upright)):
        for lines in choices:
            width, height = _block(tuple(lines))
            if size * shrinking < min(room[angle][0] / width, room[angle][1] / height):
                for pose in (Pose2(*place, angle) for place in places):
                    if _fits(clear, lines, size * shrinking, pose):
                        return _set(lines, size * shrinking, pose)
    along = level if abs(math.cos(extent.frame.yaw - level)) > 0.5 else upright
    return _set(least, size * SHRINKING[-1], Pose2(*extent.middle, along))


def _texts(space: Space) -> list[str]:
    """A space's lines of text. The last are dropped first where room is short."""
    name = shortened(title_of(space), 40)
    if space.status == "inferred":
        return [name, status_text(space), size_text(space), area_text(space)]
    ceiling = [f"ceiling {space.ceiling_height:.2f}"] if space.ceiling_height else []
    return [name, size_text(space), area_text(space), *ceiling]


@lru_cache
def _block(lines: tuple[str, ...]) -> tuple[float, float]:
    """The width and height of a label, in multiples of its name's size."""
    widths = [text_width(line, DETAIL_SIZE if i else 1) for i, line in enumerate(lines)]
    return max(widths) + 0.6, len(lines) * LINE_SPACING


def _fits(area: BaseGeometry, lines: list[str], size: float, pose: Pose2) -> bool:
    width, height = (size * side for side in _block(tuple(lines)))
    corners = pose.apply(box(-width / 2, -height / 2, width, height))
    return bool(area.contains(shapely.polygons(corners)))


def _set(lines: list[str], size: float, pose: Pose2) -> list[LabelLine]:
    rises = ((len(lines) - 1) / 2 - np.arange(len(lines))) * LINE_SPACING * size * 0.95
    return [
        LabelLine(line, as_point(pose.apply((0, rise))), size * (DETAIL_SIZE if i else 1), pose.yaw)
        for i, (line, rise) in enumerate(zip(lines, rises, strict=True))
    ]
