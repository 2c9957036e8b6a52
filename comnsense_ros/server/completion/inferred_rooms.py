"""Rooms that nobody entered, where there is a sign of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.grammar.constrained_walk import Guess, most_probable_rooms
from comnsense_ros.grammar.learning import tolerance
from comnsense_ros.grammar.room_states import NARROWEST_ROOM, RoomStates
from comnsense_ros.server.completion.overlaps import without_overlaps
from comnsense_ros.server.completion.room_depth import SHALLOWEST_ROOM, guess_depth
from comnsense_ros.server.completion.row_evidence import (
    DoorHabits,
    constraints_of,
    door_offsets,
    extent,
)
from comnsense_ros.server.completion.rows import Row, RowDoorway, box
from comnsense_ros.server.completion.white_spaces import WhiteSpace, white_spaces

DOORS_SEEN = 0.75  # share of unentered rooms whose door shows, until the level says otherwise
DOORS_SEEN_WEIGHT = 1.5  # white spaces that this counts for
MOST_DOORS_SEEN = 0.9
DOORS_HIDDEN = 0.4  # Below this share, a missing door says little.
COMPANY = 10.0  # m to the next door or room; a door with none may lead outdoors
LONGEST_DOORLESS = 7.5  # m between two signs that may be filled with rooms
LONGEST_WITH_HIDDEN_DOORS = 15.0  # m
DOORLESS_TRUST = (0.4, 0.45, 0.6, 0.8)  # by the number of equally wide rooms in the row
NARROW_DOOR = 0.2  # m less than the row's other doors; each jamb is placed to about 0.1 m
NARROW_DOOR_TRUST = 0.5
RECESS_TRUST = 0.55  # Without heights, a closed door looks like a window or a niche.
SUREST = 0.99
SHORT_LINE = 10.0  # m; such lines are mostly the sides of lobbies and cores
SHORT_LINE_TRUST = 0.65


@dataclass(frozen=True, eq=False)
class Proposal:
    gap: WhiteSpace
    low: float
    high: float
    outline: shapely.Polygon
    probability: float
    doorways: tuple[RowDoorway, ...]


def _share_of_doors_seen(gaps: Sequence[WhiteSpace]) -> float:
    """Judged by the gaps between rooms, since flush doors hide from some sensors and not others."""
    shares = []
    for gap in gaps:
        if gap.between_rooms:
            rooms = round(gap.width / float(np.median(np.diff(gap.row.room_extents[:, :2]))))
            shares += [min(len(gap.doorways) / rooms, 1.0)] if rooms else []
    share = (sum(shares) + DOORS_SEEN * DOORS_SEEN_WEIGHT) / (len(shares) + DOORS_SEEN_WEIGHT)
    return min(share, MOST_DOORS_SEEN)


def _has_company(doorway: RowDoorway, row: Row) -> bool:
    low, high = row.room_extents.T[:2]
    rooms = (low - COMPANY <= doorway.at) & (doorway.at <= high + COMPANY)
    return bool(rooms.any() or np.sum(np.abs(row.door_places - doorway.at) <= COMPANY) > 1)


def _signs(gap: WhiteSpace, spans: Sequence[tuple[float, float]], longest: float) -> list[bool]:
    """Which rooms have a door, or lie in a short run between rooms with doors or measured ones."""
    doors = [doorway.at for doorway in gap.doorways if _has_company(doorway, gap.row)]
    sure = [(low, high) for low, high in spans if any(low < at < high for at in doors)]
    sure += [(t.low, t.high) for t in (gap.before, gap.after) if t and t.faces_line]
    signs = []
    for low, high in spans:
        middle = (low + high) / 2
        before = max((end for start, end in sure if start < middle), default=-np.inf)
        after = min((start for start, end in sure if end > middle), default=np.inf)
        signs.append(after - before <= longest)
    return signs


def _trust(gap: WhiteSpace, width: float, doorways: Sequence[RowDoorway]) -> float:
    """How probably an ordinary room lies there, rather than lavatories, a shaft or a stair well."""
    row = gap.row
    trust = 1.0 if row.line.length >= SHORT_LINE else SHORT_LINE_TRUST
    if not doorways:
        twins = np.count_nonzero(
            np.abs(np.diff(row.room_extents[:, :2]) - width) <= tolerance(width)
        )
        return trust * DOORLESS_TRUST[min(int(twins), len(DOORLESS_TRUST) - 1)]
    if row.planar and all(doorway.door.closed for doorway in doorways):
        trust *= RECESS_TRUST
    if max(doorway.door.length for doorway in doorways) < row.door_width - NARROW_DOOR:
        return trust * NARROW_DOOR_TRUST
    return trust


def _proposals(
    gap: WhiteSpace, guesses: Sequence[Guess], usual_depth: float, longest: float
) -> Iterator[Proposal]:
    start, half = extent(gap)[0], gap.row.partition / 2
    spans = [(start + guess.low + half, start + guess.high - half) for guess in guesses]
    for guess, (low, high), signed in zip(guesses, spans, _signs(gap, spans, longest), strict=True):
        if signed:
            depth = guess_depth(gap.row, low, high, usual_depth)
            doorways = tuple(doorway for doorway in gap.doorways if low < doorway.at < high)
            probability = guess.probability * depth.trust * _trust(gap, high - low, doorways)
            if depth.back - depth.front >= NARROWEST_ROOM:
                outline = box(gap.row.line, low, high, depth.front, depth.back)
                yield Proposal(gap, low, high, outline, min(probability, SUREST), doorways)


def cut_back(proposals: Sequence[Proposal], fixed: Sequence[shapely.Polygon]) -> list[Proposal]:
    """Fixed outlines come first, then the more probable room. A room stays on its hallway."""
    proposals = sorted(proposals, key=lambda proposal: -proposal.probability)
    outlines = without_overlaps([proposal.outline for proposal in proposals], fixed)
    kept = []
    for room, outline in zip(proposals, outlines, strict=True):
        front = box(room.gap.row.line, room.low, room.high, 0.0, SHALLOWEST_ROOM)
        if outline is not None and outline.intersects(front):
            share = outline.area / room.outline.area
            kept.append(replace(room, outline=outline, probability=room.probability * share**2))
    return kept


def propose_rooms(rows: Sequence[Row], free: BaseGeometry, states: RoomStates) -> list[Proposal]:
    """The most probable rooms of every white space with a sign of one. They may overlap."""
    shapely.prepare(free)
    gaps = [white_spaces(row) for row in rows]
    seen = _share_of_doors_seen([gap for own in gaps for gap in own])
    longest = LONGEST_WITH_HIDDEN_DOORS if seen < DOORS_HIDDEN else LONGEST_DOORLESS
    offsets = [door_offsets(row) for row in rows]
    everywhere = np.sum(offsets, axis=0)
    backs = [room.back for row in rows for room in row.rooms]
    usual_depth = median(backs) if backs else None
    proposals: list[Proposal] = []
    for row, own, own_gaps in zip(rows, offsets, gaps, strict=True):
        habits = DoorHabits.of(own, everywhere, seen)
        depth = usual_depth if usual_depth and row.rooms else row.line.depth
        for gap in own_gaps:
            flanked = gap.between_rooms and gap.width <= longest
            if gap.width >= NARROWEST_ROOM and (gap.doorways or flanked):
                guesses = most_probable_rooms(states, constraints_of(gap, states, habits, free))
                proposals += _proposals(gap, guesses, depth, longest)
    return proposals
