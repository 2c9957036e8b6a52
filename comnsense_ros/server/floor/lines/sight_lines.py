"""How far the floor runs straight on, which tells along a hallway from across it."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats
from comnsense_ros.server.floor.evidence.grid import CELL, Grid

HALLWAY_RUN = 10.0  # m of straight floor; few rooms are as long
_STEP = 0.7  # cells


def free_runs(clear: Bools, grid: Grid, points: Floats, directions: Floats) -> Floats:
    """Give the (2, ...) metres of clear floor ahead of each point and behind it."""
    starts, ways = np.broadcast_arrays((points - grid.corner) / CELL, directions * _STEP)
    rays = np.stack([np.concatenate([starts, way], axis=-1) for way in (ways, -ways)])
    steps = _clear_steps(clear, rays.reshape(-1, 4), round(2 * HALLWAY_RUN / CELL / _STEP))
    return steps.reshape(rays.shape[:-1]) * _STEP * CELL


def runs_through(runs: Floats) -> Bools:
    """The floor goes on as a hallway's does, and not just to a wall nearby."""
    through: Bools = (runs.min(axis=0) > 2.0) & (runs.sum(axis=0) > HALLWAY_RUN)
    return through


@compiled
def _clear_steps(clear: Bools, rays: Floats, most: int) -> Floats:
    steps = np.full(len(rays), float(most))
    for index, (x, y, dx, dy) in enumerate(rays):
        for step in range(2, most):
            row, column = int(y + dy * step), int(x + dx * step)
            if not (0 <= row < len(clear) and 0 <= column < clear.shape[1] and clear[row, column]):
                steps[index] = step
                break
    return steps
