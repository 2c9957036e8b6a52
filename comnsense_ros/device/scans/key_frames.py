"""The form in which a scan keeps a frame."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.model.frames import Cloud, DepthImage, Frame, LaserSweep, Reading

MAX_PIXELS = 320 * 240
MAX_CLOUD_POINTS = 40_000
FLAT = 0.005  # m of height in a cloud that a 2D laser made
_LONG_QUEUE = 16 * 2**20  # bytes
SPREAD = np.arange(MAX_CLOUD_POINTS) * ((math.sqrt(5) - 1) / 2) % 1
"""A low-discrepancy sequence. A fixed stride could alias with an image's width or lidar rings."""


class KeyFrameKeeper:
    """Bounds a frame's size, so that a scan's memory is the same for every sensor."""

    def __init__(self) -> None:
        self._rays: dict[str, tuple[NDArray[np.float32], NDArray[np.float32]]] = {}

    def keep(self, frame: Frame) -> Frame:
        reading = frame.reading
        if isinstance(reading, DepthImage) and reading.depth.size > MAX_PIXELS:
            return replace(frame, reading=self._thinned_image(reading))
        if isinstance(reading, Cloud):
            cloud = _thinned_cloud(reading)
            sweep = _as_sweep(cloud) if abs(frame.pose[2, 2]) > 0.9 else None
            return replace(frame, reading=sweep or cloud)
        return frame

    def for_waiting(self, reading: Reading, bytes_before: int) -> Reading:
        """Thin an image at once if it joins a long queue, as its key frame would be."""
        is_long = bytes_before > _LONG_QUEUE
        if is_long and isinstance(reading, DepthImage) and reading.depth.size > MAX_PIXELS:
            return self._thinned_image(reading)
        return reading

    def _thinned_image(self, image: DepthImage) -> DepthImage:
        step = math.ceil(math.sqrt(image.depth.size / MAX_PIXELS))
        source, rays = self._rays.get(image.frame_id, (None, image.rays))
        if source is not image.rays:
            rays = image.rays[::step, ::step].copy()
            self._rays[image.frame_id] = image.rays, rays
        return replace(image, depth=image.depth[::step, ::step].copy(), rays=rays)


def _thinned_cloud(cloud: Cloud) -> Cloud:
    if len(cloud.points) <= MAX_CLOUD_POINTS:
        return cloud
    kept = (SPREAD * len(cloud.points)).astype(np.intp)
    return replace(cloud, points=cloud.points.take(kept, axis=0), times=None)


def _as_sweep(cloud: Cloud) -> LaserSweep | None:
    """A flat cloud as a sweep. Scan mergers and laser_geometry publish 2D lasers so."""
    heights = cloud.points[:: len(cloud.points) // 50 | 1, 2]
    heights = heights[np.isfinite(heights) & (heights != 0)]
    # A few points show that most clouds are not flat.
    if len(heights) and np.ptp(heights) > 100 * FLAT:
        return None
    x, y, z = cloud.points.T
    returned = np.isfinite(z) & ((x != 0) | (y != 0))
    if np.count_nonzero(returned) < 20 or np.ptp(z[returned]) > FLAT:
        return None
    points = cloud.points[returned]
    order = np.argsort(np.arctan2(points[:, 1], points[:, 0]), kind="stable")
    return LaserSweep(cloud.stamp, cloud.frame_id, points[order])
