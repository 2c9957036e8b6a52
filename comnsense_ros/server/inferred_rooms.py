"""Rooms that nobody entered, where there is a sign of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.plan import Level
from comnsense_ros.grammar.constrained_walk import most_probable_rooms
from comnsense_ros.grammar.room_states import NARROWEST_ROOM, RoomStates
from comnsense_ros.server.row_evidence import DoorHabits, constraints_of, door_offsets, extent
from comnsense_ros.server.rows import USUAL_PARTITION, Doorway, Row, box
from comnsense_ros.server.white_spaces import WhiteSpace, white_spaces

DOORS_SEEN = 0.8  # share of the rooms' doors that get seen from the hallway
OPEN_DOORS_SEEN = 0.55  # the same, where no closed door has shown up
COMPANY = 10.0  # m to the next door or room; a door with none may lead outdoors
LONGEST_DOORLESS = 7.5  # m between two signs that may be filled with rooms
DEPTH_NEIGHBOURS = 5
SHALLOWEST_ROOM = 1.5  # m
SAME_DEPTH = 0.7  # ratio of two depths that make much the same room
CLEARANCE = 0.05  # m kept from other spaces
LEAST_LEFT = 0.4  # share of a room that must be left once other spaces are cut out


@dataclass(frozen=True, eq=False)
class Proposal:
    gap: WhiteSpace
    low: float
    high: float
    outline: shapely.Polygon
    probability: float
    doorways: tuple[Doorway, ...]


def _has_company(doorway: Doorway, row: Row) -> bool:
    return any(
        other is not doorway and abs(other.at - doorway.at) <= COMPANY for other in row.doorways
    ) or any(room.low - COMPANY <= doorway.at <= room.high + COMPANY for room in row.rooms)


def _signs(gap: WhiteSpace, spans: Sequence[tuple[float, float]]) -> list[bool]:
    """Which rooms have a door, or lie in a short run between rooms with doors or measured ones."""
    doors = [doorway.at for doorway in gap.doorways if _has_company(doorway, gap.row)]
    sure = [(low, high) for low, high in spans if any(low < at < high for at in doors)]
    sure += [(t.low, t.high) for t in (gap.before, gap.after) if t and t.faces_line]
    signs = []
    for low, high in spans:
        middle = (low + high) / 2
        before = max((end for start, end in sure if start < middle), default=-np.inf)
        after = min((start for start, end in sure if end > middle), default=np.inf)
        signs.append(after - before <= LONGEST_DOORLESS)
    return signs


def _depth(row: Row, low: float, high: float) -> tuple[float, float, float]:
    """Front and back of a room there, like its nearest neighbours', and how far to trust them."""
    middle = (low + high) / 2
    nearest = sorted(row.rooms, key=lambda room: max(room.low - middle, middle - room.high))
    # A store tells little of an office's depth, and an office little of a store's.
    alike = [room for room in nearest if room.high - room.low > (high - low) / 2] or nearest
    alike = alike[:DEPTH_NEIGHBOURS]
    front = max(median([room.front for room in alike] or [0.0]), USUAL_PARTITION)
    backs = [room.back for room in alike]
    back = sorted(backs[: (len(backs) - 1) | 1])[(len(backs) - 1) // 2] if backs else row.line.depth
    agreeing = sum(SAME_DEPTH <= other / back <= 1 / SAME_DEPTH for other in backs)
    trust = (agreeing + 1.5) / (len(backs) + 1.5 + 0.5 / (1 + agreeing))

    along, behind = row.walls[..., 0], row.walls[..., 1]
    level = (np.ptp(behind, axis=1) < 0.2 * np.ptp(along, axis=1)) & (
        np.ptp(along.clip(low, high), axis=1) > (high - low) / 2
    )
    seen = behind[level].mean(axis=1)
    seen = seen[(seen > front + SHALLOWEST_ROOM) & (seen < back / SAME_DEPTH)]
    if len(seen):
        return front, float(seen.min()) - USUAL_PARTITION / 2, max(trust, 0.9)
    slender = min((high - low) / (back - front) / 0.35, 1.0) if back > front else 0.0
    return front, back, trust * slender**2


def _proposals(
    gap: WhiteSpace, states: RoomStates, habits: DoorHabits, free: BaseGeometry
) -> Iterator[Proposal]:
    guesses = most_probable_rooms(states, constraints_of(gap, states, habits, free))
    start, half = extent(gap)[0], gap.row.partition / 2
    spans = [(start + guess.low + half, start + guess.high - half) for guess in guesses]
    for guess, (low, high), signed in zip(guesses, spans, _signs(gap, spans), strict=True):
        if signed:
            front, back, trust = _depth(gap.row, low, high)
            if back - front >= NARROWEST_ROOM:
                outline = box(gap.row.line, low, high, front, back)
                doorways = tuple(doorway for doorway in gap.doorways if low < doorway.at < high)
                yield Proposal(gap, low, high, outline, guess.probability * trust, doorways)


def _cut_back(proposal: Proposal, obstacles: Sequence[BaseGeometry]) -> Proposal | None:
    """What other spaces leave of a room, on the hallway's side."""
    if not obstacles:
        return proposal
    whole = proposal.outline
    near = shapely.intersection(obstacles, whole.buffer(2 * CLEARANCE, join_style="mitre"))
    left = whole.difference(shapely.union_all(shapely.buffer(near, CLEARANCE, join_style="mitre")))
    # Slivers beside an obstacle are no part of a room.
    left = left.buffer(-0.3, join_style="mitre").buffer(0.3, join_style="mitre").intersection(left)
    parts = [
        p for p in shapely.get_parts(left) if isinstance(p, shapely.Polygon) and not p.is_empty
    ]
    if not parts:
        return None
    front = box(proposal.gap.row.line, proposal.low, proposal.high, 0.0, SHALLOWEST_ROOM)
    part = max(parts, key=lambda part: part.intersection(front).area)
    outline = part.simplify(0.01)
    if not (
        isinstance(outline, shapely.Polygon) and outline.is_valid and outline.intersects(front)
    ):
        return None
    share = outline.area / whole.area
    if share < LEAST_LEFT:
        return None
    return replace(proposal, outline=outline, probability=proposal.probability * share**0.25)


def _without_overlaps(proposals: list[Proposal], level: Level) -> list[Proposal]:
    """Measured spaces come first, then the more probable room."""
    proposals = sorted(proposals, key=lambda proposal: -proposal.probability)
    measured = shapely.STRtree([space.outline for space in level.spaces])
    rivals = shapely.STRtree([proposal.outline for proposal in proposals])
    kept: dict[int, Proposal] = {}
    for i, proposal in enumerate(proposals):
        outline = proposal.outline
        obstacles = list(measured.geometries[measured.query(outline, predicate="intersects")])
        crossed = rivals.query(outline, predicate="intersects")
        obstacles += [kept[j].outline for j in crossed.tolist() if j in kept]
        if left := _cut_back(proposal, obstacles):
            kept[i] = left
    return list(kept.values())


def propose_rooms(
    level: Level, rows: Sequence[Row], free: BaseGeometry, states: RoomStates
) -> list[Proposal]:
    """The most probable rooms of every white space with a sign of one, overlapping nothing."""
    shapely.prepare(free)
    seen = DOORS_SEEN if any(door.closed for door in level.doors) else OPEN_DOORS_SEEN
    offsets = [door_offsets(row) for row in rows]
    everywhere = np.sum(offsets, axis=0)
    proposals = [
        proposal
        for row, own in zip(rows, offsets, strict=True)
        for gap in white_spaces(row)
        if gap.width >= NARROWEST_ROOM
        and (gap.doorways or (gap.between_rooms and gap.width <= LONGEST_DOORLESS))
        for proposal in _proposals(gap, states, DoorHabits.of(own, everywhere, seen), free)
    ]
    return _without_overlaps(proposals, level)
