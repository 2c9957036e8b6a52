"""Adding and removing walls. The spaces around them follow."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

import shapely
from shapely import LineString

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.geometry.intervals import Span
from comnsense_ros.core.geometry.segments import ends_of, lines_of
from comnsense_ros.core.model.plan import Level, Space, Wall
from comnsense_ros.server.corrections.features import rewritten, swapped
from comnsense_ros.server.corrections.spaces import SMALLEST_SPACE, gap_between, reshape
from comnsense_ros.server.corrections.strips import (
    THICKEST_WALL,
    IdSource,
    beside,
    closed,
    cut_walls,
    polygons_in,
    shared_length,
    spaces_near,
    span_on,
    strip,
    trimmed,
)

PARTITION = 0.1  # m; the thickness of a wall that a person draws across a floor
SAME_WALL = 0.12  # m between two drawings of one wall
_SHORTFALL = 0.3  # m by which a drawn line may miss the wall that it was meant to meet
_NEAR_THE_PLAN = 10.0  # m


def add_wall(level: Level, line: Segment, ids: IdSource) -> Level:
    """The wall replaces what stood on its line, and parts any space that it crosses."""
    drawn = LineString(line.ends)
    built = shapely.GeometryCollection(
        [*lines_of(ends_of(level.walls)), *(s.outline for s in level.spaces)]
    )
    if not shapely.distance(built, shapely.points(line.ends)).max() < _NEAR_THE_PLAN:
        raise CorrectionError(
            f"the wall ends over {_NEAR_THE_PLAN:g} m from the plan; give points in its frame"
        )
    floor = shapely.union_all([space.outline for space in spaces_near(level, drawn, 1.0)])
    left, right = ((strip(line, (0, side * 0.2)) & floor).area for side in (1, -1))
    one_sided = min(left, right) < max(left, right) / 4
    ends = (line.end, line.start) if one_sided and right > left else (line.start, line.end)
    id_ = ids.id_for("walls", "wall", drawn)
    wall = Wall(*ends, id_, thickness=0.0 if one_sided else PARTITION, edited=True)
    level = cut_walls(level, beside(line, SAME_WALL), ids)
    level = rewritten(
        level,
        "doors",
        lambda door: [] if shared_length(door, line, _SHORTFALL) > door.length / 2 else [door],
    )
    if not one_sided:
        level = divide(level, line, ids, carve=True)
    return replace(level, walls=(*level.walls, wall))


def divide(level: Level, line: Segment, ids: IdSource, *, carve: bool) -> Level:
    """Part the spaces that a partition on this line closes off.

    With `carve`, it also takes its floor from the spaces that stay whole.
    """
    across = -PARTITION / 2, PARTITION / 2
    body, longer = (strip(line, across, (-more, line.length + more)) for more in (0, _SHORTFALL))
    for space in spaces_near(level, body):
        if (space.outline & body).area < 1e-4:
            continue
        parts = trimmed(space.outline - longer, SMALLEST_SPACE)
        if len(parts) < 2:
            parts = trimmed(space.outline - body)[:1] if carve else []
        if parts:
            level = reshape(level, space, parts, ids)
    return level


def stretches_of(wall: Wall | None, line: Segment, level: Level) -> list[Wall]:
    """The walls that today stand for one that was drawn on `line`, however they are cut."""

    def stands_for_it(other: Wall) -> bool:
        is_on_it = shared_length(line, other, SAME_WALL / 2) > other.length / 2
        return is_on_it and bool(other.thickness or other.direction @ line.direction > 0)

    return [other for other in level.walls if other is wall or stands_for_it(other)]


def remove_walls(level: Level, walls: list[Wall], line: Segment, ids: IdSource) -> Level:
    """The spaces on its two sides stay apart, but now meet in the open."""
    doomed = {wall.id for wall in walls}

    def gap_in(wall: Wall) -> Span | None:
        return span_on(wall, line) if wall.id in doomed else None

    level = cut_walls(level, gap_in, ids, stub=_SHORTFALL)
    level = rewritten(
        level,
        "windows",
        lambda one: [] if shared_length(one, line, _SHORTFALL) > one.length / 2 else [one],
    )
    if any(shared_length(line, w, THICKEST_WALL / 2) > line.length / 2 for w in level.walls):
        return level  # its other face still stands
    half = max(wall.thickness for wall in walls) / 2 + 0.02
    footprint = strip(line, (-half, half))
    for space in spaces_near(level, footprint):  # one that stood on both sides had a slit for it
        if (strip(line, (-half - 0.1, half + 0.1)) - footprint - space.outline).area < 0.01:
            level = _grown(level, space, footprint)
    zone = strip(line, (-THICKEST_WALL, THICKEST_WALL))
    sides = [
        [s.id for s in spaces_near(level, strip(line, (0.02 * k, k * THICKEST_WALL)))]
        for k in (1, -1)
    ]
    for pair in product(*sides):
        if pair[0] != pair[1]:
            first, second = (next(s for s in level.spaces if s.id == id_) for id_ in pair)
            gaps = polygons_in(gap_between(first.outline, second.outline) & zone)
            gap = shapely.union_all([gap for gap in gaps if gap.intersects(footprint)])
            others = shapely.union_all(
                [s.outline for s in spaces_near(level, zone) if s is not first]
            )
            level = _grown(level, first, gap - others)
    return level


def _grown(level: Level, space: Space, floor: shapely.Geometry) -> Level:
    outline = polygons_in(closed(space.outline.union(floor), 0.002))[0]
    if outline.area - space.outline.area < 0.01:
        return level
    return swapped(level, "spaces", space, replace(space, outline=outline, edited=True))
