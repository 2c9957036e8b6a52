"""Growing straight lines through columns that face the same way."""

from __future__ import annotations

import math

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats, Ints, Point
from comnsense_ros.core.geometry.vectors import counting_sort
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


Buckets = tuple[Ints, int, int, float, float]
"""Where each bucket's columns start, the grid's width and height, and its corner."""


@subroutine
def _sorted(columns: Floats) -> tuple[Ints, Buckets]:
    """The order that sorts the columns into buckets, and those buckets."""
    left, right, bottom, top = math.inf, -math.inf, math.inf, -math.inf
    for i in range(len(columns)):
        left, right = min(left, columns[i, X]), max(right, columns[i, X])
        bottom, top = min(bottom, columns[i, Y]), max(top, columns[i, Y])
    left, bottom = left - BUCKET * 2, bottom - BUCKET * 2
    width, height = int((right - left) / BUCKET) + 3, int((top - bottom) / BUCKET) + 3
    buckets = np.empty(len(columns), np.uint32)
    for i in range(len(columns)):
        x, y = int((columns[i, X] - left) / BUCKET), int((columns[i, Y] - bottom) / BUCKET)
        buckets[i] = x * height + y
    order, starts = counting_sort(buckets, width * height)
    return order, (starts, width, height, left, bottom)


@subroutine
def _collect(
    columns: Floats,
    buckets: Buckets,
    owners: Ints,
    line: Floats,
    reach: float,
    gap: float,
    slack: float,
    out: Ints,
) -> int:
    """Walk out both ways from the line's point, and list the free columns on it up to a gap."""
    starts, width, height, left, bottom = buckets
    x0, y0, u, v = line[X], line[Y], line[NORMAL_X], line[NORMAL_Y]
    found = 0
    for way in (1, -1):
        last, step = 0.0, 0
        while step * BUCKET < min(reach, last + gap):
            middle, before = way * (step + 0.5) * BUCKET, found
            i = int((x0 + middle * v - left) / BUCKET - 0.5)
            j = int((y0 - middle * u - bottom) / BUCKET - 0.5)
            step += 1
            if i < 0 or j < 0 or i + 1 >= width or j + 1 >= height:
                break
            for bucket in (i * height + j, (i + 1) * height + j):
                for index in range(starts[np.uintp(bucket)], starts[np.uintp(bucket + 2)]):
                    at = np.uintp(index)
                    x, y = columns[at, X] - x0, columns[at, Y] - y0
                    along = x * v - y * u - middle
                    out[np.uintp(found)] = index
                    found += (
                        (owners[at] < 0)
                        & (along >= -BUCKET / 2)
                        & (along < BUCKET / 2)
                        & (abs(x * u + y * v) < slack * (TOLERANCE + 0.004 * columns[at, RANGE]))
                        & (columns[at, NORMAL_X] * u + columns[at, NORMAL_Y] * v > SAME_WAY)
                    )
            last = step * BUCKET if found > before else last
    return found


@subroutine
def _refit(columns: Floats, members: Ints, count: int, line: Floats) -> float:
    """Fit the line to its members, keeping its point abreast. Gives their number of samples."""
    x0, y0, u, v = line[X], line[Y], line[NORMAL_X], line[NORMAL_Y]
    total = along = off = along2 = product = tilt = samples = 0.0
    first, last = math.inf, -math.inf
    for member in range(count):
        at = members[member]
        x, y = columns[at, X] - x0, columns[at, Y] - y0
        t, d, weight = x * v - y * u, x * u + y * v, columns[at, WEIGHT]
        total, along, off = total + weight, along + weight * t, off + weight * d
        along2, product = along2 + weight * t * t, product + weight * t * d
        tilt -= weight * (columns[at, NORMAL_X] * v - columns[at, NORMAL_Y] * u)
        samples += columns[at, COUNT]
        first, last = min(first, t), max(last, t)
    line[FIRST], line[LAST] = first, last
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
def _grow(unsorted: Floats, seeds: Ints) -> tuple[Floats, Ints]:
    lines = np.empty((MAX_LINES, 6))
    owners = np.full(len(unsorted), -1, np.int32)
    if len(unsorted) == 0:
        return lines[:0], owners
    order, buckets = _sorted(unsorted)
    places, columns = np.empty_like(order), np.empty(unsorted.shape)
    for place, index in enumerate(order):
        places[index] = place
        for field in range(RANGE + 1):
            columns[place, field] = unsorted[index, field]
    members = np.empty(2 * len(columns) + 1, np.uint32)
    tried = np.zeros(len(columns), np.bool_)
    count = 0
    for number in seeds:
        seed = places[number]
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
            samples = _refit(columns, members, found, line)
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
    return lines[:count], owners[places]


def point_on(line: list[float], along: float, off: float = 0.0) -> Point:
    """The point this far along a line's row, and this far before it."""
    u, v = line[NORMAL_X], line[NORMAL_Y]
    return float(line[X] + along * v + off * u), float(line[Y] - along * u + off * v)
