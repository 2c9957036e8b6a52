"""A raster over one storey. It holds what was seen of the floor; walls are never traced from it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import contourpy
import numpy as np
import shapely

from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.segments import points_along

CELL = 0.1  # m
MAX_AREA = 500_000  # m2 of the rectangle around a storey
_BORDER = 2.0  # m


@dataclass(frozen=True, eq=False)
class Grid:
    corner: Floats
    shape: tuple[int, int]

    @classmethod
    def around(cls, points: Floats) -> Grid:
        # Drawn and simulated walls lie on round numbers, where rounding would pick their cells.
        corner = np.floor(points.min(axis=0) - _BORDER) + 0.137 * CELL
        width, height = points.max(axis=0) + _BORDER - corner
        if width * height > MAX_AREA:
            raise ReportError(
                f"a storey spans {width:.0f} m by {height:.0f} m, past the limit of {MAX_AREA} "
                "square metres; map the buildings one by one"
            )
        return cls(corner, (math.ceil(height / CELL), math.ceil(width / CELL)))

    def cells(self, points: Floats) -> tuple[Ints, Ints]:
        """Give the rows and columns of (..., 2) points."""
        index = np.maximum((points - self.corner) / CELL, 0).astype(np.intp)
        return (
            np.minimum(index[..., 1], self.shape[0] - 1),
            np.minimum(index[..., 0], self.shape[1] - 1),
        )

    def stroke(self, ends: Floats) -> Bools:
        """Mark the cells that segments pass through."""
        drawn = np.zeros(self.shape, bool)
        drawn[self.cells(points_along(ends, CELL / 3)[0])] = True
        return drawn

    def outline(self, mask: Bools, level: float = 0.5) -> shapely.MultiPolygon:
        """With a `level` under a half, cells that touch at a corner are joined."""
        contours = contourpy.contour_generator(
            z=np.pad(mask, 1).astype(np.float32), fill_type="OuterOffset"
        )
        polygons = []
        for points, offsets in zip(*contours.filled(level, 2.0), strict=True):
            placed = (np.asarray(points) - 0.5) * CELL + self.corner
            shell, *holes = np.split(placed, np.asarray(offsets)[1:-1])
            polygons.append(shapely.Polygon(shell, holes))
        return shapely.MultiPolygon(polygons)
