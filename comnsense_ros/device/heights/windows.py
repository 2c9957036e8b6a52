"""Windows: holes in a wall that end above the floor."""

from __future__ import annotations

from functools import reduce
from itertools import pairwise
from operator import or_

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats, Ints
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


def find_windows(
    lines: Floats, elevations: Elevations, blank: Ints, narrowest: int = _NARROWEST
) -> list[Opening]:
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
        if high - low < narrowest:
            continue
        first, last, line = strips[low], strips[high - 1] + 1, lines[line_of[low]].tolist()
        start, end = starts[line_of[low] : line_of[low] + 2]
        if np.count_nonzero(hit[first:last]) < (last - first) / 4:
            continue  # It has no wall below or above.
        piers = hit[max(first - _PIER, start) : first], hit[last : min(last + _PIER, end)]
        if edges := _framed(hit[first:last], hollow[first:last], piers):
            left, right = (line[FIRST] + (at - start) * STRIP for at in (first, last))
            ends = point_on(line, left), point_on(line, right)
            windows.append(Opening(*ends, OpeningKind.WINDOW, edges[1] is not None, *edges))
    return windows


@compiled("i8[:]")
def _shares(masks: Ints) -> list[float]:
    """Give the share of the strips that has each level."""
    counts = [0.0] * LEVELS
    for mask in masks:
        for level in range(LEVELS):
            counts[level] += mask >> level & 1
    return [count / len(masks) for count in counts]


def _mean(values: list[float]) -> float:
    return sum(values) / max(len(values), 1)


def _framed(
    hit: Ints, hollow: Ints, piers: tuple[Ints, Ints]
) -> tuple[float | None, float | None] | None:
    """The sill and the head of a hole with wall round it. Desks hide many sills."""
    wall, hole = _shares(hit), _shares(hollow)
    sill, head = _edges(hit, wall, hole)
    if sill is None and _mean(hole[_KNEES]) > 0.25:
        return None
    low = int(sill / LEVEL) + 1 if sill else _PANE.start
    levels = slice(low, int(head / LEVEL) if head else _PANE.stop)
    if not _mean(hole[levels]) > 0.5 > 5 * _mean(wall[levels]):
        return None
    beside = (1 << levels.stop) - (1 << levels.start)
    seen = (reduce(or_, pier.tolist(), 0) & beside for pier in piers)
    sides = sum(side.bit_count() / beside.bit_count() >= _WELL_SEEN for side in seen)
    # Without a sill it may be a doorway behind a desk, unless there is wall below.
    is_framed = sides + (head is not None) >= (2 if sill else 3 - any(wall[_KNEES]))
    return (sill, head) if is_framed else None


def _edges(hit: Ints, wall: list[float], hole: list[float]) -> tuple[float | None, float | None]:
    """The heights at which the hole meets wall below and above, where that was seen."""
    walled = [level for level in range(LEVELS) if wall[level] > max(0.2, hole[level])]
    middle = (_PANE.start + _PANE.stop) // 2
    below = max((level for level in walled if level < middle), default=0)
    above = min((level for level in walled if level >= middle), default=0)
    sill = head = None
    if _SILLS[0] <= below + 1 <= _SILLS[1] and _is_solid(hit, below - 1):
        sill = (below + 0.75) * LEVEL
    if above and max(hole[above - 2 : above]) > 0.3 and _is_solid(hit, above):
        head = (above + 0.25) * LEVEL
    return sill, head


def _is_solid(hit: Ints, level: int) -> bool:
    """Whether this level or the next is wall nearly all along."""
    return bool(np.count_nonzero(hit & 3 << level) / len(hit) > _WELL_SEEN)
