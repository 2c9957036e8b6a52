"""The pixels of a scan that get looked at."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Bools, Ints
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.extraction.normals import (
    Lattice,
    back_project,
    image_normals,
    sweep_normals,
)
from comnsense_ros.device.scans.range_views import View

FARTHEST_RAY = 30.0  # m


class Samples:
    """Points relative to the scan's origin, view after view. `examine` gives them normals."""

    def __init__(
        self, views: Sequence[View], settings: DeviceSettings, spare: bool = False
    ) -> None:
        """The `spare` samples are the pixels half-way between the usual ones."""
        self.views, self.planar = views, views[0].planar
        self._lattices = [
            _lattice(view, turn, settings.samples_per_frame, spare)
            for turn, view in enumerate(views)
        ]
        self.starts = np.cumsum([0, *map(_size, views, self._lattices)])
        self.sensors = np.array([view.pose[:, 3] for view in views])
        self.points = self.ray_ends = np.empty((self.starts[-1], 3), np.float32)
        """NaN where there was no return. One too far for a face still ends a laser's ray."""
        self._blanks = np.empty_like(self.points)
        if not all(view.dense for view in views):
            self.ray_ends = np.empty_like(self.points)
        self._blank_starts = [0]
        for view, lattice, part in self._parts():
            image = view.depth, view.scale, view.rays, view.pose, lattice
            blanks = self._blanks[self._blank_starts[-1] :]
            count = back_project(*image, settings.max_range, self.points[part], blanks)
            self._blank_starts.append(self._blank_starts[-1] + count * view.dense)
            if self.ray_ends is not self.points:
                reach = settings.max_range if view.dense else FARTHEST_RAY
                back_project(*image, reach, self.ray_ends[part], blanks)
        self.examined = 0
        self.forget_normals()

    def forget_normals(self) -> None:
        self.normals = np.zeros(self.points.shape, np.float32)
        """Towards the sensor; zeros where unknown or not flat."""
        self._unexamined: Bools = ~np.isnan(self.points[:, 0])

    def _parts(self) -> Iterator[tuple[View, Lattice, slice]]:
        parts = starmap(slice, pairwise(self.starts.tolist()))
        return zip(self.views, self._lattices, parts, strict=True)

    def examine(self, chosen: Bools | Ints | slice) -> None:
        """Find the normals of the chosen samples, by principal components."""
        new = np.zeros_like(self._unexamined)
        new[chosen] = True
        new &= self._unexamined
        for view, lattice, part in self._parts():
            if self.planar:
                sweep_normals(self.points[part], view.pose[:, 3].copy(), self.normals[part])
            else:
                image = view.depth, view.scale, view.rays, view.pose, lattice
                image_normals(*image, view.pixel_angle, view.dense, new[part], self.normals[part])
        self._unexamined ^= new
        self.examined += int(np.count_nonzero(new))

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


def _lattice(view: View, turn: int, wanted: int, spare: bool) -> Lattice:
    """Shift the lattice from view to view, so that a sensor at rest still fills in."""
    # A step is a whole number of pixels. Rounding one up and one down comes nearer to `wanted`.
    side = max(1, math.sqrt(view.depth.size / wanted)) if view.dense else 1
    down, across = int(side + 0.75), int(side + 0.25)
    row, column = turn // across, turn
    if spare and down == 1:  # the usual samples take every pixel
        return len(view.depth), 0, 1, 1
    if spare:
        row, column = row + down // 2, column + across // 2
    return row % down, column % across, down, across
