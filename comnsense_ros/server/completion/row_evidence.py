"""What doors, glimpsed walls and free floor say about the rooms of a white space."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats
from comnsense_ros.grammar.constrained_walk import WalkConstraints
from comnsense_ros.grammar.lines import plan_coordinates
from comnsense_ros.grammar.room_states import BLANK, BLANK_LENGTH, ODD, RoomStates
from comnsense_ros.server.completion.rows import Row, RowRoom
from comnsense_ros.server.completion.white_spaces import WhiteSpace

CELL = 0.1  # m
WIDEST_ROOM = (12.0, 24.0)  # m: at least and at most, following the grammar
OVERHANG = 2.5  # m that a room may reach past the hallway's end
STRAY_DOORS = 0.012  # a metre: second doors, cupboards and exits
DOOR_SIGMA = 0.15  # m
FARTHEST_DOOR = 4.0  # m from a partition; farther doors follow no habit
HABIT_WEIGHT = 2.0  # doors that "anywhere in the wall" counts for
OTHER_ROWS_WEIGHT = 2.0  # doors that all other rows count for, at most
THROUGH_A_DOOR = 0.01  # how credible a partition is that ends in a doorway
AT_LINE_END = 5.0  # times as probable as elsewhere is a partition where the hallway ends
PER_METRE_OF_WALL = 2.0  # log odds for a partition where a wall was glimpsed
PER_METRE_OF_FLOOR = -2.0  # and where free floor was
LONGEST_EVIDENCE = 3.5  # m
PER_METRE_FLOORED = 1.0  # log odds for a room, against a blank, along free floor
WALL_SIGMA = 0.16  # m
FLOOR_SAMPLES = np.arange(1.0, 4.0, 0.5)  # m behind the line

_OFFSETS = np.arange(0.0, FARTHEST_DOOR, 0.05)


def door_offsets(row: Row) -> Floats:
    """(2, offsets): how many doors lie how far from their room's low and high partition."""
    counts = np.zeros((2, len(_OFFSETS)))
    doors = row.door_places
    half = row.partition / 2
    for room in row.rooms:
        for at in doors[(doors > room.low) & (doors < room.high)]:
            offsets = (at - room.low + half, room.high + half - at)
            side = int(offsets[1] < offsets[0])
            counts[side] += np.exp(-0.5 * ((_OFFSETS - offsets[side]) / DOOR_SIGMA) ** 2)
    return np.asarray(counts / (DOOR_SIGMA * np.sqrt(2 * np.pi)))


@dataclass(frozen=True, eq=False)
class DoorHabits:
    """Where in their rooms a row's doors lie, and how often they get seen."""

    offsets: Floats
    """As `door_offsets` gives them."""
    seen: float

    @classmethod
    def of(cls, own: Floats, everywhere: Floats, seen: float) -> DoorHabits:
        count = float(everywhere.sum()) * _OFFSETS[1]
        weight = OTHER_ROWS_WEIGHT / max(count, OTHER_ROWS_WEIGHT)
        return cls(own + weight * everywhere.mean(axis=0), seen)

    def density(self, from_low: Floats, widths: Floats) -> Floats:
        """Per metre, of a door so far into rooms of these widths."""
        from_high = widths - from_low
        habit = np.interp(from_low, _OFFSETS, self.offsets[0], right=0.0)
        habit = habit + np.interp(from_high, _OFFSETS, self.offsets[1], right=0.0)
        mixed = (habit + HABIT_WEIGHT / widths) / (self.offsets.sum() * _OFFSETS[1] + HABIT_WEIGHT)
        return np.asarray(mixed * (from_high > 0))


def extent(gap: WhiteSpace) -> tuple[float, float]:
    """From partition centre to partition centre, or to past the line's end."""
    half = gap.row.partition / 2
    return (
        gap.low + half if gap.before else gap.low - OVERHANG,
        gap.high - half if gap.after else gap.high + OVERHANG,
    )


