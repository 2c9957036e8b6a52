"""Sensing queries: where a scan would add the most, and why."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, Point, as_point
from comnsense_ros.core.geometry.intervals import subtract
from comnsense_ros.core.model.plan import Action, Door, Level, Query, Space
from comnsense_ros.grammar.lines import line_coordinates, plan_coordinates
from comnsense_ros.server.completion.inferred_rooms import Proposal
from comnsense_ros.server.completion.rows import DOOR_SETBACK, USUAL_PARTITION, Row, box
from comnsense_ros.server.completion.white_spaces import WhiteSpace, white_spaces

BEFORE_A_DOOR = 0.7  # m
ELBOW_ROOM = 0.3  # m between a place to stand and the walls
BEHIND_A_DOOR = 2.0  # m, the size of the area that stands for an unknown space
PASSAGE = (0.7, 1.3)  # m behind a door at which a measured space leaves no room for another
LONGEST_BLIND_WALL = 15.0  # m with no door that may still have rooms behind it
UNKNOWN_DOOR_GAIN = 1.0
INNER_DOOR_GAIN = 0.9
SURE_DOOR = 2 / 3  # confidence
DOORLESS_GAIN = 0.3  # of a room, where no door was seen to enter it by
GAIN_A_SQUARE_METRE = 0.003  # Large rooms more often have rooms behind them.
NEIGHBOUR_GAIN = 0.3  # share of a neighbour's doubt that measuring a room settles

_ADVICE = {
    "enter": "go in and scan it",
    "open_door": "open the door and scan it",
    "find_door": "find its door and scan it",
}


@dataclass(frozen=True)
class Need:
    gain: float
    """Roughly, how many more rooms a scan there would get right."""
    area: shapely.Polygon
    reason: str
    stand: Point
    action: Action
    facing: Floats
    """The point to look at."""

    @property
    def heading(self) -> float:
        dx, dy = self.facing - self.stand
        return math.atan2(dy, dx)


class Floor:
    """The measured spaces, where one can stand."""

    def __init__(self, level: Level) -> None:
        self.spaces = [space for space in level.spaces if space.status == "measured"]
        self.tree = shapely.STRtree([space.outline for space in self.spaces])
        shapely.prepare(self.tree.geometries)

    def space_at(self, point: Floats) -> Space | None:
        near = (self.spaces[i] for i in self.tree.query(shapely.Point(point)))
        return next((space for space in near if shapely.contains_xy(space.outline, *point)), None)

    def stand_near(self, wish: Floats, space: Space | None = None) -> Point:
        """The nearest point to `wish` in `space`, or in any space, that is clear of the walls."""
        point = shapely.Point(wish)
        if not self.spaces:
            return as_point(wish)
        space = space or self.space_at(wish) or self.spaces[int(self.tree.nearest(point))]
        if space.outline.contains(point.buffer(ELBOW_ROOM, quad_segs=2)):
            return as_point(wish)
        reach = 1.1 * point.distance(space.outline) + 2  # an octagon's sides fall 8% short
        around = space.outline.intersection(point.buffer(reach, quad_segs=2))
        clear = around.buffer(-ELBOW_ROOM, quad_segs=2)
        if clear.is_empty:
            return as_point(shapely.get_coordinates(around.representative_point())[0])
        return as_point(shapely.get_coordinates(shapely.shortest_line(clear, point))[0])


def _in_hallway(row: Row, at: float, floor: Floor) -> Point:
    along = min(max(at, ELBOW_ROOM), row.line.length - ELBOW_ROOM)
    return floor.stand_near(plan_coordinates((along, -BEFORE_A_DOOR), row.line))


def room_needs(proposals: Sequence[Proposal], drawn: float, floor: Floor) -> Iterator[Need]:
    """Each guessed room. Those less probable than `drawn` are not in the plan."""
    by_gap: dict[WhiteSpace, list[Proposal]] = {}
    for proposal in proposals:
        by_gap.setdefault(proposal.gap, []).append(proposal)
    for gap, rooms in by_gap.items():
        rooms.sort(key=lambda room: room.low)
        doubts = [1 - room.probability for room in rooms]
        for i, room in enumerate(rooms):
            gain = doubts[i] + NEIGHBOUR_GAIN * (sum(doubts[max(i - 1, 0) : i + 2]) - doubts[i])
            gain += GAIN_A_SQUARE_METRE * room.outline.area
            what = "Inferred room" if room.probability >= drawn else "Possible room"
            if room.doorways:
                at, action = room.doorways[0].at, _entering(room.doorways[0].door)
            else:
                at, action = (room.low + room.high) / 2, "find_door"
                gain *= DOORLESS_GAIN
            reason = f"{what} ({room.probability:.0%} probable): {_ADVICE[action]}."
            stand, front = _in_hallway(gap.row, at, floor), plan_coordinates((at, 0), gap.row.line)
            yield Need(gain, room.outline, reason, stand, action, front)


def _entering(door: Door) -> Action:
    return "open_door" if door.closed else "enter"


def door_needs(level: Level, proposals: Sequence[Proposal], floor: Floor) -> Iterator[Need]:
    """Each door from a measured space into the unknown, unless a guessed room's query covers it."""
    spaces = {space.id: space for space in floor.spaces}
    explained = {doorway.door.id for room in proposals for doorway in room.doorways}
    guessed = shapely.STRtree([room.outline for room in proposals if room.doorways])
    for door in (door for door in level.doors if door.id not in explained):
        known = spaces.get(door.connects[0]) if len(door.connects) == 1 else None
        if known is None or door.length == 0:
            continue
        sides = shapely.points(door.middle + np.outer([-0.5, 0.5], door.normal))
        side = 1.0 if np.argmin(shapely.distance(known.outline, sides)) == 0 else -1.0
        behind = door.middle + side * np.outer(PASSAGE, door.normal)
        guess = guessed.query(shapely.Point(behind[0]), predicate="within")
        if len(guess) or any(map(floor.space_at, behind)):
            continue
        margin = (BEHIND_A_DOOR - door.length) / 2
        area = box(
            door, -margin, door.length + margin, side * USUAL_PARTITION, side * BEHIND_A_DOOR
        )
        stand = floor.stand_near(door.middle - side * BEFORE_A_DOOR * door.normal, known)
        is_doubtful = door.status == "measured" and door.confidence < SURE_DOOR
        if known.kind == "room" and is_doubtful and not door.closed:
            reason = "This may be a door, or a gap between furniture: look through it."
            yield Need(DOORLESS_GAIN, area, reason, stand, "look_through", door.middle)
        else:
            gain = UNKNOWN_DOOR_GAIN if known.kind == "hallway" else INNER_DOOR_GAIN
            reason = f"A door leads to an unscanned space: {_ADVICE[_entering(door)]}."
            yield Need(gain, area, reason, stand, _entering(door), door.middle)


