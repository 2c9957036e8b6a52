"""Where a plan's doors cut through its walls."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import shapely
from shapely import LineString, Polygon

from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.plan import Door, Level, Space
from comnsense_ros.evaluation.shapes import band

THICKEST_WALL = 1.5
NARROWEST_DOOR = 0.55
OVERCUT = 0.03
"""A door that is not quite parallel to its wall must still cut the faces."""


@dataclass(frozen=True)
class Doorway:
    door: Door
    right: float
    left: float
    """The wall's two faces, as distances to the left of the door."""
    right_space: Space | None
    left_space: Space | None
    open: bool

    @property
    def spaces(self) -> tuple[str, ...]:
        return tuple(space.id for space in (self.right_space, self.left_space) if space)

    @property
    def cut(self) -> Polygon:
        return band(self.door, self.right - OVERCUT, self.left + OVERCUT)

    @property
    def crossing(self) -> LineString:
        """From the floor on one side to the floor on the other."""
        middle, normal = self.door.middle, self.door.normal
        return LineString(
            [middle + normal * (self.right - 0.3), middle + normal * (self.left + 0.3)]
        )


def find_doorways(level: Level, closed: Collection[str] = ()) -> list[Doorway]:
    """`closed` names doors, or spaces whose doors are all closed."""
    index = shapely.STRtree([space.outline for space in level.spaces])
    doorways = []
    for door in level.doors:
        if door.length < NARROWEST_DOOR:
            continue
        across = _across(door)
        met = []
        for space in (level.spaces[i] for i in index.query(across)):
            if door.connects and space.id not in door.connects:
                continue
            for part in shapely.get_parts(across.intersection(space.outline)):
                if part.length > 0.1:
                    reach = (shapely.get_coordinates(part) - door.middle) @ door.normal
                    met.append((float(reach.min()), float(reach.max()), space))
        rights = [(high, space) for low, high, space in met if low + high < 0]
        lefts = [(low, space) for low, high, space in met if low + high >= 0]
        if not met:
            continue
        right, right_space = max(rights, key=lambda side: side[0], default=(None, None))
        left, left_space = min(lefts, key=lambda side: side[0], default=(None, None))
        right = right if right is not None else (left or 0.0) - 0.15
        left = left if left is not None else right + 0.15
        shut = door.closed or any(name in closed for name in (door.id, *door.connects))
        is_open = bool(right_space and left_space) and not shut
        doorways.append(Doorway(door, right, left, right_space, left_space, is_open))
    return doorways


def _across(door: Segment) -> LineString:
    reach = door.normal * THICKEST_WALL
    return LineString([door.middle - reach, door.middle + reach])
