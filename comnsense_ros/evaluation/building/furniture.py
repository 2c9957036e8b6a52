"""What stands in a space and could be mistaken for a wall."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Polygon

from comnsense_ros.core.geometry import Floats, Pose2, Segment, as_point
from comnsense_ros.core.model.plan import Space
from comnsense_ros.evaluation.building.doorways import BuiltDoorway
from comnsense_ros.evaluation.building.shapes import (
    band,
    edges_of,
    polygons_in,
    simplified,
    stretch,
)

ELBOW_ROOM = 0.3
"""This is half the width of the narrowest way that furniture may leave."""
DOOR_HEIGHT = 2.05
WIDEST_LEAF = 1.3
TRIES = 6


@dataclass(frozen=True)
class Piece:
    name: str
    boxes: tuple[tuple[Polygon, float, float], ...]
    """These are rectangles, each with its bottom and top. The first one covers the others."""

    @property
    def footprint(self) -> Polygon:
        return self.boxes[0][0]


def furnish(
    space: Space, doorways: Sequence[BuiltDoorway], clutter: float, rng: np.random.Generator
) -> list[Piece]:
    """It returns pieces that leave a way between all the space's doors and most of its floor."""
    floor = _Floor(space.outline, doorways)
    for doorway in doorways:
        floor.place(_door_leaves(space, doorway, rng), may_near_doors=True)
    walls = [edge for edge in edges_of(simplified(space.outline, 0.02)) if edge.length > 1.2]
    if not walls:
        return floor.pieces
    for make, in_rooms, in_hallways in _PER_SQUARE_METRE:
        density = in_rooms if space.kind == "room" else in_hallways
        for _ in range(int(clutter * density * space.outline.area + rng.random())):
            floor.place(make(_pick_wall(walls, rng), rng) for _ in range(TRIES))
    return floor.pieces


class _Floor:
    def __init__(self, outline: Polygon, doorways: Sequence[BuiltDoorway]) -> None:
        self.pieces: list[Piece] = []
        self._outline = outline.buffer(0.01)
        self._crossings = [doorway.crossing.buffer(0.15) for doorway in doorways]
        self._door_fronts = shapely.union_all(
            [band(each.door, each.right - 0.8, each.left + 0.8) for each in doorways]
        )
        self._walkable = outline.buffer(-ELBOW_ROOM, join_style="mitre")

    def place(self, candidates: Iterator[Piece], may_near_doors: bool = False) -> None:
        """Keep the first candidate that fits."""
        for piece in candidates:
            footprint = piece.footprint
            if (
                not self._outline.contains(footprint)
                or (not may_near_doors and footprint.intersects(self._door_fronts))
                or any(footprint.intersects(other.footprint) for other in self.pieces)
            ):
                continue
            rest = self._walkable.difference(footprint.buffer(ELBOW_ROOM, join_style="mitre"))
            main = max(polygons_in(rest), key=lambda part: part.area, default=Polygon())
            if main.area > max(rest.area - 1.0, 0.5 * self._walkable.area) and all(
                main.intersects(way) or not self._walkable.intersects(way)
                for way in self._crossings
            ):
                self._walkable = main
                self.pieces.append(piece)
                return


def _door_leaves(space: Space, doorway: BuiltDoorway, rng: np.random.Generator) -> Iterator[Piece]:
    """It yields ways for an open door to stand. It swings into a room, and the smaller of two."""
    door, sides = doorway.door, (doorway.left_space, doorway.right_space)
    into = min(filter(None, sides), key=lambda side: (side.kind != "room", side.outline.area))
    if not doorway.open or into is not space or door.length > WIDEST_LEAF:
        return
    inward, face = (1, doorway.left) if into is doorway.left_space else (-1, doorway.right)
    for end in rng.permutation([0, 1, 0, 1]):
        hinge = door.ends[end] + door.normal * (face + inward * 0.03)
        swing = math.radians(rng.uniform(88, 125))
        shut = door.direction * (1 - 2 * end)
        tip = hinge + door.length * (
            shut * math.cos(swing) + door.normal * inward * math.sin(swing)
        )
        leaf = band(Segment(as_point(hinge), as_point(tip)), -0.02, 0.02)
        yield Piece("door leaf", ((leaf, 0.0, DOOR_HEIGHT),))


def _pick_wall(walls: Sequence[Segment], rng: np.random.Generator) -> Segment:
    lengths = np.array([wall.length for wall in walls])
    return walls[rng.choice(len(walls), p=lengths / lengths.sum())]