def white_space_needs(
    rows: Sequence[Row], guesses: Sequence[shapely.Polygon], smallest_room: float, floor: Floor
) -> Iterator[Need]:
    """Each stretch of a row of rooms that could hold one, but has no door and no guess."""
    guessed = shapely.STRtree(guesses)
    for row in rows:
        for gap in white_spaces(row) if row.rooms else ():
            if gap.width < smallest_room:
                continue
            claims = [(d.at - BEHIND_A_DOOR / 2, d.at + BEHIND_A_DOOR / 2) for d in gap.doorways]
            strip = box(row.line, gap.low, gap.high, USUAL_PARTITION, BEHIND_A_DOOR)
            for outline in guessed.geometries[guessed.query(strip, predicate="intersects")]:
                along = line_coordinates(shapely.get_coordinates(outline), row.line)[:, 0]
                claims.append((along.min(), along.max()))
            for low, high in subtract((gap.low, gap.high), claims):
                if high - low >= smallest_room and not _outside_wall(row, low, high):
                    yield Need(
                        DOORLESS_GAIN / (2 if gap.between_rooms else 4),
                        box(
                            row.line, low, high, USUAL_PARTITION, _room_left(row, low, high, floor)
                        ),
                        f"{high - low:.1f} m of this row could hold a room: look for a door.",
                        _in_hallway(row, (low + high) / 2, floor),
                        "find_door",
                        plan_coordinates(((low + high) / 2, 0), row.line),
                    )


def _outside_wall(row: Row, low: float, high: float) -> bool:
    """Whether a stretch is a long hallway wall that was seen and has no door."""
    if high - low <= LONGEST_BLIND_WALL:
        return False
    front = row.walls[np.abs(row.walls[..., 1]).max(axis=1) < DOOR_SETBACK]
    return bool(np.ptp(front[..., 0].clip(low, high), axis=1).sum() > (high - low) / 2)


def _room_left(row: Row, low: float, high: float, floor: Floor) -> float:
    """How deep a stretch is before it meets a measured space."""
    behind = box(
        row.line, low + ELBOW_ROOM / 2, high - ELBOW_ROOM / 2, 1.0, max(row.line.depth, 1.1)
    )
    met = floor.tree.geometries[floor.tree.query(behind, predicate="intersects")]
    corners = shapely.get_coordinates(shapely.intersection(met, behind))
    return float(line_coordinates(corners, row.line)[:, 1].min(initial=row.line.depth))


def ranked(needs: Iterable[Need], level: int) -> tuple[Query, ...]:
    ordered = sorted(needs, key=lambda need: (-round(need.gain, 6), need.stand))
    return tuple(
        Query(
            f"query_{level}_{rank}",
            need.area,
            need.reason,
            need.stand,
            rank,
            need.heading,
            need.action,
            gain=round(need.gain, 3),
        )
        for rank, need in enumerate(ordered, 1)
    )


def reranked(queries: Iterable[Query], level: int) -> tuple[Query, ...]:
    """The queries by gain, but with one for a linking scan first."""
    ordered = sorted(queries, key=lambda query: (query.action != "link", -query.gain))
    return tuple(
        replace(
            query, id=query.id if query.action == "link" else f"query_{level}_{rank}", rank=rank
        )
        for rank, query in enumerate(ordered, 1)
    )
