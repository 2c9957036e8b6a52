"""A cloud as its sensor saw it: points sorted into cells of azimuth and elevation."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, Ints

FINEST_CELL = math.radians(0.5)
BEAMS_ACROSS_CELL = 2.0
STEEPEST = math.radians(75)
"""Nearer the poles, cells are too narrow to be hit."""
NEAREST, FARTHEST = 0.05, 1000.0
SAME_SURFACE = 0.02
"""Points this share behind a cell's nearest still count towards its position."""
FEWEST_POINTS = 16


@dataclass(frozen=True, eq=False)
class RangeImage:
    """Arrays over cells are flat, row after row."""

    height: int
    width: int
    cells: Floats
    """Each of the (cells, 3) is its nearest surface, or NaN where there is none."""
    lost: Bools
    """A lost cell lies within the field of view, in a gap that returned nothing."""
    rays: Floats
    """These are (cells, 3) unit vectors through the middles."""
    points: Floats
    """They are (n, 3), cell after cell."""
    starts: Ints
    """These (cells + 1,) indices say where each cell's points begin."""
    steps: tuple[float, float]
    """These are a cell's angular height and width."""
    up: int
    """This is the coordinate axis that elevation is measured towards."""
    resolution: float
    """This is the sensor's typical angle between neighbouring beams."""


def project(cloud: Floats, cell: float | None = None) -> RangeImage | None:
    """It takes (n, 3) or (height, width, 3) points, and returns None if they are too few."""
    points = np.asarray(cloud, dtype=np.float32).reshape(-1, 3)
    with np.errstate(over="ignore", invalid="ignore"):
        ranges = np.sqrt(np.einsum("ij,ij->i", points, points))
    returned = (ranges > NEAREST) & (ranges < FARTHEST)
    points, ranges = points.compress(returned, axis=0), ranges[returned]
    if len(points) < FEWEST_POINTS:
        return None

    basis, up = _view_axes(points, ranges)
    ahead, aside, above = (basis @ points.T / ranges).astype(np.float32)
    azimuth, elevation = np.arctan2(aside, ahead), np.arcsin(above.clip(-1, 1))
    level = np.abs(elevation) < STEEPEST
    if not level.all():
        points, ranges, azimuth, elevation = (
            v[level] for v in (points, ranges, azimuth, elevation)
        )
        if len(points) < FEWEST_POINTS:
            return None

    resolution = _pixel_pitch(cloud) or _beam_pitch(azimuth, elevation)
    across = cell or max(FINEST_CELL, BEAMS_ACROSS_CELL * resolution)
    down = _row_height(elevation, across)
    rows, elevations = _bins(elevation, down)
    columns, azimuths = _bins(azimuth, across)
    height, width = len(elevations), len(azimuths)
    ordered, starts, cells = _sort(points, ranges, rows * width + columns, height * width)

    flat = np.cos(elevations)[:, None]
    rays = np.broadcast_arrays(
        flat * np.cos(azimuths), flat * np.sin(azimuths), np.sin(elevations)[:, None]
    )
    return RangeImage(
        height=height,
        width=width,
        cells=cells,
        lost=_gaps((np.diff(starts) > 0).reshape(height, width)).ravel(),
        rays=np.stack(rays, axis=-1).reshape(-1, 3) @ basis,
        points=ordered,
        starts=starts,
        steps=(down, across),
        up=up,
        resolution=resolution,
    )


def _view_axes(points: Floats, ranges: Floats) -> tuple[Floats, int]:
    """The rows are ahead, aside and up. Up is y in an optical frame, z in a robot's or lidar's."""
    stride = len(points) // 4096 + 1
    mean = (points[::stride] / ranges[::stride, None]).mean(axis=0, dtype=np.float64)
    up = 1 if abs(mean[2]) > 0.7 else 2
    vertical = np.eye(3)[up]
    ahead = np.eye(3)[np.argmax(np.abs(mean) - 2 * vertical)]
    ahead *= 1 if ahead @ mean >= 0 else -1
    return np.array([ahead, np.cross(vertical, ahead), vertical], dtype=np.float32), up


