"""Places where the floor narrows to the width of a door and widens again."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, left_of
from comnsense_ros.core.geometry.segments import directions_of, lengths_of
from comnsense_ros.server.floor.grid import CELL, Grid

MIN_WIDTH = 0.5  # m
BEARINGS = 12
WIDENING = 0.45  # m more than the neck's own width, on both sides
LOOK_AHEAD = (0.4, 0.7, 1.0, 1.3)  # m
_BATCH = 2000


def find_necks(grid: Grid, solid: Bools, max_width: float) -> Floats:
    """(n, 2, 2) chords from solid to solid, several at each neck."""
    clearance = ndimage.distance_transform_edt(~solid).astype(np.float32) * CELL
    rows, columns = np.nonzero((clearance > MIN_WIDTH / 2) & (clearance < max_width / 2 + CELL))
    here = clearance[rows, columns]
    saddle = np.zeros(len(rows), bool)
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        across = [clearance[rows + k * down, columns + k * right] for k in (-1, 1, -2, 2)]
        along = [clearance[rows + k * right, columns - k * down] for k in (-2, 2)]
        ridge = (here >= np.maximum(*across[:2])) & (here > np.maximum(*across[2:]) + CELL / 2)
        saddle |= ridge & (np.minimum(*along) >= here - CELL / 2)
    centres = (np.stack([columns, rows], axis=1)[saddle] + 0.5) * CELL + grid.corner
    batches = np.array_split(centres, len(centres) // _BATCH + 1)
    chords = np.concatenate([_shortest_chords(grid, solid, own, max_width) for own in batches])
    return chords[widens(grid, solid, chords)]


def _clear_run(grid: Grid, solid: Bools, starts: Floats, ways: Floats, reach: float) -> Floats:
    """How far each (..., 2) ray gets, up to `reach`."""
    starts, ways = np.broadcast_arrays((starts - grid.corner) / CELL, ways)
    steps = _free_steps(
        solid, np.concatenate([starts, ways], -1).reshape(-1, 4), int(2 * reach / CELL + 1.5)
    )
    return steps.reshape(starts.shape[:-1]) * (CELL / 2)


@compiled
def _free_steps(solid: Bools, rays: Floats, most: int) -> Floats:
    """Half cells up to the first solid one, for rays x, y, dx, dy."""
    steps = np.full(len(rays), float(most))
    for index, (x, y, dx, dy) in enumerate(rays):
        for step in range(most):
            row, column = int(y + dy * step / 2), int(x + dx * step / 2)
            if (
                not (0 <= row < solid.shape[0] and 0 <= column < solid.shape[1])
                or solid[row, column]
            ):
                steps[index] = step
                break
    return steps


def _shortest_chords(grid: Grid, solid: Bools, centres: Floats, max_width: float) -> Floats:
    angles = np.arange(2 * BEARINGS) * math.pi / BEARINGS
    ways = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    runs = _clear_run(grid, solid, centres[:, None], ways[None], max_width / 2 + 2 * CELL)
    runs[runs >= max_width / 2 + 2 * CELL] = np.inf
    widths = runs[:, :BEARINGS] + runs[:, BEARINGS:]
    # Doors mostly lie square to the building, as the grid does.
    best = np.argmin(widths + CELL * (np.arange(BEARINGS) % (BEARINGS // 2) > 0), axis=1)
    index = np.flatnonzero(widths[np.arange(len(best)), best] <= max_width)
    both = np.stack([best[index] + BEARINGS, best[index]], axis=1)
    chords: Floats = centres[index, None] + ways[both] * runs[index[:, None], both, None]
    return chords


def widens(grid: Grid, solid: Bools, chords: Floats) -> Bools:
    """A hallway is as narrow before and after a chord across it; the floor at a door is not."""
    if not len(chords):
        return np.zeros(0, bool)
    widths, along = lengths_of(chords), directions_of(chords)
    middles, wide = chords.mean(axis=1), np.ones(len(chords), bool)
    for side in (1, -1):
        ahead = side * left_of(along)
        depth = _clear_run(grid, solid, middles + ahead * CELL, ahead, LOOK_AHEAD[-1]) + CELL
        spots = middles[:, None] + ahead[:, None] * np.array(LOOK_AHEAD)[:, None]
        spans = sum(_clear_run(grid, solid, spots, way * along[:, None], 2.0) for way in (1, -1))
        reached = np.array(LOOK_AHEAD) < depth[:, None]
        wide &= np.any(reached & (spans > widths[:, None] + WIDENING), axis=1)
    return wide
