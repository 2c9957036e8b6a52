"""Places where the floor narrows to the width of a door and widens again."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Floats, left_of
from comnsense_ros.server.floor.grid import CELL, Grid
from comnsense_ros.server.floor.segments import directions_of, lengths_of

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
    found = [np.empty((0, 2, 2))]
    for first in range(0, len(centres), _BATCH):
        chords = _shortest_chords(grid, solid, centres[first : first + _BATCH], max_width)
        found.append(chords[widens(grid, solid, chords)])
    return np.concatenate(found)


def _clear_run(grid: Grid, solid: Bools, starts: Floats, ways: Floats, reach: float) -> Floats:
    """How far each (..., 2) ray gets, up to `reach`."""
    steps = np.arange(0, reach + CELL, CELL / 2)
    blocked = solid[grid.cells(starts[..., None, :] + ways[..., None, :] * steps[:, None])]
    blocked[..., -1] = True
    return steps[blocked.argmax(axis=-1)]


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
    return centres[index, None] + ways[both] * runs[index[:, None], both, None]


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
