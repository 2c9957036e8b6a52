"""The cells into which a storey's wall lines cut the plane."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.raster import winding_sums
from comnsense_ros.core.geometry.segments import lengths_of, lines_of, relative
from comnsense_ros.server.floor.evidence.grid import CELL
from comnsense_ros.server.floor.evidence.occupancy import Occupancy

RIM = 4  # cells of the raster around the free floor
_PRECISION = 1e-4  # m


@dataclass(frozen=True, eq=False)
class Arrangement:
    cells: NDArray[Any]
    areas: Floats
    edges: Floats
    """Every cell's (n, 2, 2) edges, cell after cell, each with its cell on the left."""
    left: Ints
    right: Ints
    """The cell on the other side, or -1."""
    cell_at: Ints
    """The cell that holds each pixel of the raster, or -1."""
    inner: tuple[Ints, Ints]
    """A pixel at each cell, which stands in where the cell is too thin to hold one."""
    floor: Bools
    """The pixels that were seen to be free, and that no wall's line runs through."""
    in_cloud: Bools
    """The pixels that a registered cloud shows. It shows every height, and reports each doorway."""

    @cached_property
    def free(self) -> Floats:
        return self.shares(self.floor)

    @cached_property
    def lengths(self) -> Floats:
        return lengths_of(self.edges)

    @cached_property
    def _edge_tree(self) -> shapely.STRtree:
        return shapely.STRtree(lines_of(self.edges))

    @cached_property
    def _pixels(self) -> Ints:
        return np.bincount(self.cell_at.ravel() + 1, minlength=len(self.cells) + 1)[1:]

    def shares(self, mask: Bools) -> Floats:
        """Give the share of each cell that a mask on the raster covers."""
        covered = np.bincount(self.cell_at[mask] + 1, minlength=len(self.cells) + 1)[1:]
        shares: Floats = (covered + mask[self.inner]) / (self._pixels + 1)
        return shares

    def along(self, segments: Floats, weights: Floats, signed: bool = False) -> Floats:
        """Sum the weighted metres that lie on each edge, as negative where they run against it."""
        corners = np.hstack([segments.min(axis=1) - 0.002, segments.max(axis=1) + 0.002])
        segment, edge = self._edge_tree.query(shapely.box(*corners.T))
        along, off = relative(segments[segment], self.edges[edge])
        along = along.clip(0, lengths_of(segments)[segment, None])
        metres = (along[:, 1] - along[:, 0]) * (np.abs(off).max(axis=1, initial=0) < 0.002)
        metres, lengths = metres if signed else np.abs(metres), self.lengths
        return np.bincount(edge, metres * weights[segment], len(lengths)).clip(-lengths, lengths)


def arrange(lines: Floats, walls: Floats, occupancy: Occupancy) -> Arrangement:
    """A rim around the free floor closes the cells that the lines leave open."""
    grid = occupancy.grid
    rim = grid.outline(ndimage.maximum_filter(occupancy.free, 2 * RIM + 1)).simplify(0.25)
    drawing = shapely.union_all([*lines_of(lines), rim.boundary], grid_size=_PRECISION)
    cells = shapely.orient_polygons(shapely.get_parts(shapely.polygonize([drawing])))
    edges, left, right = _edges(cells)
    cell_at = winding_sums(edges, left + 1, grid.corner, CELL, grid.shape) - 1
    floor = occupancy.free & ~grid.stroke(walls)
    inner = grid.cells(shapely.get_coordinates(shapely.point_on_surface(cells)))
    in_cloud = occupancy.mapped & occupancy.overseen
    return Arrangement(
        cells, shapely.area(cells), edges, left, right, cell_at, inner, floor, in_cloud
    )


def _edges(cells: NDArray[Any]) -> tuple[Floats, Ints, Ints]:
    rings, cell_of_ring = shapely.get_rings(cells, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    corner = np.unique(points[:, 0] + 1j * points[:, 1], return_inverse=True)[1]
    first = np.flatnonzero(ring[:-1] == ring[1:])
    left = cell_of_ring[ring[first]]
    forth = corner[first] * len(points) + corner[first + 1]
    back = corner[first + 1] * len(points) + corner[first]
    order = np.argsort(forth)
    twin = order[np.searchsorted(forth[order], back).clip(max=len(order) - 1)]
    right = np.where(forth[twin] == back, left[twin], -1)
    return np.stack([points[first], points[first + 1]], axis=1), left, right
