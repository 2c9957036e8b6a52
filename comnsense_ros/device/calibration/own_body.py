"""Returns from the robot or the walker: near, in the same direction, wherever the device goes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.geometry.surfaces import cell_keys
from comnsense_ros.core.model.frames import DepthImage, Reading
from comnsense_ros.device.calibration.samples import CalibrationSample

_REACH = 0.9
_MARGIN = 0.08
_AROUND, _ACROSS = 60, 30
"""Cells of direction, 6 degrees each way."""
_FEWEST_SAMPLES = 8
_USUALLY = 0.7
_SAME_SPOT = 0.15


def _direction_cells(points: Floats, is_camera: bool) -> Ints:
    """Each point's cell in a grid of directions, whose poles lie outside the sensor's view."""
    x, y, z = points.T[[2, 0, 1]] if is_camera else points.T
    around = ((np.arctan2(y, x) / np.pi + 1) * _AROUND / 2).astype(np.intp) % _AROUND
    across = ((np.arctan2(z, np.hypot(x, y)) / np.pi + 0.5) * (_ACROSS - 1e-3)).astype(np.intp)
    cells: Ints = across * _AROUND + around
    return cells


class OwnBody:
    def __init__(self, reaches: Floats, is_camera: bool) -> None:
        self._reaches = reaches
        """By direction cell: returns nearer than this are the device's own."""
        self._is_camera = is_camera
        self._rays: NDArray[np.float32] | None = None
        self._nearest = np.empty(0)

    @classmethod
    def find(cls, samples: Sequence[CalibrationSample]) -> OwnBody | None:
        """The mask of the carrier in one sensor's samples, if it sees any."""
        points = np.concatenate([each.points for each in samples])
        ranges = np.sqrt(np.einsum("ij,ij->i", points, points))
        near = ranges < _REACH
        views = np.repeat(np.arange(len(samples)), [len(each.points) for each in samples])
        often = max(_FEWEST_SAMPLES, _USUALLY * len(samples))
        if np.count_nonzero(np.bincount(views[near])) < often:
            return None
        is_camera = bool((points[:, 2] > 0).all())
        cells = _direction_cells(points, is_camera)
        seen, seen_near = np.zeros((2, len(samples), _AROUND * _ACROSS), bool)
        seen[views, cells] = True
        seen_near[views[near], cells[near]] = True
        suspect = seen_near.sum(axis=0) >= np.maximum(_USUALLY * seen.sum(axis=0), often / 2)
        own = near & suspect[cells]
        if not own.any():
            return None
        # A wall that the device follows, or the floor, is also seen from further away.
        spots = cell_keys(np.concatenate([each.in_world for each in samples]), _SAME_SPOT)
        fixed = np.isin(spots[own], spots[~near])
        suspect &= 2 * np.bincount(cells[own], fixed, suspect.size) < np.bincount(
            cells[own], minlength=suspect.size
        )
        own &= suspect[cells]
        if 2 * np.count_nonzero(fixed) > len(fixed) or not own.any():
            return None
        reaches = np.zeros(suspect.size)
        for cell in np.flatnonzero(suspect):
            reaches[cell] = np.percentile(ranges[own & (cells == cell)], 80) + _MARGIN
        grid = reaches.reshape(_ACROSS, _AROUND)
        for axis in (0, 1):
            grid = np.maximum.reduce([np.roll(grid, step, axis) for step in (-1, 0, 1)])
        return cls(grid.ravel(), is_camera)

    def remove_from(self, reading: Reading) -> Reading:
        if isinstance(reading, DepthImage):
            if reading.rays is not self._rays:
                self._rays, self._nearest = reading.rays, self._nearest_depths(reading)
            kept = reading.depth.copy()
            kept[kept <= self._nearest] = 0
            return replace(reading, depth=kept)
        with np.errstate(over="ignore", invalid="ignore"):
            ranges = np.sqrt(np.einsum("ij,ij->i", reading.points, reading.points))
        near = np.flatnonzero(ranges < _REACH + _MARGIN)
        limits = self._reaches[_direction_cells(reading.points[near], self._is_camera)]
        points = reading.points.copy()
        points[near[ranges[near] < limits]] = np.nan
        return replace(reading, points=points)

    def _nearest_depths(self, image: DepthImage) -> NDArray[np.float64]:
        rays = np.c_[np.nan_to_num(image.rays.reshape(-1, 2)), np.ones(image.depth.size)]
        depths = self._reaches[_direction_cells(rays, True)] / np.linalg.norm(rays, axis=1)
        nearest: NDArray[np.float64] = (depths / image.scale).astype(image.depth.dtype)
        return nearest.reshape(image.depth.shape)
