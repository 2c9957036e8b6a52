"""Six offices on a corridor, before and after builders have been there."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from shapely import LineString, box

from comnsense_ros.core.model.plan import Door, Level, Plan, Space

_HALF_WALL = 0.06  # m
_HALF_CORRIDOR = 1.1
_DOOR = 0.9
_FROM_THE_CORNER = 0.4


@dataclass(frozen=True)
class Rebuild:
    before: Plan
    after: Plan
    removed_wall: LineString
    added_wall: LineString
    removed_door: LineString
    added_doors: tuple[LineString, ...]
    """The one that was moved, and that of the new room."""


@dataclass(frozen=True)
class _Row:
    side: int
    depth: float
    partitions: tuple[float, ...]
    doors: tuple[float, ...]

    def partition(self, x: float) -> LineString:
        near, far = _HALF_CORRIDOR + _HALF_WALL, _HALF_CORRIDOR + self.depth - _HALF_WALL
        return LineString([(x, self.side * near), (x, self.side * far)])

    def door(self, x: float) -> LineString:
        return LineString(
            [(x, self.side * _HALF_CORRIDOR), (x + _DOOR, self.side * _HALF_CORRIDOR)]
        )


def rebuild(seed: int) -> Rebuild:
    """One partition goes, a wide office gets one, and a door moves to its room's other corner."""
    rng = np.random.default_rng(seed)
    length, side = rng.uniform(12.5, 14.5), int(rng.choice([-1, 1]))
    north = (0.0, *(length * (np.array([1, 2]) / 3 + rng.uniform(-0.04, 0.04, 2))), length)
    wide = rng.uniform(5.6, 6.4)
    south = (0.0, wide, wide + (length - wide) * rng.uniform(0.46, 0.54), length)
    one, other = (
        _Row(own, rng.uniform(4.0, 5.5), xs, tuple(x + _FROM_THE_CORNER for x in xs[:-1]))
        for own, xs in ((side, north), (-side, south))
    )
    gone, added = north[rng.integers(1, 3)], wide * rng.uniform(0.44, 0.56)
    room = int(rng.integers(1, 3))
    moved, new = south[room + 1] - _FROM_THE_CORNER - _DOOR, added + _FROM_THE_CORNER
    doors = (*other.doors[:room], *other.doors[room + 1 :], moved, new)
    later = (
        _Row(one.side, one.depth, tuple(x for x in north if x != gone), one.doors),
        _Row(other.side, other.depth, tuple(sorted((*south, added))), doors),
    )
    return Rebuild(
        _plan((one, other)),
        _plan(later),
        one.partition(gone),
        other.partition(added),
        other.door(other.doors[room]),
        (other.door(moved), other.door(new)),
    )


def _plan(rows: tuple[_Row, _Row]) -> Plan:
    def floor(left: float, right: float, *sides: float) -> Space:
        low, high = sorted(sides)
        outline = box(left + _HALF_WALL, low + _HALF_WALL, right - _HALF_WALL, high - _HALF_WALL)
        if not spaces:
            return Space("hallway_1", "hallway", outline)
        return Space(f"room_{len(spaces)}", "room", outline)

    spaces: list[Space] = []
    doors: list[Door] = []
    spaces.append(floor(0, rows[0].partitions[-1], -_HALF_CORRIDOR, _HALF_CORRIDOR))
    for row in rows:
        front, back = row.side * _HALF_CORRIDOR, row.side * (_HALF_CORRIDOR + row.depth)
        for left, right in pairwise(row.partitions):
            spaces.append(floor(left, right, front, back))
            for x in (x for x in row.doors if left < x < right):
                ends = (x, front), (x + _DOOR, front)
                doors.append(Door(*ends, f"door_{len(doors) + 1}", ("hallway_1", spaces[-1].id)))
    return Plan("map", (Level(0, 0.0, tuple(spaces), doors=tuple(doors)),))
