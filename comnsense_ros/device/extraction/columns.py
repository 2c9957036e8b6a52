"""Upright samples, pressed flat into columns that remember their heights."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats, Ints

CELL = 0.05  # m
SECTORS = 8
LEVEL = 0.1  # m of height a bit
LEVELS = 32
LASER_LEVEL = 10  # where a 2D laser's samples are filed
X, Y, NORMAL_X, NORMAL_Y, WEIGHT, COUNT, RANGE = range(7)


@compiled
def level_of(height: float, planar: bool) -> int:
    """The bit of a height above the floor, or -1 for the floor itself and other storeys."""
    if planar:
        return LASER_LEVEL
    return int(height / LEVEL) if LEVEL <= height < LEVEL * LEVELS else -1


@compiled
def sample_weight(squared_range: float, planar: bool) -> float:
    """A depth camera's noise grows with the square of the range, a laser's far more slowly."""
    return 1 / (1 + squared_range / 36) if planar else 1 / (1 + squared_range**2 / 81)


@compiled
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
    size = 1 << int(math.log2(len(points) + 1) + 1.5)
    slots = np.zeros(size, np.int32)
    keys, masks = np.empty(len(points), np.int64), np.zeros(len(points), np.int64)
    columns = np.zeros((len(points), 7))
    used = 0
    for view in range(len(sensors)):
        for i in range(starts[view], starts[view + 1]):
            u, v = normals[i, 0], normals[i, 1]
            if abs(normals[i, 2]) > max_normal_z or (u == 0 and v == 0):
                continue
            level = level_of(points[i, 2] - floor, planar)
            if level < 0:
                continue
            x, y = points[i, 0], points[i, 1]
            sector = 4 * (u > 0) + 2 * (v > 0) + (abs(u) > abs(v))
            key = (int(x / CELL + 4096) * 8192 + int(y / CELL + 4096)) * SECTORS + sector
            slot = (key * 2654435761 >> 12) & (size - 1)
            while slots[slot] and keys[slots[slot] - 1] != key:
                slot = (slot + 1) & (size - 1)
            if not slots[slot]:
                keys[used] = key
                used += 1
                slots[slot] = used
            at = slots[slot] - 1
            squared = (x - sensors[view, 0]) ** 2 + (y - sensors[view, 1]) ** 2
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
        length = math.hypot(column[NORMAL_X], column[NORMAL_Y])
        column[NORMAL_X] /= length
        column[NORMAL_Y] /= length
        for field in (X, Y, RANGE):
            column[field] /= column[WEIGHT]
    return columns[:used], masks[:used]
