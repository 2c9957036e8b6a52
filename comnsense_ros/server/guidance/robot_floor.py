"""Where a round robot can stand on a level, and how far it has to drive."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from comnsense_ros.core.geometry import Bools, Floats, Ints, Point, as_point
from comnsense_ros.core.geometry.components import components
from comnsense_ros.core.geometry.raster import Grid, polygon_edges
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.evidence import CELL
from comnsense_ros.core.model.free_floor import SLIT, known_floors
from comnsense_ros.core.model.plan import Level

SPARE = 0.1  # m beyond the robot's radius, where there is room
_NEARBY = 0.5  # m, within which most searches end
_STRIDE = 2  # cells between the places that a way is measured through


class RobotFloor:
    """The largest piece of `FreeFloor` that the robot can roam, as cells.

    A cell's width decides for the robot in a passage, which is Nav2's to judge, and against it
    where it is to stand.
    """

    def __init__(self, level: Level, radius: float) -> None:
        floors = known_floors(level)
        self._grid = grid = Grid.around(floors, CELL)
        slit = 1.5 * SLIT
        blocked = grid.grown(~grid.grown(grid.fill(floors), slit), slit) | _solids(level, grid)
        passable = ~grid.grown(blocked, max(radius - grid.cell / 2, grid.cell))
        pieces = components(passable, True)[0]
        largest = np.bincount(pieces[passable], minlength=1).argmax()
        self._main: Bools = passable & (pieces == largest)
        fitting = radius + grid.cell / math.sqrt(2)
        self._roomy, self._tight = (
            self._main & ~grid.grown(blocked, clearance)
            for clearance in (radius + SPARE + grid.cell / 2, fitting)
        )

    def is_roomy(self, points: Floats) -> Bools:
        around = self._grid.cell / 2 * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
        return np.asarray(self._roomy[self._grid.cells(points[:, None] + around)].all(axis=1))

    def nearest(
        self, wish: Point, within: shapely.Polygon | None, reach: float, squeeze: bool = True
    ) -> Point | None:
        """The nearest place to stand. With `squeeze`, a tight one serves if no other does."""
        for fits in (self._roomy, self._tight)[: 1 + squeeze]:
            for limit in sorted({min(_NEARBY, reach), reach}):
                (low, high), (left, right) = self._grid.cells(np.add(wish, [[-limit], [limit]]))
                rows, columns = np.nonzero(fits[low : high + 1, left : right + 1])
                places = self._grid.centres(rows + low, columns + left)
                gaps = np.hypot(*(places - wish).T)
                if within is not None:
                    gaps[~shapely.contains_xy(within, *places.T)] = math.inf
                if gaps.min(initial=math.inf) <= limit:
                    return as_point(places[gaps.argmin()].round(3))
        return None

    def way_lengths(self, starts: Floats, ends: Floats, limit: float = math.inf) -> Floats:
        """The way to each end from its nearest start. One past `limit` is infinite."""
        from scipy.sparse.csgraph import dijkstra

        places, graph = self._roads
        if not (places.n and len(starts) and len(ends)):
            return np.full(len(ends), math.inf)
        sources = np.unique(places.query(starts)[1])
        lengths = dijkstra(graph, directed=False, indices=sources, limit=limit, min_only=True)
        return np.asarray(lengths[places.query(ends)[1]])

    def short_of(self, end: Point, start: Floats, distance: float) -> Point:
        """A place to stand about `distance` before `end`, on the way from `start`."""
        from scipy.sparse.csgraph import dijkstra

        places, graph = self._roads
        lengths, before = dijkstra(
            graph, directed=False, indices=places.query(start)[1], return_predecessors=True
        )
        node = last = places.query(end)[1]
        while before[node] >= 0 and lengths[last] - lengths[node] < distance:
            node = before[node]
        wish = as_point(places.data[node])
        return self.nearest(wish, None, distance / 3) or wish

    @cached_property
    def _roads(self) -> tuple[Any, Any]:
        """A KD-tree of the nodes, and their sparse graph."""
        from scipy import sparse
        from scipy.spatial import KDTree

        rows, columns = np.nonzero(self._main)
        number = np.full(np.add(self._grid.shape, 2 * _STRIDE) // _STRIDE, -1)
        number[rows // _STRIDE, columns // _STRIDE] = 0
        rows, columns = np.nonzero(number == 0)
        number[rows, columns] = np.arange(len(rows))
        moves = np.array([(0, 1), (1, -1), (1, 0), (1, 1)])
        neighbours: Ints = number[rows[:, None] + moves[:, 0], columns[:, None] + moves[:, 1]]
        start, move = np.nonzero(neighbours >= 0)
        steps = _STRIDE * self._grid.cell * np.hypot(*moves.T)[move]
        graph = sparse.csr_matrix((steps, (start, neighbours[start, move])), (len(rows),) * 2)
        places = self._grid.centres(rows * _STRIDE, columns * _STRIDE) + self._grid.cell / 2
        return KDTree(places, balanced_tree=False), graph


def _solids(level: Level, grid: Grid) -> Bools:
    """Outlines are drawn as well as filled, so that nothing thin slips between the cells."""
    lines = ends_of((*level.walls, *(door for door in level.doors if door.closed)))
    halves = np.array([wall.thickness / 2 for wall in level.walls])
    thick = shapely.linestrings(lines[: len(halves)][halves > 0])
    bodies: Sequence[shapely.Polygon] = [
        *shapely.buffer(thick, halves[halves > 0], cap_style="flat"),
        *(fixture.outline for fixture in level.fixtures),
        *(zone.outline for zone in level.zones),
    ]
    return grid.fill(bodies) | grid.stroke(np.concatenate([lines, polygon_edges(bodies)]))
