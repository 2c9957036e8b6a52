"""The sampled pixels of a scan, as points."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Ints
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.extraction.normals import (
    Array,
    Pixels,
    back_project,
    image_normals,
    sweep_normals,
)
from comnsense_ros.device.scans.range_views import View

FARTHEST_RAY = 30.0  # m


class Samples:
    """Points relative to the scan's origin, view after view. `examine` gives them normals."""

    def __init__(
        self,
        views: Sequence[View],
        settings: DeviceSettings,
        stride: int = 1,
        pixels: Sequence[Pixels] = (),
    ) -> None:
        """Every `stride`th sample is examined at once. Without `pixels`, a lattice is sampled."""
        self.views, self.planar, self._settings = views, views[0].planar, settings
        pixels = pixels or [_lattice(view, turn, settings) for turn, view in enumerate(views)]
        firsts = [0, *accumulate(map(len, pixels))]
        self._parts = [*zip(views, pixels, firsts[:-1], strict=True)]
        self.starts = np.array(firsts)
        self.sensors = np.array([view.pose for view in views])[:, :, 3].copy()
        out = np.empty((3, firsts[-1], 3), np.float32)
        self.points: Array = out[0]
        self.ray_ends = self.points
        """NaN where there was no return. One too far for a face still ends a laser's ray."""
        self.normals = out[1]
        """Towards the sensor; zeros where unknown or not flat."""
        self.blanks = out[2]
        """The directions in which a camera got no return; a view's start at `blank_starts`."""
        self.blank_starts, self.examined, self._stride = [0], 0, stride
        self.forget_normals()
        self._is_examined[::stride] = True
        for view, own, first in self._parts:
            blank, every = self.blank_starts[-1], 0 if self.planar else stride
            end, count = back_project(*view[:6], own, settings.max_range, every, first, blank, out)
            self.blank_starts.append(end if view.dense else blank)
            self.examined += count
        if self.planar:
            sweep_normals(self.points, self.starts, self.sensors, self.normals)
            self.examined = int(np.count_nonzero(~np.isnan(self.points[:, 0])))
        if not all(view.dense for view in views):
            out = np.empty_like(out)
            self.ray_ends = out[0]
            for view, own, first in self._parts:
                reach = settings.max_range if view.dense else FARTHEST_RAY
                back_project(*view[:6], own, reach, 0, first, 0, out)

    def forget_normals(self) -> None:
        self.normals[:] = 0
        self._is_examined = np.zeros(len(self.points), bool)

    def _split(self, chosen: Ints) -> Iterator[tuple[View, Pixels, int, Ints]]:
        """Each view that has chosen samples, with its pixels, its first sample and those."""
        bounds = pairwise(chosen.searchsorted(self.starts).tolist())
        for (view, own, first), (low, high) in zip(self._parts, bounds, strict=True):
            if low < high:
                yield view, own, first, chosen[low:high]

    def examine(self, chosen: Ints) -> None:
        """Find the normals of the samples at these ascending indices, by principal components."""
        chosen = _claim(self.points, chosen, self._is_examined)
        self.examined += len(chosen)
        for view, own, first, part in self._split(chosen):
            image_normals(*view[:6], own, part, first, self.normals)

    def beside(self, chosen: Ints) -> Samples | None:
        """New samples with their normals, each half a step of the lattice from a chosen one."""
        views, pixels = [], []
        for view, own, first, part in self._split(chosen):
            down, across = _steps(view.depth.size, view.dense, self._settings.samples_per_frame)
            if down > 1:
                views.append(view)
                pixels.append(_moved(own, part, first, down // 2, across // 2))
        return Samples(views, self._settings, pixels=pixels) if views else None

    def facing(self, up: float, cosine: float) -> Array:
        """The points of the first pass whose normals point up (1) or down (-1)."""
        return _facing(self.points, self.normals, self._stride, up, cosine)


@compiled("f4[:,:] f4[:,:] i8 f8 f8")
def _facing(points: Array, normals: Array, stride: int, up: float, cosine: float) -> Array:
    found, count = np.empty((len(points) // stride + 2, 3), np.float32), 0
    for i in range(0, len(points), stride):
        for axis in range(3):
            found[np.uintp(count), axis] = points[np.uintp(i), axis]
        count += up * normals[np.uintp(i), 2] > cosine
    return found[:count]


@compiled("f4[:,:] i8[:] &b1[:]")
def _claim(points: Array, chosen: Ints, is_examined: Bools) -> Ints:
    """Mark and return the chosen samples that have a return and were not examined before."""
    new, count = np.empty(len(chosen) + 1, np.intp), 0
    for sample in chosen:
        at = np.uintp(sample)
        new[np.uintp(count)] = sample
        count += (not is_examined[at]) & (points[at, 0] == points[at, 0])
        is_examined[at] = True
    return new[:count]


@compiled("i4[:,:] i8[:] i8 i8 i8")
def _moved(pixels: Pixels, chosen: Ints, first: int, up: int, left: int) -> Pixels:
    """The absolute value keeps the first row and column inside the image."""
    moved = np.empty((len(chosen), 2), np.int32)
    for i, sample in enumerate(chosen):
        moved[i, 0] = abs(pixels[sample - first, 0] - up)
        moved[i, 1] = abs(pixels[sample - first, 1] - left)
    return moved


@lru_cache
def _steps(pixels: int, dense: bool, wanted: int) -> tuple[int, int]:
    """Between rows and between columns. Rounding one up and one down comes nearer to `wanted`."""
    side = max(1, math.sqrt(pixels / wanted)) if dense else 1
    return int(side + 0.75), int(side + 0.25)


def _lattice(view: View, turn: int, settings: DeviceSettings) -> Pixels:
    """The lattice shifts from view to view, so that a sensor at rest still fills in."""
    down, across = _steps(view.depth.size, view.dense, settings.samples_per_frame)
    return _grid(*view.depth.shape, turn // across % down, turn % across, down, across)


@lru_cache(maxsize=256)
def _grid(height: int, width: int, row: int, column: int, down: int, across: int) -> Pixels:
    rows, columns = np.arange(row, height, down), np.arange(column, width, across)
    pixels = np.empty((len(rows), len(columns), 2), np.int32)
    pixels[..., 0], pixels[..., 1] = rows[:, None], columns
    return pixels.reshape(-1, 2)
