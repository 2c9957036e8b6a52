"""What lies between neighbouring regions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Ints
from comnsense_ros.core.geometry.segments import directions_of, ends_of, lengths_of
from comnsense_ros.server.floor.grid import spread
from comnsense_ros.server.floor.sight import Sight
from comnsense_ros.server.floor.surfaces import Surface

WALL_REACH = 7  # cells from a region to the middle of the wall that it shares
THICK_WALL = 5  # cells of unseen floor that count as a wall by themselves
FACE_REACH = 3  # cells from that middle to a face
MIN_FACE = 0.45  # m; shorter ones are legs and clutter
OPEN_CELLS = 3  # of free floor along a border, for one to pass


@dataclass
class Border:
    cells: float = 0.0
    walled: float = 0.0
    """Cells with a face along them."""
    passable: bool = False
    walked: bool = False
    door: bool = False
    """A door that leaves no doubt."""

    @property
    def walled_share(self) -> float:
        return self.walled / self.cells

    def joined(self, other: Border) -> Border:
        return Border(
            self.cells + other.cells,
            self.walled + other.walled,
            self.passable or other.passable,
            self.walked or other.walked,
            self.door or other.door,
        )


def measure_borders(labels: Ints, sight: Sight, surfaces: list[Surface]) -> list[dict[int, Border]]:
    """For each label, its border with each neighbour. Both share one object."""
    size = 2 * WALL_REACH + 1
    between = ndimage.minimum_filter(ndimage.maximum_filter(labels > 0, size), size)
    grown = spread(labels, between, WALL_REACH)
    count = int(labels.max()) + 1
    faces = ends_of(s for s in surfaces if s.length >= MIN_FACE or s.high > 0)
    walls = sight.grid.stroke(faces)
    unseen = ndimage.minimum_filter(~sight.free, THICK_WALL)
    pairs, walled, free, walked = [], [], [], []
    for axis in (0, 1):
        first, second = np.moveaxis(grown, axis, 0)[:-1], np.moveaxis(grown, axis, 0)[1:]
        meet = (first != second) & (first > 0) & (second > 0)
        low, high = np.minimum(first[meet], second[meet]), np.maximum(first[meet], second[meet])
        pairs.append(low.astype(np.int64) * count + high)
        lean = np.where(lengths_of(faces) > 2 * MIN_FACE, 0.5, 0.95 if sight.planar else 0.5)
        along = sight.grid.stroke(faces[np.abs(directions_of(faces)[:, axis]) > lean])
        walled.append(_near(along | unseen, axis, FACE_REACH)[meet])
        walked.append(_near(sight.walked, axis, 1)[meet])
        free.append(~_near(walls | ~sight.free, axis, 2)[meet])
    keys, which = np.unique(np.concatenate(pairs), return_inverse=True)
    counted = (None, *map(np.concatenate, (walled, free, walked)))
    sums = [np.bincount(which, weights, len(keys)).tolist() for weights in counted]
    borders: list[dict[int, Border]] = [{} for _ in range(count)]
    for key, cells, walled_cells, free_cells, steps in zip(keys.tolist(), *sums, strict=True):
        a, b = divmod(key, count)
        passable = free_cells >= OPEN_CELLS or steps > 0
        borders[a][b] = borders[b][a] = Border(cells, walled_cells, passable, steps > 0)
    return borders


def _near(mask: Bools, axis: int, reach: int) -> Bools:
    """For each step along the axis, whether the mask is within reach on either side."""
    near: Bools = ndimage.maximum_filter1d(mask, 2 * reach, axis)
    return np.moveaxis(near, axis, 0)[1:]
