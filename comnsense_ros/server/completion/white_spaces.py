"""White spaces: the stretches of a row where nothing has been measured."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import shapely

from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.plan import Level, Space
from comnsense_ros.server.completion.rows import (
    THICKEST_PARTITION,
    Row,
    RowDoorway,
    RowRoom,
    box,
    tree_of,
)

WALL_REACH = 0.15  # m around a wall within which it bounds a room
WALLED = 0.5  # m of wall that keep a room from growing


@dataclass(frozen=True, eq=False)
class WhiteSpace:
    row: Row
    low: float
    high: float
    before: RowRoom | None
    after: RowRoom | None
    """Its measured neighbours. None at the line's ends."""

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def between_rooms(self) -> bool:
        return all(side is not None and side.faces_line for side in (self.before, self.after))

    @cached_property
    def doorways(self) -> list[RowDoorway]:
        """Those that lead into it."""
        return [
            doorway
            for doorway in self.row.doorways
            if self.low < doorway.at < self.high and len(doorway.door.connects) == 1
        ]


def white_spaces(row: Row) -> list[WhiteSpace]:
    found = []
    before: RowRoom | None = None
    for after in (*row.tenants, None):
        low = before.high if before else 0.0
        high = after.low if after else row.line.length
        if high > max(low, 0.0) and low < row.line.length:
            found.append(WhiteSpace(row, low, high, before, after))
        if after and (before is None or after.high > before.high):
            before = after
    return found


def _grown(room: Space, strip: shapely.Polygon) -> Space:
    """The room with the strip added, if that leaves it one plain polygon."""
    joined = shapely.union(room.outline, strip).simplify(0.01)
    if not isinstance(joined, shapely.Polygon) or len(joined.interiors) > len(
        room.outline.interiors
    ):
        return room
    seen = room.confidence * min(room.outline.length / joined.length, 1.0)
    return replace(room, outline=joined, confidence=seen)


def absorb_white_spaces(level: Level, rows: Sequence[Row], smallest_room: float) -> Level:
    """Give each gap that is too narrow for a room to a neighbour with no wall on that side.

    A gap between two measured walls is a thick wall or a shaft, and stays.
    """
    narrow = [
        gap
        for row in rows
        for gap in white_spaces(row)
        if gap.between_rooms and THICKEST_PARTITION < gap.width < smallest_room
    ]
    if not narrow or not level.walls:
        return level
    walls = tree_of(ends_of((*level.walls, *level.doors)))
    spaces = {space.id: space for space in level.spaces}
    others = shapely.STRtree([space.outline for space in level.spaces])
    strips: list[shapely.Polygon] = []
    for gap in narrow:
        line, partition = gap.row.line, gap.row.partition
        low, high = gap.low - WALL_REACH, gap.high + WALL_REACH
        for room, reach, searched in (
            (gap.before, (low, gap.high - partition), (low, gap.high - 2 * WALL_REACH)),
            (gap.after, (gap.low + partition, high), (gap.low + 2 * WALL_REACH, high)),
        ):
            assert room is not None
            inside = box(line, *searched, room.front + WALL_REACH, room.back - WALL_REACH)
            strip = box(line, *reach, room.front, room.back)
            near = walls.geometries[walls.query(inside)]
            touched = {level.spaces[i].id for i in others.query(strip, predicate="intersects")}
            if (
                shapely.length(shapely.intersection(near, inside)).sum() < WALLED
                and touched == {room.space.id}
                and not any(strip.intersects(other) for other in strips)
            ):
                spaces[room.space.id] = _grown(spaces[room.space.id], strip)
                strips.append(strip)
                break
    return replace(level, spaces=tuple(spaces.values())) if strips else level
