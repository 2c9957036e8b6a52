"""Floor that was seen beyond the measured spaces, and the openings that it was seen through."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats, Pose2, Segment, as_point, left_of
from comnsense_ros.core.geometry.segments import (
    ends_of,
    lengths_of,
    lines_of,
    main_direction,
    ring_edges,
)
from comnsense_ros.core.model.plan import Door, Level, Space
from comnsense_ros.grammar.lines import line_coordinates

WALL = 0.3  # m around a space, within which floor is the space's own or a doorway's
SHORTEST_REACH = 0.6  # m past that, which a niche does not have
NARROWEST_MOUTH = 0.3  # m
DOOR_REACH = 0.4  # m between a mouth and its door
USUAL_DOOR = 0.9  # m
SPACING = 0.15  # m between samples of the floor
WALL_DIRECTION_REACH = 3.0  # m to each side of a mouth
NECK = 0.35  # of two fans' depth; if they share less, a partition stands between them


@dataclass(frozen=True)
class Mouth(Segment):
    """Rays left a space through this stretch of its outline, towards the left."""

    space: Space


@dataclass(frozen=True, eq=False)
class Glimpse:
    """The floor of what is taken for one room."""

    mouth: Mouth
    floor: Floats
    """These (n, 2) samples lie `SPACING` apart."""

    @property
    def area(self) -> float:
        return len(self.floor) * SPACING**2

    @cached_property
    def spots(self) -> shapely.MultiPoint:
        """These are enough of the samples to stand for the floor."""
        return shapely.MultiPoint(self.floor[:: len(self.floor) // 300 + 1])


def find_glimpses(level: Level, free: BaseGeometry) -> list[Glimpse]:
    known = [space for space in level.spaces if space.status == "measured"]
    if free.is_empty or not known:
        return []
    walled = shapely.buffer([space.outline for space in known], WALL, join_style="mitre")
    tree = shapely.STRtree(walled)
    glimpses: list[Glimpse] = []
    for floor in shapely.get_parts(free.difference(shapely.union_all(walled))):
        if floor.area > SHORTEST_REACH * NARROWEST_MOUTH:
            near = sorted(tree.query(floor, "dwithin", 0.01))
            if mouths := [mouth for i in near for mouth in _mouths(floor, known[i], walled[i])]:
                glimpses += _rooms_in(floor, mouths)
    return glimpses


def without_door(level: Level, glimpses: Sequence[Glimpse]) -> list[Glimpse]:
    """It picks the glimpses whose mouth was not drawn as a door."""
    doors = shapely.STRtree(lines_of(ends_of(level.doors)))
    mouths = lines_of(ends_of(glimpse.mouth for glimpse in glimpses))
    drawn = set(doors.query(mouths, "dwithin", DOOR_REACH)[0])
    return [glimpse for index, glimpse in enumerate(glimpses) if index not in drawn]


def with_mouths(level: Level, glimpses: Sequence[Glimpse]) -> Level:
    """A gap that rays passed through is a sign of a room, so the rows take it for a door."""
    doors = list(level.doors)
    for number, mouth in enumerate(glimpse.mouth for glimpse in without_door(level, glimpses)):
        start, end = mouth.middle + np.outer([-0.5, 0.5], mouth.direction) * USUAL_DOOR
        doors.append(Door(as_point(start), as_point(end), f"gap_{number}", (mouth.space.id,)))
    return replace(level, doors=tuple(doors))


def _mouths(floor: BaseGeometry, space: Space, walled: BaseGeometry) -> Iterator[Mouth]:
    shared = walled.boundary.intersection(floor.buffer(0.01, quad_segs=1))
    for line in shapely.get_parts(shapely.line_merge(shared)):
        if line.length < NARROWEST_MOUTH:
            continue
        middle = shapely.get_coordinates(line.interpolate(0.5, normalized=True))[0]
        rim = shapely.get_coordinates(shapely.shortest_line(space.outline, shapely.Point(middle)))[
            0
        ]
        normal = _square_to_walls(space, rim, middle - rim)
        if np.max((shapely.get_coordinates(floor) - middle) @ normal) >= SHORTEST_REACH:
            start, end = rim + np.outer([0.5, -0.5], left_of(normal)) * line.length
            yield Mouth(as_point(start), as_point(end), space)


def _square_to_walls(space: Space, spot: Floats, outward: Floats) -> Floats:
    """A real outline is ragged, so the walls around a spot say better which way is out."""
    around = shapely.Point(spot).buffer(WALL_DIRECTION_REACH)
    lines = map(shapely.get_coordinates, shapely.get_parts(space.outline.boundary & around))
    edges = np.concatenate([ring_edges(line)[:-1] for line in lines])
    turn = Pose2(yaw=main_direction(edges, lengths_of(edges)))
    axes = turn.rotate([(1, 0), (0, 1), (-1, 0), (0, -1)])
    axis: Floats = axes[np.argmax(axes @ outward)]
    return axis


def _rooms_in(floor: BaseGeometry, mouths: list[Mouth]) -> Iterator[Glimpse]:
    """Fans through doors side by side may touch. They are parted where they share least."""
    main = max(mouths, key=lambda mouth: (mouth.space.kind == "hallway", mouth.length))
    corners = line_coordinates(shapely.get_coordinates(floor), main)
    along, behind = (np.arange(x.min(), x.max(), SPACING) + SPACING / 2 for x in corners.T)
    grid = np.stack(np.meshgrid(along, behind, indexing="ij"), axis=-1)
    points = main.start + grid @ [main.direction, main.normal]
    inside = shapely.contains_xy(floor, points[..., 0], points[..., 1])
    depths = inside.sum(axis=1)

    def column(mouth: Mouth) -> int:
        return int(np.abs(along - line_coordinates(mouth.middle, main)[0]).argmin())

    row = sorted((mouth for mouth in mouths if mouth.normal @ main.normal > 0.8), key=column)
    first, own = 0, row[0]
    for before, after in pairwise(row):
        low, high = column(before), column(after) + 1
        cut = low + int(depths[low:high].argmin())
        if depths[cut] < NECK * min(depths[first : cut + 1].max(), depths[cut:].max()):
            yield Glimpse(own, points[first:cut][inside[first:cut]])
            first, own = cut, after
    if inside[first:].any():
        yield Glimpse(own, points[first:][inside[first:]])
