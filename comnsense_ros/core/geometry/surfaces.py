"""Flat patches of a set of points, and the vertical that walls and floors agree on."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints

_CELL = 0.5
_FEWEST_POINTS = 8
_THIN, _BROAD = 0.035, 0.06
"""Standard deviations across and along a flat patch."""
_TOLERANCES = tuple(map(math.radians, (25, 15, 8, 5, 3)))
_FEWEST_PATCHES = 12
_WEAKEST_HOLD = 3.0
_LEAST_AGREEMENT = 0.4


@dataclass(frozen=True, eq=False)
class Surfaces:
    normals: Floats
    """(n, 3), of the flat patches."""
    agreement: float
    """Of the cells that several views saw, the share that is flat. Low if the views disagree."""
    shared: int
    """How many cells several views saw."""


def cell_keys(points: Floats, size: float) -> Ints:
    """One number for each cube of that size; they repeat after two million cubes."""
    cells = np.floor(points / size).astype(np.int64) & (2**21 - 1)
    keys: Ints = cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]
    return keys


def find_surfaces(points: Floats, views: Ints | None = None) -> Surfaces:
    """`views` numbers the view that each point came from."""
    if not len(points):
        return Surfaces(np.empty((0, 3)), 0.0, 0)
    # Walls of drawn and simulated buildings lie on round numbers, where cells would split them.
    shifted = points + 0.37 * _CELL
    _, cell, counts = np.unique(cell_keys(shifted, _CELL), return_inverse=True, return_counts=True)
    full = counts >= _FEWEST_POINTS

    def mean(values: Floats | Ints) -> Floats:
        means: Floats = np.bincount(cell, values)[full] / counts[full]
        return means

    local = np.ascontiguousarray((shifted - np.floor(shifted / _CELL) * _CELL).T)
    centres = [mean(axis) for axis in local]
    covariances = np.empty((int(full.sum()), 3, 3))
    for row in range(3):
        for column in range(row + 1):
            product = mean(local[row] * local[column])
            covariances[:, row, column] = product - centres[row] * centres[column]
    variances, axes = np.linalg.eigh(covariances)
    flat = (variances[:, 0] < _THIN**2) & (variances[:, 1] > _BROAD**2)
    shared = np.ones(len(flat), bool) if views is None else mean(views**2) - mean(views) ** 2 > 0.2
    agreement = float(flat[shared].mean()) if shared.any() else 0.0
    return Surfaces(axes[flat, :, 0], agreement, int(shared.sum()))


def find_vertical(normals: Floats, guess: Floats) -> Floats | None:
    """The direction near `guess` that walls run along and floors face, if they settle one."""
    up = guess
    for tolerance in _TOLERANCES:
        cosines = np.abs(normals @ up)
        walls, floors = (
            normals[cosines < math.sin(tolerance)],
            normals[cosines > math.cos(tolerance)],
        )
        cost = walls.T @ walls + len(floors) * np.eye(3) - floors.T @ floors
        costs, axes = np.linalg.eigh(cost)
        if len(walls) + len(floors) < _FEWEST_PATCHES or costs[1] - costs[0] < _WEAKEST_HOLD:
            return None
        up = axes[:, 0] * np.sign(axes[:, 0] @ guess)
    return up if len(walls) + len(floors) >= _LEAST_AGREEMENT * len(normals) else None


def turn_to_z(up: Floats) -> Floats:
    """The smallest rotation that takes a unit vector to +z; a half turn about x for -z."""
    x, y, z = up
    if z < -1 + 1e-9:
        return np.diag([1.0, -1.0, -1.0])
    cross = np.array([[0, 0, -x], [0, 0, -y], [x, y, 0]])
    turn: Floats = np.eye(3) + cross + cross @ cross / (1 + z)
    return turn


UP_VECTORS = {
    "z": (0, 0, 1.0),
    "y": (0, 1.0, 0),
    "x": (1.0, 0, 0),
    "-z": (0, 0, -1.0),
    "-y": (0, -1.0, 0),
    "-x": (-1.0, 0, 0),
}
