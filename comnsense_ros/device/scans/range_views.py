"""Every kind of reading as one kind of image, in which neighbours in space are neighbours."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.model.frames import Cloud, DepthImage, LaserSweep, Reading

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
    kept = np.empty((len(points), 5), np.float32)
    count, ahead_x, ahead_y = 0, 0.0, 0.0
    for point in points:
        for axis in range(3):
            kept[count, axis] = (
                pose[axis, 0] * point[0] + pose[axis, 1] * point[1] + pose[axis, 2] * point[2]
            )
        reach = math.hypot(kept[count, 0], kept[count, 1])
        if 0.05 < reach < 1e3 and abs(kept[count, 2]) < 1e3:
            ahead_x += kept[count, 0] / reach
            ahead_y += kept[count, 1] / reach
            kept[count, 4] = math.atan(kept[count, 2] / reach) + math.pi / 2
            count += 1
    if count == 0:
        return np.zeros((1, 1, 3), np.float32), np.zeros((1, 1), np.uint16), 1.0
    kept = kept[:count]
    covered = np.zeros((int(math.pi / _COVERAGE_CELL) + 2, int(math.tau / _COVERAGE_CELL) + 2))
    ahead = math.atan2(ahead_y, ahead_x)
    for row in kept:
        row[3] = (math.atan2(row[1], row[0]) - ahead + math.pi) % math.tau
        covered[int(row[4] / _COVERAGE_CELL), int(row[3] / _COVERAGE_CELL)] = 1
    pixel = max(FINEST_CLOUD_PIXEL, _COVERAGE_CELL * math.sqrt(covered.sum() / count))
    left, bottom = kept[:, 3].min(), kept[:, 4].min()
    height, width = (
        int((kept[:, 4].max() - bottom) / pixel),
        int((kept[:, 3].max() - left) / pixel),
    )
    rays = np.zeros((height + 1, width + 1, 3), np.float32)
    filled = np.zeros((height + 1, width + 1), np.uint16)
    for row in kept:
        i, j = int((row[4] - bottom) / pixel), int((row[3] - left) / pixel)
        rays[i, j] = row[:3]
        filled[i, j] = 1
    return rays, filled, pixel
