"""What builders did to an untidy storey: alcoves, open fronts and mirrors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely import LineString, Point, Polygon

from comnsense_ros.core.geometry import Segment, as_point
from comnsense_ros.core.model.plan import Level, Space
from comnsense_ros.evaluation.building.doorways import BuiltDoorway
from comnsense_ros.evaluation.building.pieces import along
from comnsense_ros.evaluation.building.shapes import (
    band,
    edges_of,
    polygons_in,
    simplified,
    stretch,
)

ALCOVES_PER_METRE = 0.04
PARTITION = 0.12
OPEN_FRONT_SHARE = 0.2
OPEN_FRONT_WIDTHS = (2.0, 6.0)
MIRRORED_SHARE = 0.12
"""Of the spaces. One mirror in three covers its wall, and the rest have a door's size."""


def with_alcoves(level: Level, kept: Space | None, rng: np.random.Generator) -> Level:
    """An alcove belongs to its space, and takes its floor from any room behind but `kept`."""
    outlines = {space.id: space.outline for space in level.spaces}
    fixed = [LineString(door.ends).buffer(0.6) for door in level.doors]
    fixed += [kept.outline.buffer(PARTITION)] if kept else []
    for space in level.spaces:
        for wall in edges_of(simplified(space.outline, 0.02)):
            if wall.length < 2.0 or rng.random() > ALCOVES_PER_METRE * wall.length:
                continue
            mouth = along(wall, rng.uniform(0.8, 2.4), rng)
            alcove = band(mouth, -rng.uniform(0.4, 1.1), 0.03)
            shell = alcove.buffer(PARTITION, join_style="mitre")
            changed = {
                other.id: outlines[other.id].difference(shell)
                for other in level.spaces
                if other is not space and outlines[other.id].intersects(shell)
            }
            in_hallway = any(hallway.id in changed for hallway in level.hallways)
            changed[space.id] = outlines[space.id].union(alcove)
            if in_hallway or shapely.intersects(shell, fixed).any():
                continue
            if all(_is_sound(outline, outlines[name]) for name, outline in changed.items()):
                outlines |= {
                    name: simplified(polygons_in(each)[0], 0.001) for name, each in changed.items()
                }
                fixed.append(shell)
    spaces = tuple(replace(space, outline=outlines[space.id]) for space in level.spaces)
    return replace(level, spaces=spaces)


def _is_sound(outline: shapely.Geometry, before: Polygon) -> bool:
    """It is still one space, of about its size, with no new neck."""
    if not isinstance(outline, Polygon) or outline.area < 0.85 * before.area:
        return False
    necks = [shapely.get_num_geometries(each.buffer(-0.5)) for each in (outline, before)]
    return bool(necks[0] <= necks[1])


def with_open_fronts(
    doorways: Sequence[BuiltDoorway], rng: np.random.Generator
) -> Iterator[BuiltDoorway]:
    """Some rooms with one door lose the whole of their wall along the hallway."""
    for doorway in doorways:
        chosen = rng.random() < OPEN_FRONT_SHARE
        front = _front(doorway) if chosen else None
        if front is None or any(
            other is not doorway and other.cut.intersects(band(front, -0.3, 0.3))
            for other in doorways
        ):
            yield doorway
        else:
            door = replace(doorway.door, start=front.start, end=front.end)
            yield replace(doorway, door=door, open=True, open_front=True)


def _front(doorway: BuiltDoorway) -> Segment | None:
    """It returns the straight stretch of wall that a door's room shares with a hallway."""
    door, right, left = doorway.door, doorway.right_space, doorway.left_space
    if right is None or left is None or right.kind == left.kind:
        return None
    reach = stretch(door, -OPEN_FRONT_WIDTHS[1], door.length + OPEN_FRONT_WIDTHS[1])
    start, end = -np.inf, np.inf
    for space, offset in ((right, doorway.right - 0.02), (left, doorway.left + 0.02)):
        inside = space.outline.intersection(LineString(reach.ends + door.normal * offset))
        if inside.is_empty:
            return None
        part = min(shapely.get_parts(inside), key=Point(door.middle).distance)
        span = (shapely.get_coordinates(part) - door.ends[0]) @ door.direction
        start, end = max(start, span.min() + 0.01), min(end, span.max() - 0.01)
    fits = OPEN_FRONT_WIDTHS[0] <= end - start <= OPEN_FRONT_WIDTHS[1]
    return stretch(door, start, end) if fits and start < door.length / 2 < end else None


def hang_mirror(faces: Sequence[Segment], rng: np.random.Generator) -> list[Segment]:
    """It returns the foot of a space's mirror, if the space gets one."""
    walls = [face for face in faces if 1.5 < face.length < 8.0]
    if not walls or rng.random() > MIRRORED_SHARE:
        return []
    wall = walls[rng.integers(len(walls))]
    foot = along(wall, wall.length if rng.random() < 1 / 3 else rng.uniform(0.8, 1.1), rng)
    start, end = foot.ends + foot.normal * 0.005
    return [Segment(as_point(start), as_point(end))]
