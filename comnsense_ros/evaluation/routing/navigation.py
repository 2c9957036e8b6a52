"""Ways across a storey's free floor, on a grid."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import shapely
from scipy import ndimage, sparse
from scipy.sparse import csgraph
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.model.plan import Space

CELL = 0.14
COMFORT = 0.3
"""With the body's radius, this is the half metre that people keep from things."""
ROOM_TOLL = 2.0
"""People do not take short cuts through rooms."""
NEARBY = 40.0


class Navigator:
    """Cells are indices into `points`."""

    def __init__(self, walkable: BaseGeometry, spaces: Sequence[Space]) -> None:
        if walkable.is_empty:
            raise SettingsError("the plan has no space wide enough to walk in; is it in metres?")
        left, bottom, right, top = walkable.bounds
        x, y = np.meshgrid(
            np.arange(left - CELL, right + 2 * CELL, CELL),
            np.arange(bottom - CELL, top + 2 * CELL, CELL),
        )
        shapely.prepare(walkable)
        free = np.asarray(shapely.contains_xy(walkable, x, y))
        self.points: Floats = np.column_stack([x[free], y[free]])
        self._clearance = ndimage.distance_transform_edt(free)[free] * CELL
        self._cells = {
            space.id: np.flatnonzero(shapely.contains_xy(space.outline, *self.points.T))
            for space in spaces
        }
        effort = 1 + 0.4 / self._clearance
        for space in spaces:
            effort[self._cells[space.id]] *= ROOM_TOLL if space.kind == "room" else 1
        self._graph = _grid_graph(free, effort)
        parts = csgraph.connected_components(self._graph, directed=False)[1]
        self._reachable = parts == np.bincount(parts).argmax()
        hallways = [self._cells[space.id] for space in spaces if space.kind == "hallway"]
        if hallways and len(cells := np.concatenate(hallways)):
            self._reachable = parts == np.bincount(parts[cells]).argmax()

    def cells_in(self, space_id: str) -> Ints:
        """These cells can be reached from the main hallway, and have a comfortable clearance."""
        cells: Ints = self._cells[space_id][self._reachable[self._cells[space_id]]]
        if not len(cells):
            return cells
        clearance = self._clearance[cells]
        comfortable: Ints = cells[clearance >= min(COMFORT, clearance.max())]
        return comfortable

    def nearest(self, point: Floats) -> int:
        distances = np.hypot(*(self.points - point).T)
        return int(np.where(self._reachable, distances, np.inf).argmin())

    def viewpoints(self, space_id: str, spacing: float, entry: Floats) -> list[int]:
        """No part of the space lies farther than `spacing` from these cells or the entry."""
        cells = self.cells_in(space_id)
        points = self.points[cells]
        gaps = np.hypot(*(points - points[np.hypot(*(points - entry).T).argmin()]).T)
        chosen: list[int] = []
        while len(chosen) < 2 or gaps.max() > spacing:
            chosen.append(int(cells[gaps.argmax()]))
            gaps = np.minimum(gaps, np.hypot(*(points - self.points[chosen[-1]]).T))
        return chosen

    def way(self, start: int, goals: Sequence[int] | Ints) -> list[int]:
        """It finds the easiest way to the closest of `goals`, both ends included."""
        for limit in (NEARBY, np.inf):
            efforts, before = csgraph.dijkstra(
                self._graph, indices=start, return_predecessors=True, limit=limit
            )
            way = [int(goals[int(efforts[goals].argmin())])]
            if np.isfinite(efforts[way[0]]):
                break
        while way[-1] != start:
            way.append(int(before[way[-1]]))
        return way[::-1]


def _grid_graph(free: Bools, effort: Floats) -> sparse.csr_matrix:
    cell_at = np.full(free.shape, -1)
    cell_at[free] = np.arange(len(effort))
    rows, columns = np.nonzero(free)
    starts, ends, weights = [], [], []
    for down, across in [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]:
        neighbours = cell_at[rows + down, columns + across]
        starts.append(np.flatnonzero(neighbours >= 0))
        ends.append(neighbours[starts[-1]])
        weights.append(CELL * math.hypot(down, across) * effort[ends[-1]])
    edges = (np.concatenate(starts), np.concatenate(ends))
    return sparse.csr_matrix((np.concatenate(weights), edges), shape=(len(effort), len(effort)))
