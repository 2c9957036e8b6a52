"""Which cells make one space: a watershed of the prior, whose basins merge across open floor."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.model.evidence import CELL
from comnsense_ros.server.layout.prior import Label
from comnsense_ros.server.layout.scene import Scene

CLEAR = 0.12  # the probability of a boundary, below which a cell may start a basin
OPEN = 0.4  # likewise, below which a boundary counts as open, and wholly so at 0
OPENNESS = 0.15  # metres of open boundary for each of the smaller basin's side, that join two
SMALLEST = 1.0  # m2 of a space's seen floor, or of a block that no space takes


def find_regions(scene: Scene) -> Ints:
    """Number the cells of each space from 1. The numbers meet in the middle of the walls."""
    outside = scene.prior[Label.OUTSIDE]
    cores = ndimage.binary_erosion((scene.boundary < CLEAR) & (scene.floor > outside), iterations=2)
    basins, count = ndimage.label(cores)
    blocks, _ = ndimage.label(ndimage.binary_erosion(outside > 0.5, border_value=1))
    is_outside = (np.bincount(blocks.ravel()) * CELL**2 > SMALLEST / 2)[blocks] & (blocks > 0)
    seeds = np.where(is_outside, 0, np.where(cores, basins, -1))
    grown = _flooded(seeds, scene.boundary)
    space_of = _merged(grown, count, scene.boundary)
    seen = np.bincount(space_of[grown].ravel(), (scene.floor * scene.seen).ravel(), count + 1)
    space_of[seen[space_of] * CELL**2 < SMALLEST] = 0
    regions: Ints = np.unique(np.r_[0, space_of], return_inverse=True)[1][1:][grown]
    return regions


def _neighbours(shape: tuple[int, ...]) -> tuple[Ints, Ints]:
    index = np.arange(shape[0] * shape[1], dtype=np.int32).reshape(shape)
    return (
        np.r_[index[:-1].ravel(), index[:, :-1].ravel()],
        np.r_[index[1:].ravel(), index[:, 1:].ravel()],
    )


def _flooded(seeds: Ints, boundary: Floats) -> Ints:
    """Give each cell of -1 the seed that it reaches across the least boundary."""
    flat, cost = seeds.ravel(), boundary.ravel() ** 2 + 0.01
    first, second = _neighbours(seeds.shape)
    is_needed = (flat[first] < 0) | (flat[second] < 0)
    first, second = first[is_needed], second[is_needed]
    links = sparse.csr_matrix((cost[first] + cost[second], (first, second)), (flat.size,) * 2)
    starts = np.unique(np.r_[first[flat[first] >= 0], second[flat[second] >= 0]])
    sources = dijkstra(links, False, starts, return_predecessors=True, min_only=True)[2]
    return np.where(flat < 0, flat[sources.clip(0)], flat).clip(0).reshape(seeds.shape)


def _merged(basins: Ints, count: int, boundary: Floats) -> Ints:
    """Greedy edge contraction: the pair with the most open boundary is joined first."""
    flat = basins.ravel()
    first, second = _neighbours(basins.shape)
    is_border = (flat[first] != flat[second]) & (flat[first] > 0) & (flat[second] > 0)
    first, second = first[is_border], second[is_border]
    strength = np.maximum(boundary.ravel()[first], boundary.ravel()[second])
    lengths = CELL * np.maximum(1 - strength / OPEN, 0)
    pairs = sparse.coo_matrix((lengths, (flat[first], flat[second])), (count + 1,) * 2)
    links: dict[int, dict[int, float]] = defaultdict(dict)
    for a, b, length in zip(*(one.tolist() for one in sparse.find(pairs + pairs.T)), strict=True):
        links[a][b] = length
    areas = (np.bincount(flat, minlength=count + 1) * CELL**2).tolist()

    def closure(a: int, b: int) -> float:
        return -links[a][b] / math.sqrt(min(areas[a], areas[b]))

    queue = sorted((closure(a, b), a, b) for a in links for b in links[a] if a < b)
    space_of = np.arange(count + 1)
    while queue and -queue[0][0] > OPENNESS:
        known, a, b = heapq.heappop(queue)
        if b in links[a] and known == closure(a, b):
            space_of[space_of == b] = a
            areas[a] += areas[b]
            for other, length in links.pop(b).items():
                del links[other][b]
                if other != a:
                    links[a][other] = links[other][a] = links[a].get(other, 0) + length
            for other in links[a]:
                heapq.heappush(queue, (closure(a, other), a, other))
    return space_of