def _glimpsed_partitions(gap: WhiteSpace, borders: Floats) -> Floats:
    """Metres of measured wall that cross the row at each border."""
    walls = gap.row.walls
    at = walls[..., 0].mean(axis=1)
    across = np.abs(walls[:, 1] - walls[:, 0])
    crossing = (across[:, 0] < 0.2 * across[:, 1]) & (at > gap.low + 0.3) & (at < gap.high - 0.3)
    lengths = np.ptp(walls[crossing, :, 1].clip(0.3, gap.row.line.depth), axis=1)
    nearness = np.exp(-0.5 * ((borders[:, None] - at[crossing]) / WALL_SIGMA) ** 2)
    return np.asarray(nearness @ lengths)


def _free_floor(gap: WhiteSpace, borders: Floats, free: BaseGeometry) -> Floats:
    """Metres of each border that run well inside the free floor."""
    grid = np.stack(np.meshgrid(borders, FLOOR_SAMPLES, indexing="ij"), axis=-1)
    points = plan_coordinates(grid, gap.row.line)
    inside = np.pad(shapely.contains_xy(free, points[..., 0], points[..., 1]), ((2, 2), (0, 0)))
    clear = inside[:-4] & inside[2:-2] & inside[4:]
    return np.asarray(clear.sum(axis=1) * (FLOOR_SAMPLES[1] - FLOOR_SAMPLES[0]))


def _partition_odds(gap: WhiteSpace, borders: Floats, floor: Floats) -> Floats:
    odds = np.exp(
        PER_METRE_OF_WALL * _glimpsed_partitions(gap, borders).clip(max=LONGEST_EVIDENCE)
        + PER_METRE_OF_FLOOR * floor
    )
    for doorway in gap.doorways:
        odds[np.abs(borders - doorway.at) < doorway.door.length / 2] *= THROUGH_A_DOOR
    for neighbour, end in ((gap.before, gap.low), (gap.after, gap.high)):
        if neighbour is None:
            odds[np.abs(borders - end) <= 2 * CELL] *= AT_LINE_END
    odds[[0, -1]] = 1.0
    return np.asarray(odds)


def _beside(states: RoomStates, neighbour: RowRoom, partition: float) -> Floats:
    return states.beside(
        neighbour.high - neighbour.low + partition if neighbour.faces_line else None
    )


def _end_weights(gap: WhiteSpace, states: RoomStates) -> Sequence[Floats]:
    """A stretch begins and ends at a measured neighbour, or in the blank past the line's end."""
    blank = (np.arange(len(states.shares)) == len(states.shares) + BLANK).astype(np.float64)
    first = _beside(states, gap.before, gap.row.partition) if gap.before else blank
    if gap.after is None:
        return first, blank
    chances = states.densities(np.array([gap.after.high - gap.after.low + gap.row.partition]))[0]
    if not gap.after.faces_line:
        chances = np.ones_like(chances)
    chances[ODD] += 1e-6
    chances[BLANK] = 0.0
    last = states.transitions @ chances
    last[BLANK] *= CELL / BLANK_LENGTH
    return first, last


def constraints_of(
    gap: WhiteSpace, states: RoomStates, habits: DoorHabits, free: BaseGeometry
) -> WalkConstraints:
    low, high = extent(gap)
    cells = round((high - low) / CELL)
    borders, step = np.linspace(low, high, cells + 1), (high - low) / cells
    widest = min(round(float(np.clip(1.1 * states.widths.max(), *WIDEST_ROOM)) / step), cells)
    widths = step * np.arange(1, widest + 1)

    evidence = np.full((cells, widest), 1 - habits.seen)
    for doorway in gap.doorways:
        last = int(np.searchsorted(borders[:-1], doorway.at))
        starts = slice(max(last - widest, 0), last)
        density = habits.density(doorway.at - borders[starts, None], widths)
        evidence[starts] += habits.seen * density / STRAY_DOORS
    floor = _free_floor(gap, borders, free)
    ends = (np.arange(cells)[:, None] + np.arange(1, widest + 1)).clip(max=cells)
    floored = np.cumsum(floor > 0) * step
    evidence *= np.exp(PER_METRE_FLOORED * (floored[ends] - floored[:cells, None]))
    # Two rooms share a partition, so each takes the root of its odds.
    odds = np.sqrt(_partition_odds(gap, borders, floor))
    evidence *= odds[:cells, None] * odds[ends]
    return WalkConstraints(step, evidence, *_end_weights(gap, states))
