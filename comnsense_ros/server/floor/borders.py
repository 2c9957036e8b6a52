"""What lies between neighbouring regions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Ints
from comnsense_ros.server.floor.grid import spread
from comnsense_ros.server.floor.segments import directions_of, ends_of
from comnsense_ros.server.floor.sight import Sight
from comnsense_ros.server.floor.surfaces import Surface

WALL_REACH = 7  # cells from a region to the middle of the wall that it shares
FACE_REACH = 4  # cells from that middle to a face
MIN_FACE = 0.45  # m; shorter ones are legs and clutter
OPEN_CELLS = 3  # of free floor along a border, for one to pass


@dataclass
class Border:
    cells: float = 0.0
    walled: float = 0.0
    """Cells with a face along them."""
    passable: bool = False
    lintel: bool = False

    @property
    def walled_share(self) -> float:
        return self.walled / self.cells

    def joined(self, other: Border) -> Border:
        return Border(
            self.cells + other.cells,
            self.walled + other.walled,
            self.passable or other.passable,
            self.lintel or other.lintel,
        )


def measure_borders(labels: Ints, sight: Sight, surfaces: list[Surface]) -> list[dict[int, Border]]:
    """For each label, its border with each neighbour. Both share one object."""
    size = 2 * WALL_REACH + 1
    between = ndimage.minimum_filter(ndimage.maximum_filter(labels > 0, size), size)
    grown = spread(labels, between, WALL_REACH)
    count = int(labels.max()) + 1
    faces = ends_of(s for s in surfaces if s.length >= MIN_FACE or s.high > 0)
    walls = sight.grid.stroke(faces)
    pairs, walled, free = [], [], []
    for axis in (0, 1):
        first, second = np.moveaxis(grown, axis, 0)[:-1], np.moveaxis(grown, axis, 0)[1:]
        meet = (first != second) & (first > 0) & (second > 0)
        low, high = np.minimum(first[meet], second[meet]), np.maximum(first[meet], second[meet])
        pairs.append(low.astype(np.int64) * count + high)
        along = sight.grid.stroke(faces[np.abs(directions_of(faces)[:, axis]) > 0.5])
        walled.append(_near(along, axis, FACE_REACH)[meet])
        free.append(~_near(walls | ~sight.free, axis, 2)[meet])
    keys, which = np.unique(np.concatenate(pairs), return_inverse=True)
    sums = [np.bincount(which, w, len(keys)) for w in (None, *map(np.concatenate, (walled, free)))]
    borders: list[dict[int, Border]] = [{} for _ in range(count)]
    for key, cells, walled_cells, free_cells in zip(keys.tolist(), *sums, strict=True):
        a, b = divmod(key, count)
        borders[a][b] = borders[b][a] = Border(cells, walled_cells, free_cells >= OPEN_CELLS)
    return borders


def _near(mask: Bools, axis: int, reach: int) -> Bools:
    """For each step along the axis, whether the mask is within reach on either side."""
    return np.moveaxis(ndimage.maximum_filter1d(mask, 2 * reach, axis), axis, 0)[1:]
