"""The pixels of a scan that get looked at."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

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

    def __init__(self, frames: Sequence[Frame], origin: Floats, settings: DeviceSettings) -> None:
        self.planar = isinstance(frames[0].reading, LaserSweep)
        self._views = [view_of(frame, origin) for frame in frames]
        self._lattices = [
            _lattice(view, turn, settings.samples_per_frame)
            for turn, view in enumerate(self._views)
        ]
        self.shapes = np.array(
            [
                view.depth[row::step, column::step].shape
                for view, (row, column, step) in zip(self._views, self._lattices, strict=True)
            ]
        )
        """(views, 2): the rows and columns of each view's samples."""
        self.starts = np.concatenate([[0], np.cumsum(self.shapes.prod(axis=1))])
        self.sensors = np.array([view.pose[:, 3] for view in self._views])
        self.points = np.empty((self.starts[-1], 3), np.float32)
        """NaN where there was no return."""
        self.normals = np.zeros_like(self.points)
        """Towards the sensor; zeros where unknown or not flat."""
        for index, (view, lattice) in enumerate(zip(self._views, self._lattices, strict=True)):
            out = self.points[self._rows(index)].reshape(*self.shapes[index], 3)
            reach = settings.max_range if view.dense else FARTHEST_RAY
            back_project(view.depth, view.scale, view.rays, view.pose, lattice, reach, out)
        self.ray_ends = self.points
        """A laser's return that is too far for a face still shows the floor before it."""
        if not all(view.dense for view in self._views):
            rays = self.points - np.repeat(self.sensors, np.diff(self.starts), axis=0)
            is_far = np.einsum("ij,ij->i", rays, rays) >= settings.max_range**2
            self.points = np.where(is_far[:, None], np.float32(np.nan), self.points)
        self._find_normals()

    def blank_rays(self) -> Iterator[Floats]:
        """For each view, the directions of a camera's samples that gave no return."""
        for view, (row, column, step) in zip(self._views, self._lattices, strict=True):
            is_blank = ~(view.depth[row::step, column::step] > 0) & view.dense
            rays = view.rays[row::step, column::step][is_blank] @ view.pose[:, :3].T
            yield rays / np.sqrt(np.einsum("ij,ij->i", rays, rays))[:, None]

    def _rows(self, index: int) -> slice:
        return slice(self.starts[index], self.starts[index + 1])

    def _find_normals(self) -> None:
        wanted = ~np.isnan(self.points[:, 0])
        self.examined = int(np.count_nonzero(wanted))
        for index, (view, lattice) in enumerate(zip(self._views, self._lattices, strict=True)):
            rows, shape = self._rows(index), tuple(self.shapes[index])
            if self.planar:
                sweep_normals(
                    self.points[rows], self.sensors[index], wanted[rows], self.normals[rows]
                )
            else:
                image_normals(
                    view.depth, view.scale, view.rays, view.pose, lattice, view.pixel_angle,
                    view.dense, wanted[rows].reshape(shape), self.normals[rows].reshape(*shape, 3),
                )  # fmt: skip


def _lattice(view: View, turn: int, wanted: int) -> Lattice:
    """Shift the lattice from view to view, so that a sensor at rest still fills in."""
    step = max(1, round(math.sqrt(view.depth.size / wanted))) if view.dense else 1
    return turn // step % step, turn % step, step
