"""Short rays from the edges of the floor's cells, and what they meet."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints, left_of
from comnsense_ros.core.geometry.segments import directions_of, points_along, ranks
from comnsense_ros.server.floor.evidence.grid import CELL, Grid
from comnsense_ros.server.floor.labelling.arrangement import Arrangement

SPACING = 0.15  # m between probes
DEPTHS = np.arange(-0.08, 1.0, 0.07)  # m outward from an edge, at which a probe looks
PARALLEL = 0.85  # cosine
_BATCH = 50_000


@dataclass(frozen=True, eq=False)
class Probes:
    """Each runs outward from an edge of a floor cell to the next floor cell."""

    edge: Ints
    metres: Floats
    """The length of edge that each stands for."""
    spots: Floats
    along: Floats
    pixels: tuple[Ints, Ints]
    other: Ints
    depth: Floats
    """It is 0 where the two cells touch."""

    def reached(self, beyond: float) -> Bools:
        """Mark the DEPTHS up to a little way into the other cell."""
        return self.depth[:, None] + beyond >= DEPTHS


def cast_probes(cells: Arrangement, grid: Grid, floor: Bools) -> Iterator[Probes]:
    """Give them in batches, without those that meet no other floor."""
    is_floor, lengths = np.append(floor, False), cells.lengths
    counts = np.ceil(lengths / SPACING).astype(np.intp) * floor[cells.left]
    edges, numbers = ranks(counts)
    for start in range(0, len(edges), _BATCH):
        edge, number = edges[start : start + _BATCH], numbers[start : start + _BATCH]
        metres, along = lengths[edge] / counts[edge], directions_of(cells.edges[edge])
        spots = cells.edges[edge, 0] + ((number + 0.5) * metres)[:, None] * along
        rows, columns = grid.cells(spots[:, None] - DEPTHS[:, None] * left_of(along)[:, None])
        met = cells.cell_at[rows, columns]
        found = is_floor[met] & (DEPTHS > 0.01) & (met != cells.left[edge, None])
        first, touching = found.argmax(axis=1), is_floor[cells.right[edge]]
        other = np.where(touching, cells.right[edge], met[np.arange(len(edge)), first])
        depth, k = np.where(touching, 0.0, DEPTHS[first]), touching | found.any(axis=1)
        yield Probes(
            edge[k], metres[k], spots[k], along[k], (rows[k], columns[k]), other[k], depth[k]
        )


class Layer:
    """Weighted segments, which a probe finds on its edge or inside the wall behind it."""

    def __init__(self, grid: Grid, ends: Floats, weights: Floats, on_edges: Floats) -> None:
        order = np.argsort(weights, kind="stable")
        self._on_edges = on_edges
        self._directions = np.vstack([directions_of(ends[order]), np.zeros(2)])
        self._weights = np.append(weights[order], 0.0)
        self._shown = np.full(grid.shape, -1, np.int32)
        points, segment = points_along(ends[order], CELL / 3)
        self._shown[grid.cells(points)] = segment

    def met_by(self, probes: Probes) -> Floats:
        shown = self._shown[probes.pixels]
        parallel = np.abs(np.einsum("pdk,pk->pd", self._directions[shown], probes.along)) > PARALLEL
        inside = (self._weights[shown] * parallel * probes.reached(0.05)).max(axis=1)
        return np.where(probes.depth > 0, inside, self._on_edges[probes.edge])
