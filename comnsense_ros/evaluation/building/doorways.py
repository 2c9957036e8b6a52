"""Where a plan's doors cut through its walls."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np
import shapely
from shapely import LineString, Polygon

from comnsense_ros.core.geometry import as_point
from comnsense_ros.core.model.plan import Door, Level, Space
from comnsense_ros.evaluation.building.shapes import band

THICKEST_WALL = 1.5
NARROWEST_DOOR = 0.55
OUTER_WALL = 0.15
UNNAMED_REACH = 0.45
"""A door also opens into a space this near that it does not name."""
OVERCUT = 0.03
"""A door that is not quite parallel to its wall must still cut the faces."""


@dataclass(frozen=True)
class BuiltDoorway:
    door: Door
    right: float
    left: float
    """The wall's two faces lie these distances to the left of the door."""
    right_space: Space | None
    left_space: Space | None
    open: bool
    open_front: bool = False
    """A room lacks its wall here. There is no door, and no lintel."""

    @property
    def spaces(self) -> tuple[str, ...]:
        return tuple(space.id for space in (self.right_space, self.left_space) if space)

    @property
    def cut(self) -> Polygon:
        return band(self.door, self.right - OVERCUT, self.left + OVERCUT)

    @property
    def crossing(self) -> LineString:
        """It runs from the floor on one side to the floor on the other."""
        middle, normal = self.door.middle, self.door.normal
        return LineString(
            [middle + normal * (self.right - 0.3), middle + normal * (self.left + 0.3)]
        )


def find_doorways(level: Level, closed: Collection[str] = ()) -> list[BuiltDoorway]:
    """`closed` names doors, or spaces whose doors are all closed."""
    index = shapely.STRtree([space.outline for space in level.spaces])
    doorways: list[BuiltDoorway] = []
    for door in level.doors:
        if door.length < NARROWEST_DOOR:
            continue
        reach = door.normal * THICKEST_WALL
        across = LineString([door.middle - reach, door.middle + reach])
        doorway = _through_wall(door, across, [level.spaces[i] for i in index.query(across)])
        if doorway and not any(_same_doorway(doorway, other) for other in doorways):
            shut = door.closed or any(name in closed for name in (door.id, *doorway.spaces))
            doorways.append(replace(doorway, open=doorway.open and not shut))
    return doorways


def _through_wall(door: Door, across: LineString, spaces: Sequence[Space]) -> BuiltDoorway | None:
    rights, lefts = [], []
    for space in spaces:
        for part in shapely.get_parts(across.intersection(space.outline)):
            if part.length < 0.1:
                continue
            reach = (shapely.get_coordinates(part) - door.middle) @ door.normal
            if space.id not in door.connects and np.abs(reach).min() > UNNAMED_REACH:
                continue
            if reach.mean() < 0:
                rights.append((float(reach.max()), space))
            else:
                lefts.append((float(reach.min()), space))
    if not rights and not lefts:
        return None
    right, right_space = max(rights, key=itemgetter(0)) if rights else (0.0, None)
    left, left_space = min(lefts, key=itemgetter(0)) if lefts else (right + OUTER_WALL, None)
    right = right if rights else left - OUTER_WALL
    start, end = door.ends + door.normal * (right + left) / 2
    centred = replace(door, start=as_point(start), end=as_point(end))
    half = (left - right) / 2
    return BuiltDoorway(centred, -half, half, right_space, left_space, bool(rights and lefts))


def _same_doorway(first: BuiltDoorway, second: BuiltDoorway) -> bool:
    """Some plans draw a door once on each face of its wall."""
    return (
        set(first.spaces) == set(second.spaces)
        and math.dist(first.door.middle, second.door.middle) < NARROWEST_DOOR / 2
    )