def _pixel_pitch(cloud: Floats) -> float | None:
    """It is measured between an organised cloud's adjacent pixels, however many are empty."""
    if cloud.ndim != 3 or min(cloud.shape[:2]) < 2:
        return None
    stride = max(1, round(math.sqrt(cloud.shape[0] * cloud.shape[1] / 1000)))
    here = cloud[:-1:stride, :-1:stride]
    area = 1.0
    for beside in (cloud[1::stride, :-1:stride], cloud[:-1:stride, 1::stride]):
        with np.errstate(all="ignore"):
            sines = np.linalg.norm(np.cross(here, beside), axis=-1)
            angles = np.arctan2(sines, (here * beside).sum(axis=-1))
        angles = angles[angles > 0]
        if len(angles) < 5:
            return None
        area *= float(np.median(angles))
    return math.sqrt(area)


def _beam_pitch(azimuth: Floats, elevation: Floats) -> float:
    """It follows the density of directions at the typical point, which a thinned part leaves."""
    level = np.sin(elevation)  # With the azimuth, an equal-area map.
    pitch = math.sqrt(float(np.ptp(azimuth) * np.ptp(level)) / len(azimuth))
    for _ in range(2):
        side = max(16 * pitch, FINEST_CELL)
        side = min(side, max(float(np.ptp(level)) / 2, FINEST_CELL))
        (rows, _), (columns, middles) = _bins(level, side), _bins(azimuth, side)
        counts = np.sort(np.bincount(rows * len(middles) + columns))
        # The share of points in cells up to each: cut cells come first, odd full ones last.
        below = np.cumsum(counts) / len(azimuth)
        first, last = np.searchsorted(below, (0.4, 0.8))
        pitch = side / math.sqrt(counts[first : last + 1].mean())
    return pitch


def _row_height(elevation: Floats, least: float) -> float:
    """Rows are tall enough that none falls between a spinning lidar's rings."""
    height = least
    while (np.bincount(_bins(elevation, height)[0]) == 0).mean() > 0.02 and height < 8 * least:
        height *= 1.1
    return height


def _bins(angles: Floats, step: float) -> tuple[Ints, Floats]:
    """It returns each angle's bin, and the bins' middles."""
    index = np.floor(angles / np.float32(step)).astype(np.int64)
    first = index.min()
    return index - first, (np.arange(first, index.max() + 1) + 0.5) * step


def _gaps(seen: Bools) -> Bools:
    """It finds empty blocks of two by two cells or more, with returns on two opposite sides."""
    between = np.zeros_like(seen)
    for axis in (0, 1):
        before = np.logical_or.accumulate(seen, axis)
        between |= before & np.flip(np.logical_or.accumulate(np.flip(seen, axis), axis), axis)
    blocks = np.zeros((seen.shape[0] + 1, seen.shape[1] + 1), dtype=bool)
    blocks[1:-1, 1:-1] = ~(seen[1:, 1:] | seen[1:, :-1] | seen[:-1, 1:] | seen[:-1, :-1])
    return between & (blocks[1:, 1:] | blocks[1:, :-1] | blocks[:-1, 1:] | blocks[:-1, :-1])


@compiled("f4[:,:] f4[:] i8[:] i8")
def _sort(points: Floats, ranges: Floats, cell_of: Ints, count: int) -> tuple[Floats, Ints, Floats]:
    starts = np.zeros(count + 1, dtype=np.int64)
    nearest = np.zeros(count)
    for index in range(len(points)):
        cell = cell_of[index]
        starts[cell + 1] += 1
        if starts[cell + 1] == 1 or ranges[index] < nearest[cell]:
            nearest[cell] = ranges[index]
    for cell in range(count):
        starts[cell + 1] += starts[cell]

    ordered = np.zeros((len(points), 3))
    cells = np.zeros((count, 3))
    placed = np.zeros(count + 1, dtype=np.int64)
    in_front = np.zeros(count)
    for index in range(len(points)):
        cell = cell_of[index]
        weight = 1.0 if ranges[index] <= nearest[cell] * (1 + SAME_SURFACE) else 0.0
        for axis in range(3):
            ordered[starts[cell] + placed[cell], axis] = points[index, axis]
            cells[cell, axis] += weight * points[index, axis]
        placed[cell] += 1
        in_front[cell] += weight
    for cell in range(count):
        for axis in range(3):
            cells[cell, axis] /= in_front[cell]
    return ordered, starts, cells
