"""Patches of ceiling."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.geometry import Floats

LOWEST = 2.0  # m above the floor; lower down are shelves and lamps
_THICKNESS = 0.08  # m that one surface's samples spread over
_FEWEST = 5


def ceiling_patches(points: Floats, side: float, stride: int = 1) -> Floats:
    """(n, 3): for each square, a sample of the level surface overhead that most samples lie on.

    `points` lie on level surfaces, with z above the floor. One sample in `stride` is among them.
    """
    points = points[points[:, 2] > LOWEST].astype(np.float64)
    if not len(points):
        return np.empty((0, 3))
    squares = np.floor(points[:, :2] / side).astype(np.int64) @ np.array([2**20, 1])
    squares = np.unique(squares, return_inverse=True)[1]
    places = squares * (points[:, 2].max() + 1) + points[:, 2]
    order = np.argsort(places, kind="stable")
    points, squares, places = points[order], squares[order], places[order]
    ends = np.searchsorted(places, places + _THICKNESS)
    counts = ends - np.arange(len(ends))
    starts = np.flatnonzero(np.diff(squares, prepend=-1))
    # A model of a building has the top of the slab too, and as many samples on it.
    strong = np.flatnonzero(counts >= 0.7 * np.maximum.reduceat(counts, starts)[squares])
    patches, spots = [], points[:, :2] @ np.array([1, 1j])
    for first in strong[np.searchsorted(strong, starts)].tolist():
        first += counts[first : ends[first]].argmax()
        if counts[first] >= max(_FEWEST / stride, 2):
            surface = spots[first : ends[first]]
            middle = surface[np.abs(surface - surface.sum() / len(surface)).argmin()]
            patches.append([middle.real, middle.imag, points[first + len(surface) // 2, 2]])
    return np.reshape(patches, (-1, 3))
