"""Doors and windows for inferred rooms, where the like rooms of their row have them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeVar

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, Pose2, as_point, moved
from comnsense_ros.core.geometry.segments import lines_of, ring_edges
from comnsense_ros.core.model.plan import Door, Level, Plan, Space, Wall, Window

_WALL = 0.45  # m from a room's outline to the hallway, or to its own openings
_LIKE_WIDTH = 0.15  # of a room's width
_SAME_PLACE = 0.4  # m

Opening = TypeVar("Opening", Door, Window)


@dataclass(frozen=True)
class _Room:
    space: Space
    front: Pose2
    """The middle of its hallway wall, with x along that and y into the room."""
    width: float
    depth: float
    hallway: str


def with_inferred_openings(plan: Plan) -> Plan:
    doors, windows = (
        (f"inferred_{kind}_{number}" for number in count(1)) for kind in ("door", "window")
    )
    return replace(plan, levels=tuple(_level(level, doors, windows) for level in plan.levels))


def _level(level: Level, door_ids: Iterator[str], window_ids: Iterator[str]) -> Level:
    if all(room.status == "measured" for room in level.rooms) or not level.hallways:
        return level
    rooms = [room for space in level.rooms if (room := _fronted(space, level.hallways))]
    seen_walls = shapely.STRtree(
        [shapely.LineString(wall.ends) for wall in level.walls if wall.status == "measured"]
    )
    doors: list[Door] = []
    windows: list[Window] = []
    for room in (room for room in rooms if room.space.status == "inferred"):
        likes = [one for one in rooms if one.space.status == "measured" and _is_like(one, room)]
        windows += [
            replace(window, id=next(window_ids))
            for window in _usual(level.windows, likes, room, at_front=False)
            if not _near(window, seen_walls)
        ]
        if not any(room.space.id in door.connects for door in level.doors):
            doors += [
                replace(
                    door, id=next(door_ids), connects=(room.hallway, room.space.id), closed=False
                )
                for door in _usual(level.doors, likes, room, at_front=True)
                if not _near(door, seen_walls)
            ]
    walls = tuple(part for wall in level.walls for part in _stopping_at(wall, doors))
    return replace(
        level, walls=walls, doors=(*level.doors, *doors), windows=(*level.windows, *windows)
    )


def _fronted(space: Space, hallways: Sequence[Space]) -> _Room | None:
    corners = shapely.get_coordinates(shapely.orient_polygons(space.outline.oriented_envelope))
    sides = ring_edges(corners[:-1])
    near = [one for one in hallways if one.outline.dwithin(space.outline, _WALL)]
    if not near:
        return None
    shared = shapely.length(
        shapely.intersection(lines_of(sides)[:, None], [one.outline.buffer(_WALL) for one in near])
    )
    side, hallway = np.unravel_index(shared.argmax(), shared.shape)
    (x, y), lengths = sides[side, 1] - sides[side, 0], np.hypot(*(sides[:, 1] - sides[:, 0]).T)
    front = Pose2(*as_point(sides[side].mean(axis=0)), float(np.arctan2(y, x)))
    return _Room(space, front, lengths[side], lengths[side - 1], near[hallway].id)


def _is_like(other: _Room, room: _Room) -> bool:
    """It is in the same row, and about as wide."""
    seen = room.front.inverse() @ other.front
    in_row = abs(seen.y) < _WALL and abs(seen.yaw) < 0.1 and abs(other.depth - room.depth) < 1.0
    return in_row and abs(other.width - room.width) < _LIKE_WIDTH * room.width


def _usual(
    openings: Sequence[Opening], likes: Sequence[_Room], room: _Room, at_front: bool
) -> list[Opening]:
    """Those that most of the like rooms have at one place in their front, or in their back."""
    local = [
        own
        for like in likes
        for opening in openings
        if opening.status == "measured"
        for own in [moved(opening, like.front.inverse())]
        if abs(own.middle[0]) < like.width / 2 and abs(own.direction[0]) > 0.9
        if abs(own.middle[1] - (0 if at_front else like.depth)) < _WALL
    ]
    usual: list[Opening] = []
    while local:
        places: Floats = np.array([one.middle[0] for one in local])
        same = np.abs(places[:, None] - places) < _SAME_PLACE
        best = int(same.sum(axis=1).argmax())
        if (share := same[best].sum() / len(likes)) <= 0.5:
            break
        model = local[best]
        y = float(model.middle[1]) if at_front else room.depth
        if max(abs(model.start[0]), abs(model.end[0])) < room.width / 2:
            placed = replace(model, start=(model.start[0], y), end=(model.end[0], y))
            confidence = room.space.confidence * min(share, 1.0) * len(likes) / (len(likes) + 1)
            placed = replace(placed, status="inferred", seen_by=(), confidence=float(confidence))
            usual.append(moved(placed, room.front))
        local = [one for one in local if abs(one.middle[0] - places[best]) > model.length]
    return usual


def _near(opening: Door | Window, walls: shapely.STRtree) -> bool:
    """A guess never pierces a wall that was seen."""
    return bool(len(walls.query(shapely.Point(opening.middle), "dwithin", 0.3)))


def _stopping_at(wall: Wall, doors: Sequence[Door]) -> list[Wall]:
    line = shapely.LineString(wall.ends)
    for index, door in enumerate(doors):
        if line.dwithin(shapely.Point(door.middle), 0.3):
            near, far = wall.start + np.outer(
                np.sort((door.ends - wall.start) @ wall.direction), wall.direction
            )
            parts = (
                replace(wall, end=as_point(near)),
                replace(wall, start=as_point(far), id=f"{wall.id}_{door.id}"),
            )
            return [
                piece
                for part in parts
                if np.subtract(part.end, part.start) @ wall.direction > 0.05
                for piece in _stopping_at(part, doors[index + 1 :])
            ]
    return [wall]
