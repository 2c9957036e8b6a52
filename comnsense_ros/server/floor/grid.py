"""A raster over one storey. It settles what connects to what; walls are never traced from it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import contourpy
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.segments import points_along, ring_edges
from comnsense_ros.server.floor.evidence import Evidence

CELL = 0.1  # m
MAX_AREA = 500_000  # m2 of the rectangle around a storey
_BORDER = 3.0  # m, so that nothing that is looked up falls off the edge


@dataclass(frozen=True, eq=False)
class Grid:
    corner: Floats
    shape: tuple[int, int]

    @classmethod
    def around(cls, evidence: Evidence) -> Grid:
        rings = [ring for rings in evidence.free for ring in rings]
        segments = [evidence.face_ends.reshape(-1, 2), evidence.opening_ends.reshape(-1, 2)]
        points = np.concatenate([np.zeros((1, 2)), *segments, *rings, *evidence.traces])
        corner = np.floor(points.min(axis=0) - _BORDER)
        width, height = points.max(axis=0) + _BORDER - corner
        if width * height > MAX_AREA:
            raise ReportError(
                f"a storey spans {width:.0f} m by {height:.0f} m, past the limit of {MAX_AREA} "
                "square metres; map the buildings one by one"
            )
        return cls(corner, (math.ceil(height / CELL), math.ceil(width / CELL)))

    def cells(self, points: Floats) -> tuple[Ints, Ints]:
        """Rows and columns of (..., 2) points."""
        index = np.maximum((points - self.corner) / CELL, 0).astype(np.intp)
        return (
            np.minimum(index[..., 1], self.shape[0] - 1),
            np.minimum(index[..., 0], self.shape[1] - 1),
        )

    def first_label(self, labels: Ints, points: Floats) -> Ints:
        """The first label met along each row of (..., k, 2) points, or 0."""
        found = labels[self.cells(points)]
        return np.take_along_axis(found, (found > 0).argmax(axis=-1)[..., None], axis=-1)[..., 0]

    def stroke(self, ends: Floats) -> Bools:
        """The cells that segments pass through."""
        drawn = np.zeros(self.shape, bool)
        drawn[self.cells(points_along(ends, CELL / 3)[0])] = True
        return drawn

    def add_area(self, raster: NDArray[Any], rings: Sequence[Floats], value: float) -> None:
        """Add `value` to the cells inside anticlockwise rings and outside clockwise ones."""
        if not rings:
            return
        edges = (np.concatenate([ring_edges(ring) for ring in rings]) - self.corner) / CELL - 0.5
        (x0, y0), (x1, y1) = edges[:, 0].T, edges[:, 1].T
        first = np.ceil(np.minimum(y0, y1)).astype(np.intp)
        counts = np.ceil(np.maximum(y0, y1)).astype(np.intp) - first
        edge, rank = _ranks(counts)
        if not len(edge):
            return
        rows = first[edge] + rank
        crossing = x0[edge] + (rows - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
        columns = np.ceil(crossing).astype(np.intp)
        low, left = rows.min(), columns.min()
        winding = np.zeros((rows.max() - low + 1, columns.max() - left + 1), np.int32)
        np.add.at(winding, (rows - low, columns - left), np.where(y1 < y0, 1, -1)[edge])
        height, width = winding.shape
        raster[low : low + height, left : left + width] += value * (winding.cumsum(axis=1) > 0)

    def outline(self, mask: Bools, window: tuple[slice, slice] | None = None) -> BaseGeometry:
        """The area of a mask that covers the whole grid, or a window of it."""
        origin = np.array([window[1].start, window[0].start]) if window else np.zeros(2)
        contours = contourpy.contour_generator(
            z=np.pad(mask, 1).astype(np.float32), fill_type="OuterOffset"
        )
        polygons = []
        for points, offsets in zip(*contours.filled(0.5, 2.0), strict=True):
            placed = (np.asarray(points) + origin - 0.5) * CELL + self.corner
            shell, *holes = np.split(placed, np.asarray(offsets)[1:-1])
            polygons.append(shapely.Polygon(shell, holes))
        return shapely.MultiPolygon(polygons)


def _ranks(counts: Ints) -> tuple[Ints, Ints]:
    """For items repeated `counts` times: each copy's item, and its rank among the copies."""
    items = np.repeat(np.arange(len(counts)), counts)
    return items, np.arange(len(items)) - (np.cumsum(counts) - counts)[items]


def spread(labels: Ints, allowed: Bools, steps: int) -> Ints:
    """Grow the labels through allowed cells, short of the grid's first and last rows."""
    flat, width = labels.ravel().copy(), labels.shape[1]
    waiting = np.flatnonzero((allowed & (labels == 0))[1:-1]) + width
    for _ in range(steps):
        around = [flat[waiting + shift] for shift in (1, -1, width, -width)]
        flat[waiting] = np.maximum.reduce(around)
        waiting = waiting[flat[waiting] == 0]
    return flat.reshape(labels.shape)
