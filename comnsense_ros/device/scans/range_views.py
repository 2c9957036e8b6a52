"""Every kind of reading as one kind of image, in which neighbours in space are neighbours."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry.vectors import dot, row
from comnsense_ros.core.model.frames import Cloud, DepthImage, LaserSweep, Reading
from comnsense_ros.device.tracking.outlines import bearing_of

FINEST_CLOUD_PIXEL = math.radians(1.3)
_COVERAGE_CELL = math.radians(6.0)
_MAX_BEAMS = 720


class View(NamedTuple):
    """A pixel's point, from the scan's origin, is `pose` applied to `depth * scale * ray`."""

    depth: NDArray[np.uint16] | NDArray[np.float32]
    scale: float
    rays: NDArray[np.float32]
    """(height, width, 3)."""
    pose: NDArray[np.float32]
    """(3, 4)."""
    pixel_angle: float
    dense: bool
    """Nearly every pixel has a return, so a few neighbours give a normal."""
    planar: bool = False


def view_of(reading: Reading, pose: NDArray[np.float32]) -> View:
    if isinstance(reading, DepthImage):
        rays, pixel_angle = _camera(_Identity(reading.rays))
        return View(reading.depth, reading.scale, rays, pose, pixel_angle, dense=True)
    if isinstance(reading, LaserSweep):
        beams = reading.points[None, :: math.ceil(max(len(reading.points), 1) / _MAX_BEAMS)].copy()
        depth = np.ones(beams.shape[:2], np.uint16)
        return View(depth, 1.0, beams, pose, 0.0, dense=False, planar=True)
    return _cloud_view(reading, pose)


@dataclass(frozen=True, eq=False)
class _Identity:
    """Lets an array key a cache."""

    array: NDArray[np.float32]

    def __hash__(self) -> int:
        return id(self.array)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.array is self.array


@lru_cache(maxsize=8)
def _camera(rays: _Identity) -> tuple[NDArray[np.float32], float]:
    flat = rays.array
    row = flat[len(flat) // 2]
    pixel_angle = float(np.nanmedian(np.hypot(*np.diff(row, axis=0).T))) if len(row) > 1 else 1.0
    return np.dstack([flat, np.ones(flat.shape[:2], np.float32)]), pixel_angle


def _cloud_view(cloud: Cloud, pose: NDArray[np.float32]) -> View:
    rays, filled, pixel_angle = _project(cloud.points, pose)
    upright = np.eye(3, 4, dtype=np.float32)
    upright[:, 3] = pose[:, 3]
    return View(filled, 1.0, rays, upright, pixel_angle, dense=False)


@compiled("f4[:,:] f4[:,:]")
def _project(
    points: NDArray[np.float32], pose: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.uint16], float]:
    """Bin by bearing and elevation, with pixels as fine as the cloud's density allows."""
    kept, count, ahead_x, ahead_y = np.empty((3, len(points) + 1), np.float32), 0, 0.0, 0.0
    xs, ys, zs = kept[0], kept[1], kept[2]
    for index in range(len(points)):
        point, at = row(points, index), np.uintp(count)
        x, y, z = dot(row(pose, 0), point), dot(row(pose, 1), point), dot(row(pose, 2), point)
        reach = math.sqrt(x * x + y * y)
        if 0.05 < reach < 1e3 and abs(z) < 1e3:
            xs[at], ys[at], zs[at], count = x, y, z, count + 1
            ahead_x, ahead_y = ahead_x + x / reach, ahead_y + y / reach
    if count == 0:
        return np.zeros((1, 1, 3), np.float32), np.zeros((1, 1), np.uint16), 1.0
    behind, bearings, rises = bearing_of(ahead_x, ahead_y) - 0.5, np.empty(count), np.empty(count)
    for k in range(count):
        turns = bearing_of(xs[k], ys[k]) - behind
        bearings[k] = math.tau * (turns - np.floor(turns))
        rises[k] = math.tau * (bearing_of(np.sqrt(xs[k] ** 2 + ys[k] ** 2), zs[k]) - 0.25)
    covered = np.zeros((int(math.pi / _COVERAGE_CELL) + 2, int(math.tau / _COVERAGE_CELL) + 2))
    left, right, bottom, top = math.inf, 0.0, math.inf, 0.0
    for k in range(count):
        covered[int(rises[k] * (1 / _COVERAGE_CELL)), int(bearings[k] * (1 / _COVERAGE_CELL))] = 1
        left, right = min(left, bearings[k]), max(right, bearings[k])
        bottom, top = min(bottom, rises[k]), max(top, rises[k])
    pixel = max(FINEST_CLOUD_PIXEL, _COVERAGE_CELL * math.sqrt(covered.sum() / count))
    shape = int((top - bottom) / pixel) + 1, int((right - left) / pixel) + 1
    rays, filled = np.zeros((*shape, 3), np.float32), np.zeros(shape, np.uint16)
    for k in range(count):
        i, j = np.uintp((rises[k] - bottom) / pixel), np.uintp((bearings[k] - left) / pixel)
        rays[i, j, 0], rays[i, j, 1], rays[i, j, 2], filled[i, j] = xs[k], ys[k], zs[k], 1
    return rays, filled, pixel
