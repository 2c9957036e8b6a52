"""The leaves and arcs by which drawings show doors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.segments import ends_of, extended, lines_of
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.plan import Level
from comnsense_ros.core.model.swings import ANGLES, is_sliding, leaves, swing_of
from comnsense_ros.export.bodies import middles_of

_GRAZE = 0.02  # m by which a leaf may enter a wall
_FRONT = 0.1  # m before a doorway


@dataclass(frozen=True, eq=False)
class Hanging:
    """How a door hangs in its doorway."""

    hinge: Floats
    latch: Floats
    side: Floats
    """The unit vector towards which it opens."""
    angle: int = ANGLES[-1]
    """In degrees, as far as it opens before it meets a wall. A sliding door has 0."""

    @property
    def lines(self) -> list[Floats]:
        """Each leaf's arc and the open leaf, or a sliding door's two panels."""
        if not self.angle:
            step = self.latch - self.hinge
            panels = (((0.0, 0.55), 0.0), ((0.45, 1.0), 0.05))
            return [self.hinge + np.outer(span, step) + self.side * out for span, out in panels]
        kept = [*range(ANGLES.index(self.angle) + 1), -1]
        return list(leaves(self.hinge, self.latch, self.side)[:, kept])


def hangings_of(level: Level, doorways: Floats) -> list[Hanging]:
    spaces = {space.id: space for space in level.spaces}
    halves = np.array([max(wall.thickness / 2 - _GRAZE, 1e-3) for wall in level.walls])
    cores = shapely.buffer(lines_of(ends_of(level.walls)), halves, cap_style="flat")
    walls = shapely.STRtree([*cores, *(f.outline for f in level.fixtures if f.kind == "column")])
    hangings = []
    for door, doorway in zip(level.doors, doorways, strict=True):
        if is_sliding(door):
            first, second = middles_of(doorway) - door.normal * 0.025
            hangings.append(Hanging(first, second, door.normal, 0))
            continue
        swing = swing_of(door, spaces)
        face = doorway[[3, 2]] if swing.side == "left" else doorway[:2]
        side = door.normal if swing.side == "left" else -door.normal
        face = _clear_part(face, side, walls)
        hinge, latch = face if swing.hinge == "start" else face[::-1]
        inset = extended(np.array([[hinge, latch]]), -min(_GRAZE, door.length) / 3)[0]
        arcs = leaves(inset[0], inset[1], side)
        # What the leaf sweeps in each step after the first, less the end that the frame hides.
        tips, heels = arcs[:, 1:-1], 0.2 * arcs[:, 1:-1] + 0.8 * arcs[:, -1:]
        steps = np.stack([tips[:, :-1], tips[:, 1:], heels[:, 1:], heels[:, :-1]], axis=2)
        count = steps.shape[1]
        struck = walls.query(shapely.polygons(steps.reshape(-1, 4, 2)), "intersects")[0] % count
        hangings.append(Hanging(hinge, latch, side, ANGLES[1 + struck.min(initial=count)]))
    return hangings


def _clear_part(face: Floats, side: Floats, walls: shapely.STRtree) -> Floats:
    """The part of a doorway's face that no wall covers."""
    front = shapely.LineString(face + side * _FRONT)
    covering = walls.geometries[walls.query(front, "intersects")]
    if not len(covering):
        return face
    parts = shapely.get_parts(front - shapely.union_all(covering).buffer(_GRAZE))
    clear = max(parts, key=lambda part: part.length, default=front)
    kept = clear if clear.length > front.length / 2 else front
    return np.asarray(shapely.get_coordinates(kept)[[0, -1]] - side * _FRONT)


@remembered
def door_symbols(level: Level, doorways: Floats) -> list[list[Floats]]:
    """For each door, (n, 2) lines. One that was found closed has a line across it too."""
    return [
        [*one.lines, np.array([one.hinge, one.latch])] if door.closed and one.angle else one.lines
        for door, one in zip(level.doors, hangings_of(level, doorways), strict=True)
    ]
