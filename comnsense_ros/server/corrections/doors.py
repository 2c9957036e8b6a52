"""Adding, moving and removing doors. Walls stop at doorways, so they follow."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from shapely import LineString

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.model.plan import Door, Level, Wall
from comnsense_ros.server.corrections.features import rewritten, swapped
from comnsense_ros.server.corrections.strips import (
    THICKEST_WALL,
    IdSource,
    beside,
    cut_walls,
    offset_of,
    part_of,
    shared_length,
    space_beside,
    span_on,
)
from comnsense_ros.server.corrections.walls import divide

WIDTHS = 0.3, 10.0  # m
_REACH = 0.4  # m from a door to the faces of its wall
_JAMB = 0.2  # m from a door's end to the wall that it hangs on


def add_door(level: Level, line: Segment, ids: IdSource, like: Door | None = None) -> Level:
    """Open the wall on this line, or part the space that it crosses. `like` is the door moved."""
    if not WIDTHS[0] <= line.length <= WIDTHS[1]:
        raise CorrectionError(
            f"a door is {WIDTHS[0]:g} to {WIDTHS[1]:g} m wide, and this one is {line.length:.2f} m"
        )
    walls = [wall for wall in level.walls if shared_length(line, wall, _REACH) > 0.02]
    if walls:
        line = _laid_on(min(walls, key=lambda wall: abs(offset_of(line, wall))), line)
        level = cut_walls(level, beside(line, _REACH), ids)
    else:
        level = divide(level, line, ids, carve=False)
    sides = [space_beside(level.spaces, line, side, THICKEST_WALL) for side in (1, -1)]
    connects = tuple(dict.fromkeys(space.id for space in sides if space))
    if not connects or (sides[0] is sides[1] and not walls):
        raise CorrectionError("the door is in no wall of a space, and does not close one off")
    id_ = like.id if like else ids.id_for("doors", "door", LineString(line.ends))
    door = replace(
        like or Door(line.start, line.end, id_, connects),
        start=line.start,
        end=line.end,
        connects=connects,
        status="measured",
        confidence=1.0,
        edited=True,
    )
    for old in level.doors:
        if shared_length(door, old, _REACH) > min(door.length, old.length) / 2:
            level = swapped(level, "doors", old)
    return replace(level, doors=(*level.doors, door))


def _laid_on(wall: Wall, line: Segment) -> Segment:
    start, end = (line.ends - wall.start) @ wall.direction
    return part_of(Segment(wall.start, wall.end), (start, end))


def remove_door(level: Level, door: Door) -> Level:
    """The wall that it hung in closes. A door across a corridor leaves the way open."""
    jambs = [w for w in level.walls if -_JAMB < shared_length(door, w, _REACH) < door.length / 2]
    closing: dict[str, Wall] = {}
    for wall in sorted(jambs, key=lambda wall: -wall.length):
        if all(_is_back_to_back(wall, other) for other in closing.values()):
            low, high = span_on(wall, door)
            longer = part_of(wall, (min(low, 0.0), max(high, wall.length)))
            closing[wall.id] = replace(longer, edited=True)
    level = rewritten(level, "walls", lambda wall: [closing.get(wall.id, wall)])
    return swapped(level, "doors", door)


def _is_back_to_back(wall: Wall, other: Wall) -> bool:
    are_faces = not (wall.thickness or other.thickness)
    return bool(are_faces and np.dot(wall.direction, other.direction) < 0)


def move_door(level: Level, door: Door, line: Segment, ids: IdSource) -> Level:
    level = remove_door(level, door)
    covered = sum(max(shared_length(line, wall, _REACH), 0) for wall in level.walls)
    if covered < line.length / 2:
        raise CorrectionError(f"{door.id} would leave its wall")
    return add_door(level, line, ids, door)
