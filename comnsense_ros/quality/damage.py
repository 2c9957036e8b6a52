"""Simulated faults. Each function returns which of a cloud's (n, 3) points are taken away."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats


def holes(points: Floats, radius: float, count: int, random: np.random.Generator) -> Bools:
    """It takes balls and cubes of about a patch's `radius`, as dark or shiny things do."""
    taken = np.zeros(len(points), dtype=bool)
    returned = np.flatnonzero(np.isfinite(points[:, 0]))
    if not len(returned):
        return taken
    order = returned[np.argsort(points[returned, 0])]
    along = points[order, 0]
    for centre in points[random.choice(returned, count)]:
        size = radius * random.uniform(0.7, 2.0)
        slab = order[slice(*np.searchsorted(along, (centre[0] - size, centre[0] + size)))]
        norm = random.choice((2, np.inf))
        taken[slab[np.linalg.norm(points[slab] - centre, ord=norm, axis=1) < size]] = True
    return taken


def uniform_thinning(points: Floats, spacing: float) -> Bools:
    """It takes all but the point nearest the middle of each cube, as in the paper."""
    returned = np.flatnonzero(np.isfinite(points[:, 0]))
    cubes, within = np.divmod(points[returned] / spacing, 1)
    order = np.argsort(((within - 0.5) ** 2).sum(axis=1))
    keys = cubes[order].astype(np.int64) @ np.array([1 << 40, 1 << 20, 1])
    taken = np.ones(len(points), dtype=bool)
    taken[returned[order[np.unique(keys, return_index=True)[1]]]] = False
    return taken
