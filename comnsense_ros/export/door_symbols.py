"""The leaf and arc by which drawings show a door. The hinge side is not measured."""

from __future__ import annotations

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.plan import Door, Level, Space

WIDEST_LEAF = 1.25
QUARTER = np.linspace(0, np.pi / 2, 9)[:, None]


def door_symbols(level: Level, doorways: Floats) -> list[list[Floats]]:
    """For each door, (n, 2) lines. Leaves open into the room, against the nearer wall."""
    spaces = {space.id: space for space in level.spaces}
    symbols = []
    for door, doorway in zip(level.doors, doorways, strict=True):
        joined = [spaces[name] for name in door.connects if name in spaces]
        rooms = [space for space in joined if space.kind == "room"]
        room = min(rooms, key=lambda space: space.outline.area, default=None)
        opens_left = _opens_left(door, room, joined)
        first, second = doorway[[3, 2]] if opens_left else doorway[[0, 1]]
        opening = door.normal * (1 if opens_left else -1)
        if room:
            tips = shapely.points(np.array([first, second]) + opening * 0.6)
            if np.argmin(shapely.distance(tips, room.outline.boundary)):
                first, second = second, first
        if door.length > WIDEST_LEAF:
            middle = (first + second) / 2
            lines = [swing(first, middle, opening), swing(second, middle, opening)]
        else:
            lines = [swing(first, second, opening)]
        symbols.append([*lines, np.array([first, second])] if door.closed else lines)
    return symbols


def swing(hinge: Floats, latch: Floats, opening: Floats) -> Floats:
    """From the latch round to the open leaf's tip, and along the leaf to the hinge."""
    leaf = latch - hinge
    arc = hinge + np.cos(QUARTER) * leaf + np.sin(QUARTER) * opening * np.hypot(*leaf)
    return np.vstack([arc, hinge])


def _opens_left(door: Door, room: Space | None, joined: list[Space]) -> bool:
    space = room or next(iter(joined), None)
    if space is None:
        return True
    probes = (shapely.Point(door.middle + side * door.normal) for side in (0.4, -0.4))
    left, right = map(space.outline.distance, probes)
    # With only a hallway known, the door opens away from it.
    return bool(left <= right) == (room is not None)
