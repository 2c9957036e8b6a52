"""Following a wall's line across its gaps.

A laser sees a partition as pieces of wall and of the furniture along it, with glass and doors
between them. Pieces in a row make a partition for as long as they outweigh their gaps.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, left_of
from comnsense_ros.core.geometry.segments import directions_of, ends_of, lengths_of, near_pairs
from comnsense_ros.server.floor.grid import CELL
from comnsense_ros.server.floor.sight import Sight
from comnsense_ros.server.floor.surfaces import Surface

REACH = 9.0  # m each way
MIN_SEED = 0.6  # m
LONG_WALL = 2.0  # m: sets the directions that count as square nearby
BAND = (-0.25, -0.15, -0.05, 0.05)  # m before a face, where things count as in line
UNSEEN = 0.4  # what a metre of unseen floor is worth, against one of faces
MEETING_A_WALL = 1.2  # m of gap that it is worth
MIN_GAP = 0.5  # m; a narrower one is closed


def follow_partitions(
    sight: Sight, surfaces: list[Surface], solid: Bools, max_gap: float
) -> tuple[Floats, Floats]:
    """The stretches of partition, and the gaps between them."""
    ends = ends_of(surfaces)
    faces = sight.grid.stroke(ends)
    steps = np.arange(0, REACH, CELL / 2)
    stretches, gaps = [], []
    for middle, direction, length in _seeds(ends):
        across = np.outer(BAND, left_of(direction))[:, None]
        for way in (direction, -direction):
            line = middle + steps[:, None] * way
            cells = sight.grid.cells(line + across)
            on_face, in_solid = faces[cells].max(axis=0), solid[cells].max(axis=0)
            worth = np.where(on_face, 1.0, np.where(in_solid, UNSEEN, -1.0)) * CELL / 2
            crossed = sight.walked[cells][1:3].max(axis=0)
            runs = list(_runs(worth, crossed, in_solid, length / 2, max_gap))
            line -= CELL * left_of(direction)
            stretches += [line[[first, end - 1]] for first, end in runs]
            gaps += [line[[before[1] - 1, after[0]]] for before, after in pairwise(runs)]
    return np.reshape(stretches, (-1, 2, 2)), np.reshape(gaps, (-1, 2, 2))


def _seeds(ends: Floats) -> Iterator[tuple[Floats, Floats, float]]:
    """Faces that stand square to a long wall nearby, turned exactly so."""
    lengths = lengths_of(ends)
    seeds, long = ends[lengths >= MIN_SEED], ends[lengths >= LONG_WALL]
    seed, wall = near_pairs(seeds, long, 5.0)
    own, theirs = directions_of(seeds) @ (1, 1j), directions_of(long) @ (1, 1j)
    skews = np.angle((theirs[wall] / own[seed]) ** 4) / 4
    weights = lengths_of(long)[wall] ** 2 * (np.abs(skews) < np.radians(7))
    total = np.bincount(seed, weights, len(seeds))
    turned = own * np.exp(1j * np.bincount(seed, weights * skews, len(seeds)) / (total + 1e-9))
    for k in np.flatnonzero(total):
        direction = np.array([turned[k].real, turned[k].imag])
        yield seeds[k].mean(axis=0), direction, float(lengths_of(seeds[k]))


def _runs(
    worth: Floats, crossed: Bools, in_solid: Bools, credit: float, max_gap: float
) -> Iterator[tuple[int, int]]:
    """The standing runs of samples, up to the one after which going on no longer pays."""
    standing = (worth > 0) & ~crossed
    edges = np.flatnonzero(np.diff(standing, prepend=False, append=False)).reshape(-1, 2).tolist()
    runs: list[list[int]] = []
    for first, end in edges:
        gap = (first - runs[-1][1]) * CELL / 2 if runs else 0.0
        if gap > max_gap:
            break
        if runs and gap < MIN_GAP and not crossed[runs[-1][1] : first].any():
            runs[-1][1] = end
        else:
            runs.append([first, end])
    totals = credit + np.cumsum(worth)
    best, kept = -np.inf, 0
    for count, (first, end) in enumerate(runs, 1):
        if totals[first] < 0:
            break
        total = totals[end - 1] + MEETING_A_WALL * in_solid[first:end].any()
        if total > best or (total > best - MEETING_A_WALL and not in_solid[runs[kept - 1][1] - 1]):
            best, kept = total, count
    yield from ((first, end) for first, end in runs[:kept])
