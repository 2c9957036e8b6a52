"""The ways up from one floor of a cloud to the next."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.surfels import Surfels
from comnsense_ros.recordings.clouds.loading import thinned

_FOOTHOLD = 0.12  # m
_STRIDE = 0.8  # m, over a step that was not seen
_RISER = 0.25  # m at most
_CEILING = (1.9, 15.0)  # m above the floor and m2 of a surface that is no landing
_ON_FLOOR = 0.28  # m: the first and last tread
_TREAD = 0.7  # least upward share of a normal; a coarse scan shows stairs as a slope


def flights_between(surfels: Surfels, low: float, high: float) -> list[Floats]:
    """(n, 3) paths along the middle of each staircase or ramp, from its foot to its head."""
    heights = surfels.centres[:, 2]
    between = (heights > low + 0.08) & (heights < high - 0.08)
    treads = surfels.centres[between & (abs(surfels.normals[:, 2]) > _TREAD)]
    holds = thinned([treads], _FOOTHOLD)[0]
    layers = ((holds[:, 2] - low) / _FOOTHOLD).astype(np.intp)
    areas = np.bincount(layers)[layers] * _FOOTHOLD**2
    holds = holds[(holds[:, 2] < low + _CEILING[0]) | (areas < _CEILING[1])]
    pairs = KDTree(holds).query_pairs(_STRIDE, output_type="ndarray")
    steps = holds[pairs[:, 1]] - holds[pairs[:, 0]]
    run, rise = np.hypot(steps[:, 0], steps[:, 1]), np.abs(steps[:, 2])
    is_step = rise < np.minimum(2 * _RISER, 1.2 * run)
    pairs, run, rise = pairs[is_step], run[is_step], rise[is_step]
    # Places with many neighbours are cheap, which keeps the path away from the edges.
    crowds = np.bincount(pairs.ravel(), minlength=len(holds))
    costs = run**2 / crowds[pairs].min(axis=1, initial=len(holds)) ** 2.0
    costs += rise > _RISER
    graph = sparse.csr_matrix((costs, tuple(pairs.T)), (len(holds), len(holds)))
    feet = np.flatnonzero(holds[:, 2] < low + _ON_FLOOR)
    if not len(feet):
        return []
    ways, before, _ = csgraph.dijkstra(graph, False, feet, True, min_only=True)
    # One step may be missing. A shelf is climbed by long steps alone.
    heads = np.flatnonzero((holds[:, 2] > high - _ON_FLOOR) & (ways < 2))
    parts = csgraph.connected_components(graph, directed=False)[1]
    flights = []
    for part in np.unique(parts[heads]):
        own = heads[parts[heads] == part]
        path = [own[ways[own].argmin()]]
        while before[path[-1]] >= 0:
            path.append(before[path[-1]])
        flight = holds[path[::-1]]
        flight[[0, -1], 2] = low, high
        flights.append(flight)
    return flights
