"""A coarse raster of a level, in which a whole storey is searched in a moment."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.raster import filled
from comnsense_ros.core.geometry.segments import points_along

CELL = 0.1  # m
MOST_CELLS = 30e6
_BORDER = 2  # cells


@dataclass(frozen=True, eq=False)
class FloorGrid:
    """Row 0 has the lowest y. Points beyond it fall on its border, which holds no floor."""

    corner: Floats
    cell: float
    shape: tuple[int, int]

    @classmethod
    def around(cls, polygons: Sequence[shapely.Polygon]) -> FloorGrid:
        bounds = shapely.total_bounds(polygons) if len(polygons) else np.zeros(4)
        low, high = bounds.reshape(2, 2)
        cell = max(CELL, math.sqrt(np.prod(high - low) / MOST_CELLS))
        corner = (np.floor(low / cell) - _BORDER) * cell
        columns, rows = np.ceil((high - corner) / cell).astype(int) + _BORDER
        return cls(corner, cell, (rows, columns))

    def cells(self, points: Floats) -> tuple[Ints, Ints]:
        """It gives the rows and columns of (..., 2) points."""
        index = ((points - self.corner) / self.cell).clip(0, np.subtract(self.shape[::-1], 1))
        return index[..., 1].astype(np.intp), index[..., 0].astype(np.intp)

    def centres(self, rows: Ints, columns: Ints) -> Floats:
        return self.corner + (np.stack([columns, rows], axis=-1) + 0.5) * self.cell

    def fill(self, polygons: Sequence[shapely.Polygon]) -> Bools:
        return filled(polygons, self.corner, self.cell, self.shape)

    def stroke(self, ends: Floats) -> Bools:
        drawn = np.zeros(self.shape, bool)
        drawn[self.cells(points_along(ends, self.cell / 2)[0])] = True
        return drawn

    def grown(self, mask: Bools, distance: float) -> Bools:
        """It marks the cells whose centres lie within `distance` of a marked one's."""
        reach = distance / self.cell
        wide, width, grown = mask.copy(), 0, np.zeros_like(mask)
        for rise in range(min(int(reach), len(mask) - 1), -1, -1):
            while math.hypot(width + 1, rise) <= reach:
                width += 1
                wide[:, width:] |= mask[:, :-width]
                wide[:, :-width] |= mask[:, width:]
            grown[rise:] |= wide[: -rise or None]
            grown[: -rise or None] |= wide[rise:]
        return grown
