"""Upright samples, pressed flat into columns that remember their heights."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats, Ints

CELL = 0.05  # m
SECTORS = 8
LEVEL = 0.1  # m of height a bit
LEVELS = 32
LASER_LEVEL = 10  # where a 2D laser's samples are filed
X, Y, NORMAL_X, NORMAL_Y, WEIGHT, COUNT, RANGE = range(7)
_SLOTS = 2**15  # of the hash table; a scan has fewer columns


@subroutine
def level_of(height: float, planar: bool) -> int:
    """The bit of a height above the floor, or -1 for the floor itself and other storeys."""
    if planar:
        return LASER_LEVEL
    return int(height * (1 / LEVEL)) if LEVEL <= height < LEVEL * LEVELS else -1


@subroutine
def sample_weight(squared_range: float, planar: bool) -> float:
    """A depth camera's noise grows with the square of the range, a laser's far more slowly."""
    return 36 / (36 + squared_range) if planar else 81 / (81 + squared_range * squared_range)


@compiled("f4[:,:] f4[:,:] i8[:] f4[:,:] f8 b1 f8")
def gather_columns(
    points: NDArray[np.float32],
    normals: NDArray[np.float32],
    starts: Ints,
    sensors: NDArray[np.float32],
    floor: float,
    planar: bool,
    max_normal_z: float,
) -> tuple[Floats, Ints]:
    """One row (X ... RANGE) and one mask of levels for each cell and direction that has samples."""
    heads, following = np.full(_SLOTS, -1, np.int32), np.empty(len(points), np.int32)
    keys, masks = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    columns = np.empty((len(points), 7))
    used = 0
    for view in range(len(sensors)):
        sensor_x, sensor_y = sensors[view, 0], sensors[view, 1]
        for i in range(np.uintp(starts[view]), np.uintp(starts[view + 1])):
            u, v = normals[i, 0], normals[i, 1]
            if (abs(normals[i, 2]) > max_normal_z) | ((u == 0) & (v == 0)):
                continue
            level = level_of(points[i, 2] - floor, planar)
            if level < 0:
                continue
            x, y = points[i, 0], points[i, 1]
            sector = 4 * (u > 0) + 2 * (v > 0) + (abs(u) > abs(v))
            cell = int(x * (1 / CELL) + 4096) * 8192 + int(y * (1 / CELL) + 4096)
            key = cell * SECTORS + sector
            slot = (key * 2654435761 >> 16) & (_SLOTS - 1)
            found = heads[slot]
            while found >= 0 and keys[found] != key:
                found = following[found]
            if found < 0:
                found, used = used, used + 1
                keys[found], masks[found], following[found] = key, 0, heads[slot]
                heads[slot] = found
                for field in range(7):
                    columns[found, field] = 0.0
            at = np.uintp(found)
            squared = (x - sensor_x) ** 2 + (y - sensor_y) ** 2
            weight = sample_weight(squared, planar)
            columns[at, X] += weight * x
            columns[at, Y] += weight * y
            columns[at, NORMAL_X] += weight * u
            columns[at, NORMAL_Y] += weight * v
            columns[at, WEIGHT] += weight
            columns[at, COUNT] += 1
            columns[at, RANGE] += weight * math.sqrt(squared)
            masks[at] |= 1 << level
    for column in columns[:used]:
        length = math.sqrt(column[NORMAL_X] ** 2 + column[NORMAL_Y] ** 2)
        column[NORMAL_X] /= length
        column[NORMAL_Y] /= length
        for field in (X, Y, RANGE):
            column[field] /= column[WEIGHT]
    return columns[:used], masks[:used]
