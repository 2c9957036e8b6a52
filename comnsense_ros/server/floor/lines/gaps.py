"""Stretches of open floor across which a wall's line runs on: doorways, glass and open fronts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, left_of
from comnsense_ros.core.geometry.intervals import subtract
from comnsense_ros.core.geometry.segments import directions_of, lengths_of, near_pairs, relative
from comnsense_ros.server.floor.evidence.grid import Grid
from comnsense_ros.server.floor.lines.collinear import MAX_GAP, Collinear
from comnsense_ros.server.floor.lines.sight_lines import free_runs, runs_through

DOOR_WIDTHS = (0.5, 0.65, 1.3, 1.7), (0.0, 1.0, 1.0, 0.0)
"""Widths in metres, and how well each suits a door."""
DOOR_WALL = 2.0  # m to each side of a doorway, in which its wall should show
LONG_ROW = 2.0  # m of pieces in one square line, which are as often a wall as not
POCKET = 1.2  # m: the side walls of an open-fronted room are at least this long
ABREAST = 0.35  # m by which their ends may be out of line

_Gap = tuple[Floats, float, float]


@dataclass(frozen=True, eq=False)
class Gaps:
    ends: Floats
    wallness: Floats
    """How surely each continues a wall."""
    doorness: Floats
    """How surely it is a doorway."""
    fronts: Floats
    """Those that join the ends of two walls, and so lie on no wall's line."""


def find_gaps(
    lines: list[Collinear], wallness: Floats, walls: Bools, clear: Bools, grid: Grid
) -> Gaps:
    """`wallness` is each surface's. `walls` marks the likely ones, and `clear` the other floor."""
    found = [gap for line in lines for gap in _between_pieces(line, wallness[line.members])]
    in_line = len(found)
    deep = [line for line in lines if line.seen >= POCKET]
    if deep:
        odds = wallness[np.concatenate([line.members for line in deep])]
        pieces = np.concatenate([line.pieces for line in deep])
        found += _open_fronts(pieces[odds >= 0.5], odds[odds >= 0.5], clear, grid)
    ends = np.reshape([gap[0] for gap in found], (-1, 2, 2))
    kept = ~_spans_a_hallway(ends, clear, grid)
    wallness, doorness = np.reshape([gap[1:] for gap in found], (-1, 2))[kept].T
    doorness *= _opens_out(ends[kept], walls, grid)
    return Gaps(ends[kept], wallness, doorness, ends[in_line:][kept[in_line:]])


def _between_pieces(line: Collinear, wallness: Floats) -> Iterator[_Gap]:
    if len(wallness) < 2:
        return
    spans = relative(line.span, line.pieces)[0]
    by_length = line.square * line.seen**2 / (line.seen**2 + LONG_ROW**2)
    for low, high in subtract((0.0, float(lengths_of(line.span))), spans.tolist()):
        before = spans[:, 0] < low
        sides = min(wallness[before].max(initial=0), wallness[~before].max(initial=0))
        near = np.ptp(spans.clip(low - DOOR_WALL, high + DOOR_WALL), axis=1) @ wallness
        yield (
            line.span[0] + np.outer((low, high), directions_of(line.span)),
            max(sides * min(line.seen / (high - low) / 1.5, 1.0), by_length),
            float(np.interp(high - low, *DOOR_WIDTHS)) * min(near / (1.25 * DOOR_WALL), 1.0),
        )


def _open_fronts(walls: Floats, wallness: Floats, clear: Bools, grid: Grid) -> Iterator[_Gap]:
    """Join the free end of a wall to the end of the next wall abreast of it."""
    tips, ways = walls.reshape(-1, 2), (directions_of(walls)[:, None] * [[-1], [1]]).reshape(-1, 2)
    inward = np.repeat(left_of(directions_of(walls)), 2, axis=0)
    ahead = tips[:, None] + ways[:, None] * np.arange(0.45, 1.5, 0.07)[:, None]
    around = np.concatenate([ahead + side * inward[:, None] for side in (-0.05, 0.05)], axis=1)
    free = np.flatnonzero(clear[grid.cells(around)].all(axis=1))
    rays = tips[free, None] + np.array([0.05, MAX_GAP])[:, None] * inward[free, None]
    ray, wall = near_pairs(rays, walls, ABREAST)
    distances = relative(rays[ray], walls[wall])[0].min(axis=1, initial=np.inf) + 0.05
    order = np.lexsort((distances, ray))
    order = order[distances[order] > 0.6]
    for pair in order[np.unique(ray[order], return_index=True)[1]]:
        tip = free[ray[pair]]
        past = ((walls[wall[pair]] - tips[tip]) @ ways[tip]).max()
        if abs(past) < ABREAST:
            chord = tips[tip] + past / 2 * ways[tip] + np.outer((0, distances[pair]), inward[tip])
            yield chord if tip % 2 else chord[::-1], min(wallness[[tip // 2, wall[pair]]]), 0.0


def _spans_a_hallway(gaps: Floats, clear: Bools, grid: Grid) -> Bools:
    """Partitions often face each other across a hallway, whose floor runs far on both sides."""
    spots = gaps[:, :1] + np.array([0.3, 0.5, 0.7])[:, None] * np.diff(gaps, axis=1)
    normals = left_of(directions_of(gaps))[:, None]
    beside = gaps.mean(axis=1, keepdims=True) + np.array([[-1.3], [-0.4], [0.4], [1.3]]) * normals
    widths = free_runs(clear, grid, beside, directions_of(gaps)[:, None]).sum(axis=0)
    has_jambs = widths.min(axis=1) > lengths_of(gaps) + 0.5
    spans: Bools = runs_through(free_runs(clear, grid, spots, normals).max(axis=2)) & ~has_jambs
    return spans


def _opens_out(gaps: Floats, walls: Bools, grid: Grid) -> Bools:
    """A door has more room on both sides than its own width. The mouth of an alcove has not."""
    depths = np.array([[0.4, 0.9], [-0.4, -0.9]])[..., None]
    spots = gaps.mean(axis=1)[:, None, None] + depths * left_of(directions_of(gaps))[:, None, None]
    widths = free_runs(~walls, grid, spots, directions_of(gaps)[:, None, None]).sum(axis=0)
    opens: Bools = widths.max(axis=2).min(axis=1) > lengths_of(gaps) + 0.2
    return opens
