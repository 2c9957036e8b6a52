"""The pixels of a scan that get looked at."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.frames import Frame, LaserSweep
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.extraction.normals import (
    Lattice,
    back_project,
    image_normals,
    sweep_normals,
)
from comnsense_ros.device.scans.range_views import View, view_of

FARTHEST_RAY = 30.0  # m


class Samples:
    """Points relative to the scan's origin, view after view."""

    def __init__(self, frames: Sequence[Frame], to_scan: Floats, settings: DeviceSettings) -> None:
        self.planar = isinstance(frames[0].reading, LaserSweep)
        poses = (to_scan[:3] @ np.array([frame.pose for frame in frames])).astype(np.float32)
        views = [view_of(frame.reading, pose) for frame, pose in zip(frames, poses, strict=True)]
        lattices = [
            _lattice(one, turn, settings.samples_per_frame) for turn, one in enumerate(views)
        ]
        self.starts = np.cumsum([0, *map(_size, views, lattices)])
        self.sensors = np.ascontiguousarray(poses[:, :, 3])
        self.points = self.ray_ends = np.empty((self.starts[-1], 3), np.float32)
        """NaN where there was no return. One too far for a face still ends a laser's ray."""
        self.normals = np.zeros_like(self.points)
        """Towards the sensor; zeros where unknown or not flat."""
        self._blanks = np.empty_like(self.points)
        if not all(view.dense for view in views):
            self.ray_ends = np.empty_like(self.points)
        blank_starts, bounds = [0], pairwise(self.starts.tolist())
        for view, lattice, (first, end) in zip(views, lattices, bounds, strict=True):
            image = view.depth, view.scale, view.rays, view.pose, lattice
            points, blanks = self.points[first:end], self._blanks[blank_starts[-1] :]
            count = back_project(*image, settings.max_range, points, blanks)
            blank_starts.append(blank_starts[-1] + count * view.dense)
            if self.ray_ends is not self.points:
                reach = settings.max_range if view.dense else FARTHEST_RAY
                back_project(*image, reach, self.ray_ends[first:end], blanks)
            if self.planar:
                sweep_normals(points, view.pose[:, 3].copy(), self.normals[first:end])
            else:
                image_normals(*image, view.pixel_angle, view.dense, points, self.normals[first:end])
        self._blank_starts = blank_starts
        self.examined = len(self.points) - int(np.count_nonzero(np.isnan(self.points[:, 0])))

    def blank_rays(self) -> list[NDArray[np.float32]]:
        """For each view, the directions of a camera's samples that gave no return."""
        return [self._blanks[first:end] for first, end in pairwise(self._blank_starts)]

    def facing(self, up: float, cosine: float) -> NDArray[np.float32]:
        """Give the points whose normals point up (1) or down (-1)."""
        rises = self.normals[:, 2]
        return self.points.compress(rises > cosine if up > 0 else rises < -cosine, axis=0)


def _size(view: View, lattice: Lattice) -> int:
    (height, width), (row, column, down, across) = view.depth.shape, lattice
    return len(range(row, height, down)) * len(range(column, width, across))


def _lattice(view: View, turn: int, wanted: int) -> Lattice:
    """Shift the lattice from view to view, so that a sensor at rest still fills in."""
    # A step is a whole number of pixels. Rounding one up and one down comes nearer to `wanted`.
    side = max(1, math.sqrt(view.depth.size / wanted)) if view.dense else 1
    down, across = int(side + 0.75), int(side + 0.25)
    return turn // across % down, turn % across, down, across
