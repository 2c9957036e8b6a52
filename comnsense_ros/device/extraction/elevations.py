"""Each line seen from the front: where rays ended on it, and where they went through."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.device.extraction.columns import (
    COUNT,
    LEVELS,
    NORMAL_X,
    NORMAL_Y,
    WEIGHT,
    X,
    Y,
    level_of,
    sample_weight,
)
from comnsense_ros.device.extraction.lines import FIRST, LAST
from comnsense_ros.device.extraction.normals import Array
from comnsense_ros.device.extraction.samples import Samples

STRIP = 0.1  # m along a line
RECESS = (0.04, 0.3)  # m behind a line; what ends deeper went through
PROUD = 0.06  # m before a line, within which a return is still on it
LEAF = (0.25, 1.85)  # m above the floor
LINTEL = (2.2, 2.45)  # m
STRAYS = 0.3  # rays behind a cell for each one on it, that noise and pinholes explain
MIN_CROSSING = 0.2  # cosine: a grazing ray's crossing point is too uncertain


@dataclass(frozen=True, eq=False)
class Elevations:
    """The upright strips of all lines, end to end. Masks have one bit a level."""

    starts: Ints
    """The first strip of each line, and one past the last."""
    hit: Ints
    through: Ints
    recessed: Ints
    hits: Floats
    passes: Floats
    relief: Floats
    """(strips, 2, 2): below and above a door's top, the returns' weight and weighted depth."""
    moments: Floats
    """(strips, 6): weighted sums of 1, t, d, t*t, t*d, d*d, for t along and d off the line."""
    extent: Floats
    """(strips, 2): the least and greatest t of the hits."""


def strip_starts(lines: Floats) -> Ints:
    strips = ((lines[:, LAST] - lines[:, FIRST]) / STRIP).astype(np.int64) + 1
    return np.concatenate([[0], np.cumsum(strips)])


def survey_lines(
    samples: Samples, floor: float, lines: Floats, columns: Floats, masks: Ints, owners: Ints
) -> Elevations:
    starts = strip_starts(lines)
    hit, hits, moments, extent = file_hits(lines, starts, columns, masks, owners)
    endings, relief = _file_crossings(
        lines, starts, samples.points, samples.starts, samples.sensors, floor, samples.planar
    )
    recessed, through, passes = _outweighing(endings)
    return Elevations(starts, hit, through, recessed, hits, passes * 1.0, relief, moments, extent)


@compiled("f8[:,:] i8[:] f8[:,:] i8[:] i4[:]")
def file_hits(
    lines: Floats, starts: Ints, columns: Floats, masks: Ints, owners: Ints
) -> tuple[Ints, Floats, Floats, Floats]:
    hit, hits = np.zeros(starts[-1], np.int64), np.zeros(starts[-1])
    moments, extent = np.zeros((starts[-1], 6)), np.full((starts[-1], 2), np.inf)
    extent[:, 1] = -np.inf
    for index, column in enumerate(columns):
        owner = owners[index]
        if owner < 0:
            continue
        line = lines[owner]
        x, y = column[X] - line[X], column[Y] - line[Y]
        t, d = x * line[NORMAL_Y] - y * line[NORMAL_X], x * line[NORMAL_X] + y * line[NORMAL_Y]
        at = min(starts[owner] + max(int((t - line[FIRST]) / STRIP), 0), starts[owner + 1] - 1)
        hit[at] |= masks[index]
        hits[at] += column[COUNT]
        for field, value in enumerate((1.0, t, d, t * t, t * d, d * d)):
            moments[at, field] += column[WEIGHT] * value
        extent[at, 0], extent[at, 1] = min(extent[at, 0], t), max(extent[at, 1], t)
    return hit, hits, moments, extent


@compiled("f8[:,:] i8[:] f4[:,:] i8[:] f4[:,:] f8 b1")
def _file_crossings(
    lines: Floats,
    starts: Ints,
    points: Array,
    view_starts: Ints,
    sensors: Array,
    floor: float,
    planar: bool,
) -> tuple[Ints, Floats]:
    """For each strip and level, the rays that ended on the line, in a recess and beyond."""
    endings, relief = np.zeros((starts[-1], LEVELS, 3), np.int32), np.zeros((starts[-1], 2, 2))
    stride = 1 if planar else 2
    for view in range(len(sensors)):
        xs, ys, zs, box = _rays(
            points, view_starts[view], view_starts[view + 1], stride, sensors[view]
        )
        left, right, bottom, top = box
        reached, above = np.empty(len(xs) + 8, np.uintp), sensors[view, 2] - floor
        words = np.zeros(len(xs) // 8 + 1, np.uint64)
        is_reached = words.view(np.uint8)
        for index, line in enumerate(lines):
            u, v = np.float32(line[NORMAL_X]), np.float32(line[NORMAL_Y])
            x, y = line[X] - sensors[view, 0], line[Y] - sensors[view, 1]
            before, abreast = np.float32(-(x * u + y * v)), -(x * v - y * u)
            x0, x1 = x + line[FIRST] * v, x + line[LAST] * v
            y0, y1 = y - line[FIRST] * u, y - line[LAST] * u
            if before < 0.1 or max(x0, x1) < left or min(x0, x1) > right:
                continue
            if max(y0, y1) < bottom or min(y0, y1) > top:
                continue
            first, last = np.float32(line[FIRST] - abreast), np.float32(line[LAST] - abreast)
            # Few rays reach any one line. A loop with no branches, as vectors, tells which.
            nearest, count = before - np.float32(PROUD), np.int32(0)
            for k in range(len(xs)):
                inward, across = -(xs[k] * u + ys[k] * v), (xs[k] * v - ys[k] * u) * before
                hits = (inward >= nearest) & (first * inward <= across) & (across <= last * inward)
                is_reached[k], count = hits, np.int32(count + hits)
            listed = 0
            for word in range(len(words) if count else 0):
                if words[word]:
                    for k in range(8 * word, 8 * word + 8):
                        reached[np.uintp(listed)] = k
                        listed += is_reached[np.uintp(k)]
            start, end = starts[index], starts[index + 1]
            for number in range(count):
                ray = reached[number]
                inward, sideways = -(xs[ray] * u + ys[ray] * v), xs[ray] * v - ys[ray] * u
                behind, square = inward - before, inward * inward + sideways * sideways
                if behind < RECESS[1] and first <= sideways < last:
                    height = above + zs[ray]
                    if planar or LEAF[0] < height < LEAF[1] or LINTEL[0] < height < LINTEL[1]:
                        at = np.uintp(min(start + int((sideways - first) * (1 / STRIP)), end - 1))
                        weight = sample_weight(square, planar)
                        band = np.uintp(height > LEAF[1] and not planar)
                        relief[at, band, 0] += weight
                        relief[at, band, 1] += weight * behind
                share = before / inward
                level = level_of(above + share * zs[ray], planar)
                if level >= 0 and inward * inward >= MIN_CROSSING**2 * square:
                    strip = start + int((share * sideways - first) * (1 / STRIP))
                    ending = np.uintp(int(behind > RECESS[0]) + int(behind > RECESS[1]))
                    endings[np.uintp(min(strip, end - 1)), np.uintp(level), ending] += stride
    return endings, relief


@subroutine
def _rays(
    points: Array, first: int, end: int, stride: int, sensor: Array
) -> tuple[Array, Array, Array, tuple[float, float, float, float]]:
    """A view's returns from its sensor, axis by axis, and the box round them and the sensor."""
    rays = np.empty((3, end - first), np.float32)
    left = right = bottom = top = np.float32(0)
    count = 0
    for i in range(first, end, stride):
        x, y, z = points[i, 0] - sensor[0], points[i, 1] - sensor[1], points[i, 2] - sensor[2]
        if x == x:
            rays[0, count], rays[1, count], rays[2, count] = x, y, z
            left, right, bottom, top = min(left, x), max(right, x), min(bottom, y), max(top, y)
            count += 1
    box = float(left), float(right), float(bottom), float(top)
    return rays[0][:count], rays[1][:count], rays[2][:count], box


@compiled("i4[:,:,:]")
def _outweighing(endings: Ints) -> tuple[Ints, Ints, Ints]:
    """The levels at which more than strays ended in a recess, and beyond; and all rays beyond."""
    found = np.zeros((3, len(endings)), np.int64)
    for strip in range(len(endings)):
        for level in range(LEVELS):
            strays = STRAYS * endings[strip, level, 0]
            found[0, strip] |= (endings[strip, level, 1] > strays) << level
            found[1, strip] |= (endings[strip, level, 2] > strays) << level
            found[2, strip] += endings[strip, level, 2]
    return found[0], found[1], found[2]
