"""Each line seen from the front: where rays ended on it, and where they went through."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled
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
    recessed, through = (endings[1:] > STRAYS * endings[0]) @ (1 << np.arange(LEVELS))
    passes = endings[2].sum(axis=1)
    return Elevations(starts, hit, through, recessed, hits, passes, relief, moments, extent)


@compiled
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


@compiled
def _file_crossings(
    lines: Floats,
    starts: Ints,
    points: NDArray[np.float32],
    view_starts: Ints,
    sensors: NDArray[np.float32],
    floor: float,
    planar: bool,
) -> tuple[Ints, Floats]:
    """For each strip and level, the rays that ended on the line, in a recess and beyond."""
    endings, relief = np.zeros((3, starts[-1], LEVELS), np.int32), np.zeros((starts[-1], 2, 2))
    stride = 1 if planar else 2
    for view, sensor in enumerate(sensors):
        rays = _rays(points[view_starts[view] : view_starts[view + 1] : stride], sensor)
        if len(rays) == 0:
            continue
        left, right = min(rays[:, 0].min(), 0), max(rays[:, 0].max(), 0)
        bottom, top = min(rays[:, 1].min(), 0), max(rays[:, 1].max(), 0)
        for index, line in enumerate(lines):
            u, v = line[NORMAL_X], line[NORMAL_Y]
            x, y = line[X] - sensor[0], line[Y] - sensor[1]
            before, abreast = -(x * u + y * v), -(x * v - y * u)
            x0, x1 = x + line[FIRST] * v, x + line[LAST] * v
            y0, y1 = y - line[FIRST] * u, y - line[LAST] * u
            if before < 0.1 or max(x0, x1) < left or min(x0, x1) > right:
                continue
            if max(y0, y1) < bottom or min(y0, y1) > top:
                continue
            first, last = line[FIRST] - abreast, line[LAST] - abreast
            for k in range(len(rays)):
                inward, sideways = (
                    -(rays[k, 0] * u + rays[k, 1] * v),
                    rays[k, 0] * v - rays[k, 1] * u,
                )
                behind = inward - before
                if behind < -PROUD or not first * inward <= sideways * before <= last * inward:
                    continue
                if behind < RECESS[1] and first <= sideways < last:
                    height = sensor[2] + rays[k, 2] - floor
                    if planar or LEAF[0] < height < LEAF[1] or LINTEL[0] < height < LINTEL[1]:
                        at = starts[index] + int((sideways - first) / STRIP)
                        weight = sample_weight(inward * inward + sideways * sideways, planar)
                        band = int(height > LEAF[1] and not planar)
                        relief[at, band, 0] += weight
                        relief[at, band, 1] += weight * behind
                share = before / inward
                level = level_of(sensor[2] + share * rays[k, 2] - floor, planar)
                if level < 0 or inward < MIN_CROSSING * math.hypot(inward, sideways):
                    continue
                at = starts[index] + int((share * sideways - first) / STRIP)
                at = min(at, starts[index + 1] - 1)
                endings[int(behind > RECESS[0]) + int(behind > RECESS[1]), at, level] += stride
    return endings, relief


@compiled
def _rays(points: NDArray[np.float32], sensor: NDArray[np.float32]) -> NDArray[np.float32]:
    rays = np.empty((len(points), 3), np.float32)
    count = 0
    for i in range(len(points)):
        if points[i, 0] == points[i, 0]:
            for axis in range(3):
                rays[count, axis] = points[i, axis] - sensor[axis]
            count += 1
    return rays[:count]
