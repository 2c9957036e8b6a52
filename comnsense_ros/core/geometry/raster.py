"""Polygons as the cells of a raster. Row 0 has the lowest y."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import shapely

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.segments import ranks, ring_edges

Window = tuple[slice, slice]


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
