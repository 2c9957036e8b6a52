"""Polygons as the cells of a raster. Row 0 has the lowest y."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats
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
    (x0, x1), (y0, y1) = ((edges - corner) / cell - 0.5).T
    first, last = np.ceil(np.sort([y0, y1], axis=0)).clip(0, shape[0]).astype(np.intp)
    edge, rank = ranks(last - first)
    if not len(edge):
        return np.s_[:0, :0], np.zeros((0, 0), bool)
    rows = first[edge] + rank
    crossing = x0[edge] + (rows - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    columns = np.ceil(crossing).clip(0, shape[1]).astype(np.intp)
    low, high, left, right = rows.min(), rows.max() + 1, columns.min(), columns.max()
    winding = np.zeros((high - low, right - left + 1), np.int16)
    np.add.at(winding, (rows - low, columns - left), np.where(y1 < y0, 1, -1)[edge])
    return np.s_[low:high, left:right], winding.cumsum(axis=1, out=winding)[:, :-1] > 0
