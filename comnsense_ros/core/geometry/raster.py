"""Polygons as the cells of a raster. Row 0 has the lowest y."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import contourpy
import numpy as np
import shapely
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.segments import points_along, ranks, ring_edges

_MOST_CELLS = 30e6

Window = tuple[slice, slice]
Raster = TypeVar("Raster", bound=NDArray[Any])


@dataclass(frozen=True, eq=False)
class Grid:
    corner: Floats
    """The outer corner of the first cell."""
    cell: float
    shape: tuple[int, int]

    @classmethod
    def around(cls, polygons: Sequence[shapely.Polygon], cell: float) -> Grid:
        """A grid with an empty border round the polygons. A vast one gets larger cells."""
        bounds = shapely.total_bounds(polygons) if len(polygons) else np.zeros(4)
        low, high = bounds.reshape(2, 2)
        cell = max(cell, math.sqrt(np.prod(high - low) / _MOST_CELLS))
        corner = (np.floor(low / cell) - 2) * cell
        columns, rows = np.ceil((high - corner) / cell).astype(int) + 2
        return cls(corner, cell, (rows, columns))

    def cells(self, points: Floats) -> tuple[Ints, Ints]:
        """The rows and columns of (..., 2) points. One outside the grid gets the nearest cell."""
        index = np.maximum((points - self.corner) / self.cell, 0).astype(np.intp)
        return (
            np.minimum(index[..., 1], self.shape[0] - 1),
            np.minimum(index[..., 0], self.shape[1] - 1),
        )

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

    def outline(self, mask: Bools, level: float = 0.5) -> list[shapely.Polygon]:
        """With a `level` under a half, cells that touch at a corner are joined."""
        contours = contourpy.contour_generator(
            z=np.pad(mask, 1).astype(np.float32), fill_type="OuterOffset"
        )
        polygons = []
        for points, offsets in zip(*contours.filled(level, 2.0), strict=True):
            placed = (np.asarray(points) - 0.5) * self.cell + self.corner
            shell, *holes = np.split(placed, np.asarray(offsets)[1:-1])
            polygons.append(shapely.Polygon(shell, holes))
        return polygons


def dilated(raster: Raster) -> Raster:
    """The maximum over each cell and its eight neighbours."""
    wide = np.pad(raster, 1)
    wide = np.maximum(np.maximum(wide[:-2], wide[1:-1]), wide[2:])
    result: Raster = np.maximum(np.maximum(wide[:, :-2], wide[:, 1:-1]), wide[:, 2:])
    return result


def splat(grid: Grid, points: Floats, weights: Floats) -> Floats:
    """Share each point's weight bilinearly among the four cells round it, all in the grid."""
    at = (points - grid.corner) / grid.cell - 0.5
    low = np.floor(at)
    (u, v), (rows, columns) = (at - low).T, grid.shape
    first = (low[:, 1] * columns + low[:, 0]).astype(np.intp)
    cells = np.concatenate([first, first + 1, first + columns, first + columns + 1])
    shares = np.stack([(1 - u) * (1 - v), u * (1 - v), (1 - u) * v, u * v]) * weights
    return np.bincount(cells, shares.ravel(), rows * columns).reshape(grid.shape).astype(np.float32)


def rasterise(
    rings: Iterable[Floats], corner: Floats, cell: float, shape: tuple[int, int]
) -> tuple[Window, Bools]:
    """Find the cells whose centres lie inside anticlockwise rings and outside clockwise ones.

    The raster has `shape` and its first cell's outer corner is at `corner`. The mask covers only
    the window that the rings reach, so a small room costs little: `raster[window][mask] = 1`.
    """
    edges = np.concatenate([np.empty((0, 2, 2)), *map(ring_edges, rings)])
    if not len(edges):
        return np.s_[:0, :0], np.zeros((0, 0), bool)
    cells = (edges.reshape(-1, 2) - corner) / cell
    (left, low), (right, high) = np.clip(
        [np.floor(cells.min(axis=0)), np.ceil(cells.max(axis=0))], 0, shape[::-1]
    ).astype(np.intp)
    start, size = corner + np.array([left, low]) * cell, (high - low, right - left)
    inside = winding_sums(edges, np.ones(len(edges), np.int32), start, cell, size) > 0
    return np.s_[low:high, left:right], inside


def filled(
    polygons: Sequence[shapely.Polygon], corner: Floats, cell: float, shape: tuple[int, int]
) -> Bools:
    """It marks the cells of a whole raster whose centres lie in any of the polygons."""
    edges = polygon_edges(polygons)
    return winding_sums(edges, np.ones(len(edges), np.int32), corner, cell, shape) > 0


def polygon_edges(polygons: Sequence[shapely.Polygon]) -> Floats:
    """It gives the (n, 2, 2) edges of all their rings, each with its polygon to its left."""
    rings = shapely.get_rings(shapely.orient_polygons(np.array(polygons, dtype=object)))
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    edges: Floats = np.stack([corners[:-1], corners[1:]], axis=1)[ring[:-1] == ring[1:]]
    return edges


def winding_sums(
    edges: Floats, values: Ints, corner: Floats, cell: float, shape: tuple[int, int]
) -> Ints:
    """Give each cell the sum of the values of the anticlockwise rings around its centre."""
    (x0, x1), (y0, y1) = ((edges - corner) / cell - 0.5).T
    first, last = np.ceil(np.sort([y0, y1], axis=0)).clip(0, shape[0]).astype(np.intp)
    edge, rank = ranks(last - first)
    rows = first[edge] + rank
    # An edge and its reverse must cross each row at exactly the same place.
    low_x, low_y = np.where(y0 < y1, x0, x1)[edge], np.minimum(y0, y1)[edge]
    crossing = low_x + (rows - low_y) * ((x1 - x0)[edge] / (y1 - y0)[edge])
    columns = np.ceil(crossing).clip(0, shape[1]).astype(np.intp)
    steps = np.zeros((shape[0], shape[1] + 1), np.int32)
    np.add.at(steps, (rows, columns), np.where(y1 < y0, values, -values)[edge])
    return steps.cumsum(axis=1, out=steps)[:, :-1]
