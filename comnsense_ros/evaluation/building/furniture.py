"""What stands in a space and could be mistaken for a wall."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from shapely import Polygon

from comnsense_ros.core.geometry import Segment, as_point
from comnsense_ros.core.model.plan import Space
from comnsense_ros.evaluation.building.doorways import BuiltDoorway
from comnsense_ros.evaluation.building.pieces import ORDINARY, Piece
from comnsense_ros.evaluation.building.shapes import band, edges_of, polygons_in, simplified
from comnsense_ros.evaluation.building.untidy_pieces import UNTIDY

ELBOW_ROOM = 0.3
"""This is half the width of the narrowest way that furniture may leave."""
DOOR_HEIGHT = 2.05
WIDEST_LEAF = 1.3
TRIES = 6


def furnish(
    space: Space,
    doorways: Sequence[BuiltDoorway],
    mirrors: Sequence[Segment],
    clutter: float,
    untidy: bool,
    rng: np.random.Generator,
) -> list[Piece]:
    """It returns pieces that leave a way between all the space's doors and most of its floor."""
    floor = _Floor(space.outline, doorways, mirrors)
    for doorway in doorways:
        floor.place(_door_leaves(space, doorway, rng), may_near_doors=True)
    walls = [edge for edge in edges_of(simplified(space.outline, 0.02)) if edge.length > 1.2]
    if not walls:
        return floor.pieces
    for make, in_rooms, in_hallways in (*UNTIDY, *ORDINARY) if untidy else ORDINARY:
        density = in_rooms if space.kind == "room" else in_hallways
        for _ in range(int(clutter * density * space.outline.area + rng.random())):
            floor.place(make(_pick_wall(walls, rng), rng) for _ in range(TRIES))
    return floor.pieces


class _Floor:
    def __init__(
        self, outline: Polygon, doorways: Sequence[BuiltDoorway], mirrors: Sequence[Segment]
    ) -> None:
        self.pieces: list[Piece] = []
        self._outline = outline.buffer(0.01)
        self._crossings = [doorway.crossing.buffer(0.15) for doorway in doorways]
        self._kept_clear = shapely.union_all(
            [band(each.door, each.right - 0.8, each.left + 0.8) for each in doorways]
            + [band(mirror, 0.0, 0.7) for mirror in mirrors]
        )
        self._walkable = outline.buffer(-ELBOW_ROOM, join_style="mitre")

    def place(self, candidates: Iterator[Piece], may_near_doors: bool = False) -> None:
        """Keep the first candidate that fits."""
        for piece in candidates:
            footprint = piece.footprint
            if (
                not self._outline.contains(footprint)
                or (not may_near_doors and footprint.intersects(self._kept_clear))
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
