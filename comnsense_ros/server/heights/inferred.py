"""Doors and windows for inferred rooms, where the like rooms of their row have them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Generic, TypeVar

import numpy as np
import shapely
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Floats, Pose2, as_point, moved
from comnsense_ros.core.geometry.segments import ends_of, lines_of, ring_edges
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.plan import Door, Level, Plan, Space, Window

_WALL = 0.45  # m from a room's outline to the hallway, or to its own openings
_LIKE_WIDTH = 0.15  # of a room's width
_SAME_PLACE = 0.4  # m
_MOST_LIKES = 20  # the nearest

Opening = TypeVar("Opening", Door, Window)


@dataclass(frozen=True)
class _Room:
    space: Space
    front: Pose2
    """The middle of its hallway wall, with x along that and y into the room."""
    width: float
    depth: float
    hallway: str


class _Seen(Generic[Opening]):
    def __init__(self, openings: Sequence[Opening]) -> None:
        self._openings: list[Opening] = [one for one in openings if one.status == "measured"]
        self._tree = shapely.STRtree(lines_of(ends_of(self._openings)))

    def around(self, room: _Room) -> list[Opening]:
        """The openings round a room, in the frame of its front."""
        near = sorted(self._tree.query(room.space.outline.envelope, "dwithin", 2 * _WALL))
        return [moved(self._openings[k], room.front.inverse()) for k in near]


def with_inferred_openings(plan: Plan) -> Plan:
    return replace(plan, levels=tuple(map(_level, plan.levels)))


@remembered
def _level(level: Level) -> Level:
    if all(room.status == "measured" for room in level.rooms) or not level.hallways:
        return level
    ids = (f"inferred_{level.index}_{number}" for number in count(1))
    hallways = shapely.STRtree([hallway.outline for hallway in level.hallways])
    widened = shapely.buffer(hallways.geometries, _WALL, quad_segs=2)
    rooms = [
        _fronted(space, [level.hallways[k] for k in sorted(near)], widened[np.sort(near)])
        for space in level.rooms
        if len(near := hallways.query(space.outline, "dwithin", _WALL))
    ]
    seen_walls = shapely.STRtree(
        lines_of(ends_of(w for w in level.walls if w.status == "measured"))
    )
    seen_doors, seen_windows = _Seen(level.doors), _Seen(level.windows)
    doors: list[Door] = []
    windows: list[Window] = []
    for room in (room for room in rooms if room.space.status == "inferred"):
        likes = [one for one in rooms if one.space.status == "measured" and _is_like(one, room)]
        likes.sort(
            key=lambda one: math.dist((one.front.x, one.front.y), (room.front.x, room.front.y))
        )
        del likes[_MOST_LIKES:]
        windows += [
            replace(window, id=next(ids))
            for window in _usual(seen_windows, likes, room, at_front=False)
            if not _near(window, seen_walls)
        ]
        if not any(room.space.id in door.connects for door in level.doors):
            doors += [
                replace(door, id=next(ids), connects=(room.hallway, room.space.id), closed=False)
                for door in _usual(seen_doors, likes, room, at_front=True)
                if not _near(door, seen_walls)
            ]
    return replace(level, doors=(*level.doors, *doors), windows=(*level.windows, *windows))


def _fronted(space: Space, near: Sequence[Space], widened: NDArray[Any]) -> _Room:
    corners = shapely.get_coordinates(shapely.orient_polygons(space.outline.oriented_envelope))
    sides = ring_edges(corners[:-1])
    shared = shapely.length(shapely.intersection(lines_of(sides)[:, None], widened))
    side, hallway = np.unravel_index(shared.argmax(), shared.shape)
    (x, y), lengths = sides[side, 1] - sides[side, 0], np.hypot(*(sides[:, 1] - sides[:, 0]).T)
    front = Pose2(*as_point(sides[side].mean(axis=0)), float(np.arctan2(y, x)))
    return _Room(space, front, lengths[side], lengths[side - 1], near[int(hallway)].id)


def _is_like(other: _Room, room: _Room) -> bool:
    """Whether the other room is in the same row, and about as wide."""
    seen = room.front.inverse() @ other.front
    in_row = abs(seen.y) < _WALL and abs(seen.yaw) < 0.1 and abs(other.depth - room.depth) < 1.0
    return in_row and abs(other.width - room.width) < _LIKE_WIDTH * room.width


def _usual(
    openings: _Seen[Opening], likes: Sequence[_Room], room: _Room, at_front: bool
) -> list[Opening]:
    """The openings that most like rooms have at one place in their front, or in their back."""
    local = [
        own
        for like in likes
        for own in openings.around(like)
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
    """Whether an opening would pierce one of the walls."""
    return bool(len(walls.query(shapely.Point(opening.middle), "dwithin", 0.3)))
