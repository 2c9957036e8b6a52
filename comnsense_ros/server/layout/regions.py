"""Which cells make one space: a watershed of the prior, whose basins merge across open floor."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.geometry.raster import dilated
from comnsense_ros.core.model.evidence import CELL
from comnsense_ros.server.layout.prior import Label
from comnsense_ros.server.layout.scene import Scene

CLEAR = 0.06  # the probability of a boundary, below which a cell may start a basin
OPEN = 0.45  # likewise, below which a boundary counts as open, and wholly so at 0
OPENNESS = 0.38  # metres of open boundary for each of the smaller basin's side, that join two
OWN_DOORS = 4.0  # times as many are needed if each has its own door onto a hallway
UNSEEN = 0.15  # the weight of open boundary that nobody saw
DOOR = 0.2  # m of doorway that make such a door
SMALL_ROOM = 8.0  # m2, below which a doorway counts in proportion
RACK = 3.0  # m wide, at most
SMALLEST = 1.0  # m2 of a space's seen floor, or of a block that no space takes


def find_regions(scene: Scene) -> Ints:
    """Number the cells of each space from 1. The numbers meet in the middle of the walls."""
    outside = scene.prior[Label.OUTSIDE]
    cores = ndimage.binary_erosion((scene.boundary < CLEAR) & (scene.floor > outside), iterations=2)
    basins, count = ndimage.label(cores)
    blocks, _ = ndimage.label(ndimage.binary_erosion(outside > 0.5, border_value=1))
    is_outside = (np.bincount(blocks.ravel()) * CELL**2 > SMALLEST / 2)[blocks] & (blocks > 0)
    # Floor that was all seen, with spaces and walls all round it, is not outdoors.
    free_cells = np.bincount(blocks.ravel(), scene.patch.free.ravel())
    is_outside &= (free_cells < 0.9 * np.bincount(blocks.ravel()))[blocks]
    seeds = np.where(is_outside, 0, np.where(cores, basins, -1))
    grown = _flooded(seeds, scene.boundary)
    space_of = _merged(grown, count, scene)
    seen, free = (
        np.bincount(space_of[grown].ravel(), (scene.floor * cells).ravel(), count + 1) * CELL**2
        for cells in (scene.seen, scene.patch.free)
    )
    space_of[((seen < SMALLEST) | (free < SMALLEST / 4))[space_of]] = 0
    regions = space_of[grown]
    _tidy(regions, scene)
    numbers: Ints = np.cumsum(np.bincount(regions.ravel())[1:] > 0)
    return np.asarray(np.r_[0, numbers][regions])


def _tidy(regions: Ints, scene: Scene) -> None:
    """A narrow, unseen island in a room is a rack. A small room far from any other is a stray."""
    boxes = [(k, box) for k, box in enumerate(ndimage.find_objects(regions), 1) if box]
    for number, box in boxes:
        box = tuple(slice(max(own.start - 1, 0), own.stop + 1) for own in box)
        window, own = regions[box], regions[box] == number
        if own.sum() * CELL**2 < SMALL_ROOM:
            if len(boxes) > 2 and not window[dilated(own) & ~own].any():
                window[own] = 0
        elif (scene.prior[Label.ROOM][box] - scene.prior[Label.HALLWAY][box])[own].sum() > 0:
            islands, count = ndimage.label(~np.pad(own, 1))
            for island in (islands[1:-1, 1:-1] == k for k in range(2, count + 1)):
                is_narrow = 2 * CELL * ndimage.distance_transform_edt(island).max() < RACK
                is_built = scene.patch.tall[box][dilated(island)].any()
                if is_narrow and not is_built and scene.patch.free[box][island].mean() < 0.5:
                    window[island] = number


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


def _merged(basins: Ints, count: int, scene: Scene) -> Ints:
    """Greedy edge contraction: the pair with the most open boundary for its size goes first."""
    flat, borders = basins.ravel(), _borders(basins, scene)
    areas = np.bincount(flat, scene.floor.ravel(), count + 1) * CELL**2
    hallway = np.bincount(flat, scene.prior[Label.HALLWAY].ravel(), count + 1) * CELL**2
    doors = np.zeros(count + 1)
    for a, own in borders.items():
        if hallway[a] < areas[a] / 2:
            doors[a] = CELL * sum(
                x[:, 1].sum() for b, x in own.items() if hallway[b] > areas[b] / 2
            )

    def closure(a: int, b: int) -> float:
        area, (wall, doorway, seen) = min(areas[a], areas[b]), borders[a][b].T
        # A nook among furniture looks like a small room, so that needs a surer door.
        strength = wall + doorway * min(area / SMALL_ROOM, 1)
        length = CELL * np.maximum(1 - strength / OPEN, 0) @ np.maximum(seen, UNSEEN)
        # The grammar's term: rooms in a row each have their own door onto the hallway.
        has_own_doors = min(doors[a], doors[b]) > DOOR
        return float(-length / math.sqrt(area) / (OWN_DOORS if has_own_doors else 1))

    queue = sorted((closure(a, b), a, b) for a in borders for b in borders[a] if a < b)
    space_of = np.arange(count + 1)
    while queue and -queue[0][0] > OPENNESS:
        known, a, b = heapq.heappop(queue)
        if b in borders[a] and known == closure(a, b):
            space_of[space_of == b] = a
            for total in areas, doors:
                total[a] += total[b]
            for other, border in borders.pop(b).items():
                del borders[other][b]
                if other != a:
                    both = np.concatenate([borders[a].get(other, border[:0]), border])
                    borders[a][other] = borders[other][a] = both
            for other in borders[a]:
                heapq.heappush(queue, (closure(a, other), a, other))
    return space_of


def _borders(basins: Ints, scene: Scene) -> dict[int, dict[int, Floats]]:
    """Wall, doorway and seen floor at the cells along the border of each pair of basins."""
    flat, strength = basins.ravel(), scene.boundary.ravel()
    first, second = _neighbours(basins.shape)
    is_border = (flat[first] != flat[second]) & (flat[first] > 0) & (flat[second] > 0)
    first, second = first[is_border], second[is_border]
    ridge = np.where(strength[first] > strength[second], first, second)
    values = scene.prior.reshape(len(Label), -1)[:, ridge][[Label.WALL, Label.DOORWAY]].T
    values = np.column_stack([values, scene.seen.ravel()[ridge]])
    borders: dict[int, dict[int, Floats]] = defaultdict(dict)
    pairs = np.sort([flat[first], flat[second]], axis=0).T @ (flat.size, 1)
    order = np.argsort(pairs, kind="stable")
    keys, starts = np.unique(pairs[order], return_index=True)
    for pair, own in zip(keys.tolist(), np.split(values[order], starts[1:]), strict=False):
        a, b = divmod(pair, flat.size)
        borders[a][b] = borders[b][a] = own
    return borders
