"""Growing straight lines through columns that face the same way."""

from __future__ import annotations

import math

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats, Ints, Point
from comnsense_ros.device.extraction.columns import COUNT, NORMAL_X, NORMAL_Y, RANGE, WEIGHT, X, Y

BUCKET = 0.25  # m
TOLERANCE = 0.035  # m from the line, close to the sensor
SAME_WAY = math.cos(math.radians(32))
MAX_GAP = 2.2  # m: a line carries on past a double door
MIN_LENGTH = 0.15  # m
MIN_SAMPLES = 8
MAX_LINES = 400
FIRST, LAST = 4, 5
"""A line's row holds X, Y, NORMAL_X, NORMAL_Y and these: its ends as distances along it."""


@subroutine
def _buckets(columns: Floats) -> tuple[Ints, Ints, float, float]:
    """A grid of linked lists: the first column of each bucket, and each column's successor."""
    left, right, bottom, top = math.inf, -math.inf, math.inf, -math.inf
    for column in columns:
        left, right = min(left, column[X]), max(right, column[X])
        bottom, top = min(bottom, column[Y]), max(top, column[Y])
    left, bottom = left - BUCKET * 2, bottom - BUCKET * 2
    width, height = int((right - left) / BUCKET) + 3, int((top - bottom) / BUCKET) + 3
    heads = np.full((width, height), -1, np.int32)
    following = np.empty(len(columns), np.int32)
    for index, column in enumerate(columns):
        i, j = int((column[X] - left) / BUCKET), int((column[Y] - bottom) / BUCKET)
        following[index] = heads[i, j]
        heads[i, j] = index
    return heads, following, left, bottom


@subroutine
def _collect(
    columns: Floats,
    buckets: tuple[Ints, Ints, float, float],
    owners: Ints,
    line: Floats,
    reach: float,
    gap: float,
    slack: float,
    out: Ints,
) -> int:
    """Walk out both ways from the line's point, and list the free columns on it up to a gap."""
    heads, following, left, bottom = buckets
    u, v = line[NORMAL_X], line[NORMAL_Y]
    found = 0
    for way in (1, -1):
        last, step = 0.0, 0
        while step * BUCKET < min(reach, last + gap):
            middle = way * (step + 0.5) * BUCKET
            i = int((line[X] + middle * v - left) / BUCKET - 0.5)
            j = int((line[Y] - middle * u - bottom) / BUCKET - 0.5)
            step += 1
            if i < 0 or j < 0 or i + 1 >= heads.shape[0] or j + 1 >= heads.shape[1]:
                break
            for corner in range(4):
                index = heads[i + corner // 2, j + corner % 2]
                while index >= 0:
                    column = columns[index]
                    x, y = column[X] - line[X], column[Y] - line[Y]
                    if (
                        owners[index] < 0
                        and -BUCKET / 2 <= x * v - y * u - middle < BUCKET / 2
                        and abs(x * u + y * v) < slack * (TOLERANCE + 0.004 * column[RANGE])
                        and column[NORMAL_X] * u + column[NORMAL_Y] * v > SAME_WAY
                    ):
                        out[found] = index
                        found += 1
                        last = step * BUCKET
                    index = following[index]
    return found


@subroutine
def _refit(columns: Floats, members: Ints, line: Floats) -> float:
    """Fit the line to its members, keeping its point abreast. Gives their number of samples."""
    u, v = line[NORMAL_X], line[NORMAL_Y]
    total = along = off = along2 = product = tilt = samples = 0.0
    line[FIRST], line[LAST] = np.inf, -np.inf
    for index in members:
        column = columns[index]
        x, y = column[X] - line[X], column[Y] - line[Y]
        t, d, weight = x * v - y * u, x * u + y * v, column[WEIGHT]
        total, along, off = total + weight, along + weight * t, off + weight * d
        along2, product = along2 + weight * t * t, product + weight * t * d
        tilt -= weight * (column[NORMAL_X] * v - column[NORMAL_Y] * u)
        samples += column[COUNT]
        line[FIRST], line[LAST] = min(line[FIRST], t), max(line[LAST], t)
    along, off = along / total, off / total
    # The normals steer a short line, the positions a long one.
    steering = 0.1**2
    slope = (product / total - along * off + steering * tilt / total) / (
        along2 / total - along * along + steering
    )
    shift, unit = off - slope * along, 1 / math.sqrt(1 + slope * slope)
    line[X], line[Y] = line[X] + shift * u, line[Y] + shift * v
    line[NORMAL_X], line[NORMAL_Y] = (u - slope * v) * unit, (v + slope * u) * unit
    return samples


def grow_lines(columns: Floats) -> tuple[Floats, Ints]:
    """The lines, heaviest seed first, and the line of each column (or -1)."""
    return _grow(columns, np.argsort(-columns[:, WEIGHT], kind="stable"))


@compiled("f8[:,:] i8[:]")
def _grow(columns: Floats, seeds: Ints) -> tuple[Floats, Ints]:
    lines = np.empty((MAX_LINES, 6))
    owners = np.full(len(columns), -1, np.int32)
    if len(columns) == 0:
        return lines[:0], owners
    buckets = _buckets(columns)
    members = np.empty(2 * len(columns), np.int32)
    tried = np.zeros(len(columns), np.bool_)
    count = 0
    for seed in seeds:
        if owners[seed] >= 0 or tried[seed] or count == MAX_LINES:
            continue
        line = lines[count]
        for field in range(4):
            line[field] = columns[seed, field]
        reach, gap, found, samples, settled = BUCKET, BUCKET, 0, 0.0, 0
        while settled < 2 and reach < 100:
            before = found
            found = _collect(columns, buckets, owners, line, reach, gap, 1.0, members)
            if found < 3:
                break
            samples = _refit(columns, members[:found], line)
            reach *= 2
            gap = min(max(1.5 * (line[LAST] - line[FIRST]) - 0.5, 1.5 * BUCKET), MAX_GAP)
            settled = settled + 1 if found <= before else 0
        for index in members[:found]:
            tried[index] = True
        if found >= 3 and samples >= MIN_SAMPLES and line[LAST] - line[FIRST] >= MIN_LENGTH:
            for index in members[:found]:
                owners[index] = count
            # The fringe of a noisy wall must not seed a second one beside it.
            fringe = _collect(columns, buckets, owners, line, reach, gap, 1.6, members)
            for index in members[:fringe]:
                tried[index] = True
            count += 1
    return lines[:count], owners


def point_on(line: list[float], along: float, off: float = 0.0) -> Point:
    """The point this far along a line's row, and this far before it."""
    u, v = line[NORMAL_X], line[NORMAL_Y]
    return float(line[X] + along * v + off * u), float(line[Y] - along * u + off * v)