def _along(wall: Segment, length: float, rng: np.random.Generator) -> Segment:
    length = min(length, wall.length - 0.1)
    start = rng.uniform(0.04, wall.length - length - 0.04)
    return stretch(wall, start, start + length)


def _before(wall: Segment, near: float, far: float, rng: np.random.Generator) -> Floats:
    spot: Floats = _along(wall, 0.1, rng).middle + wall.normal * rng.uniform(near, far)
    return spot


def _centred(centre: Floats, length: float, yaw: float) -> Segment:
    start, end = Pose2(*as_point(centre), yaw).apply([(-length / 2, 0), (length / 2, 0)])
    return Segment(as_point(start), as_point(end))


def _cupboard(wall: Segment, rng: np.random.Generator) -> Piece:
    body = band(_along(wall, rng.uniform(0.8, 2.4), rng), 0.02, rng.uniform(0.35, 0.6))
    return Piece("cupboard", ((body, 0.0, rng.choice([0.8, 1.2, 1.8, 2.0, 2.1])),))


def _shelf(wall: Segment, rng: np.random.Generator) -> Piece:
    back = _along(wall, rng.uniform(0.8, 2.6), rng)
    boards = np.arange(0.05, rng.uniform(1.6, 2.2), 0.38)
    boxes = [(band(back, 0.02, 0.36), z, z + 0.03) for z in boards]
    for side in (stretch(back, 0, 0.03), stretch(back, back.length - 0.03, back.length)):
        boxes.append((band(side, 0.02, 0.36), 0.0, boards[-1]))
    for z in boards[:-1]:
        books = _along(back, back.length * rng.uniform(0.5, 1.0), rng)
        boxes.append((band(books, 0.02, rng.uniform(0.22, 0.33)), z, z + rng.uniform(0.22, 0.33)))
    return Piece("shelf", tuple(boxes))


def _desk(wall: Segment, rng: np.random.Generator) -> Piece:
    back = _along(wall, rng.uniform(1.2, 1.8), rng)
    gap = rng.choice([0.03, 0.03, rng.uniform(0.9, 2.5)])
    monitor = stretch(back, back.length / 2 - 0.3, back.length / 2 + 0.3)
    boxes = (
        (band(back, gap, gap + 0.8), 0.71, 0.75),
        (band(stretch(back, 0.0, 0.42), gap, gap + 0.7), 0.0, 0.71),
        (band(stretch(back, back.length - 0.04, back.length), gap, gap + 0.8), 0.0, 0.71),
        (band(monitor, gap + 0.15, gap + 0.19), 0.85, 1.22),
    )
    return Piece("desk", boxes)


def _screen(wall: Segment, rng: np.random.Generator) -> Piece:
    yaw = math.atan2(*wall.direction[::-1]) + rng.choice([0, math.pi / 2, rng.uniform(0, math.pi)])
    foot = _centred(_before(wall, 0.7, 2.5, rng), rng.uniform(1.0, 1.8), yaw)
    return Piece("screen", ((band(foot, -0.025, 0.025), 0.0, rng.uniform(1.4, 1.9)),))


def _chair(wall: Segment, rng: np.random.Generator) -> Piece:
    back = _centred(_before(wall, 0.4, 2.0, rng), 0.46, rng.uniform(0, math.tau))
    return Piece("chair", ((band(back, 0, 0.46), 0.4, 0.47), (band(back, 0, 0.05), 0.0, 0.95)))


def _person(wall: Segment, rng: np.random.Generator) -> Piece:
    shoulders = _centred(_before(wall, 0.3, 2.0, rng), 0.48, rng.uniform(0, math.tau))
    height = rng.uniform(1.6, 1.9)
    boxes = (
        (band(shoulders, -0.13, 0.13), 0.8, height - 0.27),
        (band(stretch(shoulders, 0.06, 0.21), -0.08, 0.08), 0.0, 0.8),
        (band(stretch(shoulders, 0.27, 0.42), -0.08, 0.08), 0.0, 0.8),
        (band(stretch(shoulders, 0.16, 0.32), -0.1, 0.1), height - 0.27, height),
    )
    return Piece("person", boxes)


_PER_SQUARE_METRE = (
    (_cupboard, 0.07, 0.01),
    (_shelf, 0.05, 0.0),
    (_desk, 0.08, 0.0),
    (_screen, 0.025, 0.0),
    (_chair, 0.05, 0.005),
    (_person, 0.02, 0.015),
)
