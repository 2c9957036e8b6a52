"""Which cells make one space: a watershed of the prior, whose basins merge across open floor."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.geometry.components import components, windows_of
from comnsense_ros.core.geometry.raster import dilated, eroded, label_sums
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
    cores = eroded(eroded((scene.boundary < CLEAR) & (scene.floor > outside)))
    basins, count = components(cores, False)
    blocks, _ = components(eroded(outside > 0.5), False)
    sizes = np.bincount(blocks.ravel())
    # Floor that was all seen, with spaces and walls all round it, is not outdoors.
    is_outside = np.bincount(blocks[scene.patch.free], minlength=len(sizes)) < 0.9 * sizes
    is_outside &= (sizes * CELL**2 > SMALLEST / 2) & (np.arange(len(sizes)) > 0)
    seeds = basins - ~cores
    seeds[is_outside.take(blocks)] = 0
    grown = _flooded(seeds, scene.boundary)
    space_of = _merged(grown, count, scene)
    seen, free = (
        np.bincount(
            space_of, label_sums(grown, scene.floor * cells, count + 1) * CELL**2, count + 1
        )
        for cells in (scene.seen, scene.patch.free)
    )
    space_of[((seen < SMALLEST) | (free < SMALLEST / 4))[space_of]] = 0
    regions = space_of.astype(np.int32).take(grown)
    _tidy(regions, scene)
    numbers = np.cumsum(np.bincount(regions.ravel())[1:] > 0)
    return np.asarray(np.r_[0, numbers].astype(np.int32).take(regions))


def _tidy(regions: Ints, scene: Scene) -> None:
    """Fill the narrow, unseen islands in rooms, which are racks, and drop small stray rooms."""
    boxes = windows_of(regions)
    odds = scene.prior[Label.ROOM] - scene.prior[Label.HALLWAY]
    is_room = label_sums(regions, odds, int(regions.max()) + 1) > 0
    for number, tight in boxes.items():
        box = tuple(slice(max(own.start - 1, 0), own.stop + 1) for own in tight)
        window, own = regions[box], regions[box] == number
        if own.sum() * CELL**2 < SMALL_ROOM:
            if len(boxes) > 2 and not window[dilated(own) & ~own].any():
                window[own] = 0
        elif is_room[number]:
            around = np.ones((own.shape[0] + 2, own.shape[1] + 2), bool)
            around[1:-1, 1:-1] = ~own
            islands, count = components(around, False)
            for island in (islands[1:-1, 1:-1] == k for k in range(2, count + 1)):
                is_built = scene.patch.tall[box][dilated(island)].any()
                is_unseen = not is_built and scene.patch.free[box][island].mean() < 0.5
                if is_unseen and scene.patch.grid.grown(~island, RACK / 2 - 1e-6).all():
                    window[island] = number


@compiled("i4[:,:] f4[:,:]")
def _flooded(seeds: Ints, boundary: Floats) -> Ints:
    """Give each cell of -1 the seed that it reaches across the least boundary, in raster sweeps."""
    (rows, columns), grown = seeds.shape, seeds.copy()
    costs, open_cells = np.zeros(seeds.shape, np.float32), []
    for row in range(rows):
        for column in range(columns):
            if seeds[row, column] < 0:
                costs[row, column] = np.inf
                open_cells.append((row, column))
    changed = True
    while changed:
        changed = False
        for step in 1, -1:
            for row, column in open_cells[::step]:
                for y, x in (row - step, column), (row, column - step):
                    if 0 <= y < rows and 0 <= x < columns:
                        total = (
                            costs[y, x] + boundary[row, column] ** 2 + boundary[y, x] ** 2 + 0.02
                        )
                        if np.float32(total) < costs[row, column]:
                            costs[row, column], grown[row, column] = total, grown[y, x]
                            changed = True
    return np.maximum(grown, 0)


def _merged(basins: Ints, count: int, scene: Scene) -> Ints:
    """Greedy edge contraction: the pair with the most open boundary for its size goes first."""
    borders = _borders(basins, scene)
    areas = label_sums(basins, scene.floor, count + 1) * CELL**2
    hallway = label_sums(basins, scene.prior[Label.HALLWAY], count + 1) * CELL**2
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
    steps = basins.shape[1], 1  # the rim is outside, so no border wraps round it
    firsts = [np.flatnonzero(flat[:-step] != flat[step:]) for step in steps]
    first = np.concatenate(firsts)
    second = first + np.repeat(steps, [*map(len, firsts)])
    is_border = (flat[first] > 0) & (flat[second] > 0)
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
