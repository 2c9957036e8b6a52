"""A tile of a cloud seen from above, with a mask of the occupied heights in each cell."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
from scipy import ndimage

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.model.surfels import CloudTile
from comnsense_ros.device.extraction.columns import LEVEL, LEVELS
from comnsense_ros.device.extraction.strips import count_levels

CELL = 0.05  # m
GROUND = 0.15  # m to each side of the floor's height, within which a point is of the floor
COUNT, SUM_X, SUM_Y, COS, SIN = range(5)
"""A cell's sums. COS and SIN are of twice the normals' angle, so that their sign is no matter."""
_TOP_CELL = 10  # cells
_EYE_BAND = (0.5, 0.85)  # of a wall's height: over desks, and under lintels
_WALL = 2.3  # m


class Volume:
    """Rasters are indexed by row (y) and column (x)."""

    def __init__(self, tile: CloudTile) -> None:
        surfels = self.surfels = tile.surfels
        step = CELL * _TOP_CELL
        self.corner = (np.floor(surfels.centres[:, :2].min(axis=0) / step) - 3) * step
        size = np.ceil((surfels.centres[:, :2].max(axis=0) - self.corner) / step) + 3
        self.shape = (int(size[1]) * _TOP_CELL, int(size[0]) * _TOP_CELL)
        self.standing = np.zeros(self.shape, np.int64)
        """Each cell's mask of the levels that hold a surface which is not horizontal."""
        self.sums = np.zeros((*self.shape, 5))
        sides = surfels[~surfels.is_level]
        normals = sides.normals.astype(np.float64) * sides.is_upright[:, None]
        _press(sides.centres, normals, sides.reaches, self.corner, self.standing, self.sums)
        self.struck = self._levels_of(sides.centres)
        """As `standing`, from the points alone, which leaves every hole as large as it is."""
        self.filled = self.standing | self._levels_of(surfels.centres[surfels.is_level])
        """The levels of everything above the floor."""

    def _levels_of(self, points: Floats) -> Ints:
        points = points[(points[:, 2] > 0.2) & (points[:, 2] < LEVEL * LEVELS)]
        masks = np.zeros(self.shape, np.int64)
        np.bitwise_or.at(masks, self.cells(points), 1 << (points[:, 2] / LEVEL).astype(int))
        return masks

    def cells(self, places: Floats, scale: int = 1) -> tuple[Ints, Ints]:
        """The rows and columns of (..., 2) places, in a raster of cells `scale` times as wide."""
        cells = ((places[..., :2] - self.corner) / (CELL * scale)).astype(np.intp)
        rows, columns = self.shape[0] // scale, self.shape[1] // scale
        return cells[..., 1].clip(0, rows - 1), cells[..., 0].clip(0, columns - 1)

    def marked(self, places: Floats, scale: int) -> Bools:
        raster = np.zeros(np.floor_divide(self.shape, scale), bool)
        raster[self.cells(places, scale)] = True
        return raster

    def highest(self, scale: int) -> Floats:
        """The height of the highest point in each cell; minus infinity where there is none."""
        heights = np.full(np.floor_divide(self.shape, scale), -np.inf)
        np.maximum.at(heights, self.cells(self.surfels.centres, scale), self.surfels.centres[:, 2])
        return heights

    @cached_property
    def _tops(self) -> Floats:
        return np.asarray(ndimage.percentile_filter(self.highest(_TOP_CELL).clip(0), 92, size=9))

    def top_at(self, places: Floats) -> Floats:
        """The highest point round each place, which is the ceiling if the scanner saw that."""
        return self._tops[self.cells(places, _TOP_CELL)]

    @cached_property
    def walled(self) -> Floats:
        """For cells twice as wide: the share of the heights about eye level that is filled."""
        rows, columns = self.shape
        blocks = self.standing.reshape(rows // 2, 2, columns // 2, 2)
        masks = np.bitwise_or.reduce(blocks, axis=(1, 3))
        tops = self._tops.clip(0.8, _WALL).repeat(_TOP_CELL // 2, 0).repeat(_TOP_CELL // 2, 1)
        bands = band_of(_EYE_BAND[0] * tops, _EYE_BAND[1] * tops)
        return count_levels(masks & bands) / count_levels(bands)


def band_of(low: Floats | float, high: Floats | float) -> Ints:
    """The mask of the levels between two heights."""
    first, last = (
        np.rint(np.divide(z, LEVEL)).clip(0, LEVELS).astype(np.int64) for z in (low, high)
    )
    return np.asarray((1 << np.maximum(last, first)) - (1 << first))


@compiled("f8[:,:] f8[:,:] f4[:] f8[:] &i8[:,:] &f8[:,:,:]")
def _press(
    centres: Floats, normals: Floats, reaches: Floats, corner: Floats, masks: Ints, sums: Floats
) -> None:
    """Rasterise surfels. An upright one fills its width and height, to close a sparse wall."""
    for index, centre in enumerate(centres):
        if not GROUND < centre[2] < LEVEL * LEVELS:
            continue
        u, v = normals[index, 0], normals[index, 1]
        flat = u != 0 or v != 0
        reach = reaches[index] if flat else 0.0
        low = max(int((centre[2] - reach) / LEVEL + 0.3 * flat), 1)
        high = min(int((centre[2] + reach) / LEVEL - 0.3 * flat), LEVELS - 1)
        mask = (2 << max(high, low)) - (1 << low)
        steps = math.floor(reach / CELL)
        for step in range(-steps, steps + 1):
            x, y = centre[0] + step * CELL * v, centre[1] - step * CELL * u
            row, column = int((y - corner[1]) / CELL), int((x - corner[0]) / CELL)
            masks[row, column] |= mask
            for field, value in enumerate((1.0, x, y, u * u - v * v, 2 * u * v)):
                sums[row, column, field] += value / (2 * steps + 1)
