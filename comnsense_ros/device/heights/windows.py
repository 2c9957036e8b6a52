"""Windows: holes in a wall that end above the floor."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.model.report import Opening, OpeningKind
from comnsense_ros.device.extraction.columns import LEVEL, LEVELS
from comnsense_ros.device.extraction.elevations import STRIP, Elevations
from comnsense_ros.device.extraction.lines import FIRST, point_on
from comnsense_ros.device.extraction.strips import count_levels

_PANE = slice(13, 18)  # levels that nearly every window spans, above desks and sills
_KNEES = slice(2, 7)  # levels that a doorway spans, and a window does not
_NARROWEST = 5  # strips
_MULLION = 1  # strips
_PIER = 3  # strips of wall beside a window
_WELL_SEEN = 0.6  # of the wall round a window; a sparse wall is full of holes
_SILLS = (3, 15)  # levels


def find_windows(lines: Floats, elevations: Elevations, blank: Ints) -> list[Opening]:
    """Glass returns nothing, or what lies behind it, where the wall round it gives returns.

    `blank` has each strip's levels that were looked at in vain.
    """
    hit, starts = elevations.hit, elevations.starts
    hollow = (elevations.through | elevations.recessed | blank) & ~hit
    pane = (1 << _PANE.stop) - (1 << _PANE.start)
    strips = np.flatnonzero((count_levels(hit & pane) < 2) & (count_levels(hollow & pane) >= 2))
    line_of = np.searchsorted(starts, strips, side="right") - 1
    breaks = np.flatnonzero((np.diff(strips) > _MULLION + 1) | (np.diff(line_of) > 0)) + 1
    windows = []
    for low, high in pairwise([0, *breaks.tolist(), len(strips)]):
        if high - low < _NARROWEST:
            continue
        first, last, line = strips[low], strips[high - 1] + 1, lines[line_of[low]].tolist()
        start, end = starts[line_of[low] : line_of[low] + 2]
        if np.count_nonzero(hit[first:last]) < (last - first) / 4:
            continue  # It has no wall below or above.
        piers = hit[max(first - _PIER, start) : first], hit[last : min(last + _PIER, end)]
        if edges := _framed(*map(_unpacked, (hit[first:last], hollow[first:last], *piers))):
            left, right = (line[FIRST] + (at - start) * STRIP for at in (first, last))
            ends = point_on(line, left), point_on(line, right)
            windows.append(Opening(*ends, OpeningKind.WINDOW, edges[1] is not None, *edges))
    return windows


def _unpacked(masks: Ints) -> Bools:
    return np.asarray(masks[:, None] >> np.arange(LEVELS) & 1, bool)


def _framed(hit: Bools, hollow: Bools, *piers: Bools) -> tuple[float | None, float | None] | None:
    """The sill and the head of a hole with wall round it. Desks hide many sills."""
    sill, head = _edges(hit, hollow)
    if sill is None and hollow[:, _KNEES].mean() > 0.25:
        return None
    low = int(sill / LEVEL) + 1 if sill else _PANE.start
    levels = slice(low, int(head / LEVEL) if head else _PANE.stop)
    sides = sum(pier[:, levels].any(axis=0).mean() >= _WELL_SEEN for pier in piers)
    is_hole = hollow[:, levels].mean() > 0.5 > 5 * hit[:, levels].mean()
    # Without a sill it may be a doorway behind a desk, unless there is wall below.
    is_framed = sides + (head is not None) >= (2 if sill else 3 - hit[:, _KNEES].any())
    return (sill, head) if is_hole and is_framed else None


def _edges(hit: Bools, hollow: Bools) -> tuple[float | None, float | None]:
    """The heights at which the hole meets wall below and above, where that was seen."""
    is_wall = hit.mean(axis=0) > np.maximum(0.2, hollow.mean(axis=0))
    is_hole = hollow.mean(axis=0) > 0.3
    middle = (_PANE.start + _PANE.stop) // 2
    below, above = np.flatnonzero(is_wall[:middle]), middle + np.flatnonzero(is_wall[middle:])
    sill = head = None
    if len(below) and _SILLS[0] <= below[-1] + 1 <= _SILLS[1] and _is_solid(hit, below[-1] - 1):
        sill = float(below[-1] + 0.75) * LEVEL
    if len(above) and is_hole[above[0] - 2 : above[0]].any() and _is_solid(hit, above[0]):
        head = float(above[0] + 0.25) * LEVEL
    return sill, head


def _is_solid(hit: Bools, level: int) -> bool:
    """Whether this level or the next is wall nearly all along."""
    return bool(hit[:, level : level + 2].any(axis=1).mean() > _WELL_SEEN)
