"""Polygons as the cells of a raster. Row 0 has the lowest y."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import contourpy
import numpy as np
import shapely
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, Ints, Point, Points
from comnsense_ros.core.geometry.proximity import squared_offset
from comnsense_ros.core.geometry.segments import edges_along, points_along, ring_edges

_MOST_CELLS = 30e6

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
        cells = _cells(points.reshape(-1, 2), tuple(self.corner), self.cell, self.shape)
        return cells[0].reshape(points.shape[:-1]), cells[1].reshape(points.shape[:-1])

    def sample(self, raster: Floats | Bools, points: Floats) -> Floats:
        """Interpolate a raster bilinearly at (..., 2) points. It is 0 outside the grid."""
        values = _interpolated(raster, points.reshape(-1, 2), tuple(self.corner), self.cell)
        return values.reshape(points.shape[:-1])

    def centres(self, rows: Ints, columns: Ints) -> Floats:
        return self.corner + (np.stack([columns, rows], axis=-1) + 0.5) * self.cell

    def fill(self, polygons: Sequence[shapely.Polygon]) -> Bools:
        """Mark the cells whose centres lie in any of the polygons."""
        edges = polygon_edges(polygons)
        return winding_sums(edges, np.ones(len(edges), np.int32), self) > 0

    def stroke(self, ends: Floats) -> Bools:
        drawn = np.zeros(self.shape, bool)
        drawn[self.cells(points_along(ends, self.cell / 2)[0])] = True
        return drawn

    def grown(self, mask: Bools, distance: float) -> Bools:
        """Mark the cells whose centres lie within `distance` of a marked one's."""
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

    def outline(
        self, mask: Bools, level: float = 0.5, tolerance: float = 0.0
    ) -> list[shapely.Polygon]:
        """The polygons round a mask. With a `level` under a half, cells join at their corners.

        Each ring is simplified by itself, so a `tolerance` may make a polygon invalid.
        """
        contours = contourpy.contour_generator(
            z=np.pad(mask, 1).astype(np.float32), fill_type="OuterOffset"
        )
        parts, offsets = cast(Any, contours.filled(level, 2.0))
        if not parts:
            return []
        points = (np.concatenate(parts) - 0.5) * self.cell + self.corner
        sizes = np.concatenate([np.diff(own) for own in offsets]).astype(np.intp)
        kept = _simplified(points @ (1, 1j), np.append(0, sizes.cumsum()), tolerance)
        rings = shapely.linearrings(points[kept], indices=np.arange(len(sizes)).repeat(sizes)[kept])
        owners = np.arange(len(parts)).repeat([len(own) - 1 for own in offsets])
        return list(np.asarray(shapely.polygons(np.asarray(rings), indices=owners)))


@compiled("c16[:] i8[:] f8")
def _simplified(points: Points, firsts: Ints, tolerance: float) -> Bools:
    """Douglas and Peucker's algorithm on closed rings, without GEOS's slow test of topology."""
    kept = np.zeros(len(points), np.bool_)
    for ring in range(len(firsts) - 1):
        stack = [(firsts[ring], firsts[ring + 1] - 1, 0)]
        while stack:
            low, high, depth = stack.pop()
            kept[low] = kept[high] = True
            farthest, most = low, tolerance**2 if depth > 1 else -1.0  # a ring keeps some area
            for k in range(low + 1, high):
                offset = squared_offset(points[high] - points[low], points[k] - points[low])
                if offset > most:
                    farthest, most = k, offset
            if farthest > low:
                stack.extend([(low, farthest, depth + 1), (farthest, high, depth + 1)])
    return kept


@compiled("f8[:,:] f8*2 f8 i8*2")
def _cells(points: Floats, corner: Point, cell: float, shape: tuple[int, int]) -> Ints:
    cells = np.empty((2, len(points)), np.intp)
    for k in range(len(points)):
        for axis in range(2):
            at = (points[k, 1 - axis] - corner[1 - axis]) / cell
            cells[axis, k] = int(min(at, shape[axis] - 1)) if at > 0 else 0
    return cells


