"""Moves that part one room, or two together, along a wall's straight line.

A laser sees a partition as pieces of wall and of the furniture along it, with glass and doors
between them. Joining cells one by one leaks through such a wall, but its whole line still pays.
"""

from __future__ import annotations

import numpy as np
import shapely
from scipy.sparse import coo_matrix, csr_matrix
from scipy.sparse.csgraph import connected_components

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.segments import lines_of, relative
from comnsense_ros.server.floor.costs import Costs
from comnsense_ros.server.floor.labelling.energy import DOOR, FloorGraph, Part, parting_cost
from comnsense_ros.server.floor.labelling.merging import MIN_PASSAGE
from comnsense_ros.server.floor.labelling.outlines import OUTSIDE, members_of

MIN_PART = 2.0  # m2
ROUNDS = 4


def follow_partitions(
    graph: FloorGraph, labels: Ints, hallway: Bools, centres: Floats, lines: Floats, costs: Costs
) -> Ints:
    """Label the cells again. Those of a `hallway` stay together."""
    splitter = _Splitter(graph, hallway, centres, lines, costs)
    first_cell = np.unique(labels, return_index=True)[1][labels]
    rooms = np.where(hallway, OUTSIDE, first_cell)
    for _ in range(ROUNDS):
        before = rooms.copy()
        for own in members_of(rooms).values():
            splitter.improve(rooms, own, np.zeros(len(own), bool))
        members, stale = members_of(rooms), {OUTSIDE}
        beside = np.sort(rooms[graph.pairs[graph.passable > MIN_PASSAGE]], axis=1)
        for a, b in np.unique(beside, axis=0).tolist():
            if a != b and not stale & {a, b}:
                own = np.concatenate([members[a], members[b]])
                stale |= {a, b} if splitter.improve(rooms, own, rooms[own] == a) else set()
        if np.array_equal(before, rooms):
            break
    a, b = graph.pairs.T
    labels = np.where(hallway, first_cell, rooms)
    joined = (labels[a] == labels[b]) & (graph.passable > 0)
    links = coo_matrix((np.ones(joined.sum()), (a[joined], b[joined])), (len(labels),) * 2)
    parts: Ints = connected_components(links, directed=False)[1]
    return parts


class _Splitter:
    def __init__(
        self, graph: FloorGraph, hallway: Bools, centres: Floats, lines: Floats, costs: Costs
    ) -> None:
        self._graph, self._centres, self._lines, self._costs = graph, centres, lines, costs
        self._tree = shapely.STRtree(lines_of(lines))
        a, b = graph.pairs.T
        self._to_hallway = np.bincount(
            np.append(a, b), np.tile(graph.passable, 2) * hallway[np.append(b, a)], len(hallway)
        )
        self._pair_numbers = csr_matrix((np.arange(len(a)) + 1, (a, b)), (len(hallway),) * 2)
        self._tried: set[bytes] = set()

    def improve(self, labels: Ints, own: Ints, current: Bools) -> bool:
        """Give these cells their cheapest labelling: as they are, as one, or parted by a line."""
        key = own.tobytes() + current.tobytes()
        if key in self._tried or self._graph.areas[own].sum() < 2 * MIN_PART:
            return False
        self._tried.add(key)
        centres = self._centres[own]
        near = self._tree.query(
            shapely.box(*centres.min(axis=0), *centres.max(axis=0)), "intersects"
        )
        sides = np.vstack([current, relative(self._lines[np.sort(near)], centres)[1] > 0])
        energies = self._energies(own, sides)
        best = int(np.argmin(energies))
        if min(energies[best], 0.0) > energies[0] - 1e-3:
            return False
        side = sides[best] & (energies[best] < 0)
        for part in own[side], own[~side]:
            labels[part] = part[:1]
        return True

    def _energies(self, own: Ints, sides: Bools) -> Floats:
        graph, costs = self._graph, self._costs
        inner = self._pair_numbers[own][:, own].tocoo()
        cut, pair = sides[:, inner.row] != sides[:, inner.col], inner.data - 1
        metres, x, y = (cut @ graph.unwalled[pair]).T
        boundary = cut @ graph.cost[pair] + costs.bend * (metres - np.hypot(x, y))
        halves = [
            map(
                Part,
                (half @ graph.areas[own]).tolist(),
                (half * graph.widths[own]).max(axis=1).tolist(),
                (half @ self._to_hallway[own] >= DOOR).tolist(),
            )
            for half in (sides, ~sides)
        ]
        rows = zip(boundary.tolist(), halves[0], halves[1], strict=True)
        energies = np.array([parting_cost(cost, a, b, costs) for cost, a, b in rows])
        smaller = np.minimum(sides @ graph.areas[own], ~sides @ graph.areas[own])
        energies[1:][smaller[1:] < MIN_PART] = np.inf
        energies[0] *= sides[0].any()
        return energies