@compiled("f4[:,:] f8[:,:] f8*2 f8")
def _interpolated(raster: Floats | Bools, points: Floats, corner: Point, cell: float) -> Floats:
    values = np.zeros(len(points), np.float32)
    for k in range(len(points)):
        x, y = (points[k, 0] - corner[0]) / cell - 0.5, (points[k, 1] - corner[1]) / cell - 0.5
        if 0 <= x < raster.shape[1] - 1 and 0 <= y < raster.shape[0] - 1:
            row, column = int(y), int(x)
            u, v = x - column, y - row
            low = raster[row, column] * (1 - u) + raster[row, column + 1] * u
            high = raster[row + 1, column] * (1 - u) + raster[row + 1, column + 1] * u
            values[k] = low * (1 - v) + high * v
    return values


def dilated(raster: Raster) -> Raster:
    """The maximum over each cell and its eight neighbours."""
    tall = raster.copy()
    np.maximum(tall[1:], raster[:-1], out=tall[1:])
    np.maximum(tall[:-1], raster[1:], out=tall[:-1])
    result = tall.copy()
    np.maximum(result[:, 1:], tall[:, :-1], out=result[:, 1:])
    np.maximum(result[:, :-1], tall[:, 1:], out=result[:, :-1])
    return result


def eroded(mask: Bools) -> Bools:
    """The marked cells whose four neighbours, as far as the raster has them, are marked too."""
    result = mask.copy()
    result[1:] &= mask[:-1]
    result[:-1] &= mask[1:]
    result[:, 1:] &= mask[:, :-1]
    result[:, :-1] &= mask[:, 1:]
    return result


@compiled("i4[:,:] f4[:,:] i8")
def label_sums(labels: Ints, values: Floats, count: int) -> Floats:
    """The sum of the values under each label from 0 to below `count`."""
    sums = np.zeros(count)
    for row in range(labels.shape[0]):
        total = 0.0
        for column in range(labels.shape[1]):
            total += values[row, column]
            if column + 1 == labels.shape[1] or labels[row, column + 1] != labels[row, column]:
                sums[labels[row, column]] += total
                total = 0.0
    return sums


def inside_rings(rings: Sequence[Floats], grid: Grid) -> Bools:
    """Mark the cells whose centres lie inside anticlockwise rings and outside clockwise ones."""
    edges = np.concatenate([np.empty((0, 2, 2)), *map(ring_edges, rings)])
    return winding_sums(edges, np.ones(len(edges), np.int32), grid) > 0


def polygon_edges(polygons: Sequence[shapely.Polygon]) -> Floats:
    """The (n, 2, 2) edges of all their rings, each with its polygon to its left."""
    return owned_edges(polygons)[0]


def owned_edges(polygons: Sequence[shapely.Polygon]) -> tuple[Floats, Ints]:
    """As `polygon_edges`, with the index of each edge's polygon."""
    oriented = shapely.orient_polygons(np.array(polygons, dtype=object))
    rings, owners = shapely.get_rings(oriented, return_index=True)
    edges, ring = edges_along(rings)
    return edges, owners[ring]


def winding_sums(edges: Floats, values: Ints, grid: Grid) -> Ints:
    """Give each cell the sum of the values of the anticlockwise rings around its centre."""
    return _winding_sums(edges, values, tuple(grid.corner), grid.cell, grid.shape)


@compiled("f8[:,:,:] i4[:] f8*2 f8 i8*2")
def _winding_sums(
    edges: Floats, values: Ints, corner: Point, cell: float, shape: tuple[int, int]
) -> Ints:
    sums = np.zeros(shape, np.int32)
    for k in range(len(edges)):
        # An edge and its reverse must cross each row at exactly the same place.
        lower = int(edges[k, 1, 1] < edges[k, 0, 1])
        x0, x1 = (
            (edges[k, lower, 0] - corner[0]) / cell,
            (edges[k, 1 - lower, 0] - corner[0]) / cell,
        )
        y0, y1 = (
            (edges[k, lower, 1] - corner[1]) / cell,
            (edges[k, 1 - lower, 1] - corner[1]) / cell,
        )
        for row in range(max(math.ceil(y0 - 0.5), 0), min(math.ceil(y1 - 0.5), shape[0])):
            column = math.ceil(x0 - 0.5 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0))
            if column < shape[1]:
                sums[row, max(column, 0)] += values[k] if lower else -values[k]
    for row in range(shape[0]):
        for column in range(1, shape[1]):
            sums[row, column] += sums[row, column - 1]
    return sums
