"""Closed doors: a flat stretch of door width that lies a little behind the wall on both sides."""

from __future__ import annotations

import math

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Bools, Floats, Ints

WIDTHS = (7, 19)  # strips
SINGLE_WIDTH = 12  # strips; a wider door needs its lintel seen
FLANK = 3  # strips of wall on each side
MIN_DEPTH = 0.022  # m, less than any real recess, as edges blur
MIN_WEIGHT = 1.0  # of a strip's samples


def find_recesses(starts: Ints, relief: Floats) -> list[tuple[int, int, int, bool]]:
    """Each door's line, its first and last strip (exclusive), and whether it has a lintel.

    `relief` is (strips, 2, 2): below and above door height, the weight and the weighted depth.
    """
    known = relief[:, 0, 0] >= MIN_WEIGHT
    depth = relief[:, 0, 1] / np.maximum(relief[:, 0, 0], 1e-9)
    return _find_recesses(starts, relief, depth, known)


@compiled("i8[:] f8[:,:,:] f8[:] b1[:]")
def _find_recesses(
    starts: Ints, relief: Floats, depth: Floats, known: Bools
) -> list[tuple[int, int, int, bool]]:
    doors = []
    for line in range(len(starts) - 1):
        first = starts[line] + FLANK - 1
        while first + WIDTHS[0] + FLANK - 1 <= starts[line + 1]:
            best, best_first, best_end, lintel = 0.0, 0, 0, False
            for start in range(first, first + 3):
                for end in range(start + WIDTHS[0], start + WIDTHS[1] + 1):
                    if end + FLANK - 1 > starts[line + 1]:
                        break
                    is_known = known[start] & known[start - 2] & known[end - 1] & known[end + 1]
                    step = min(depth[start + 1] - depth[start - 2], depth[end - 2] - depth[end + 1])
                    if not is_known or step < MIN_DEPTH:
                        continue
                    own = starts[line : line + 2]
                    contrast, wall = _contrast(depth, known, start, end, own, step)
                    if contrast > best:
                        weight = total = 0.0
                        for at in range(start, end):
                            weight, total = weight + relief[at, 1, 0], total + relief[at, 1, 1]
                        seen = weight > (end - start) * MIN_WEIGHT / 2
                        flush = total / max(weight, 1e-9) - wall < contrast / 3
                        if flush if seen else end - start <= SINGLE_WIDTH:
                            best, best_first, best_end, lintel = contrast, start, end, seen
            if best > 0 and best_first < first + 2:
                doors.append((line, best_first, best_end, lintel))
                first = best_end
            first += 1
    return doors


@subroutine
def _contrast(
    depth: Floats, known: Bools, first: int, end: int, line: Ints, step: float
) -> tuple[float, float]:
    """How clearly a stretch is recessed (0 if not), and the depth of the wall beside it."""
    before = _moments(depth, known, max(first - FLANK, line[0]), first)[1]
    after = _moments(depth, known, end, min(end + FLANK, line[1]))[1]
    strips, leaf, _ = _moments(depth, known, first, end)
    contrast, spread = leaf - max(before, after), _moments(depth, known, first + 1, end - 1)[2]
    level = abs(before - after) < contrast and spread < contrast / 3.5
    if not MIN_DEPTH < contrast < 1.3 * step or not level or strips < 0.8 * (end - first):
        return 0.0, 0.0
    # The edges count too, so that the best stretch is the whole leaf and no more.
    edges = depth[first] - depth[first - 1] + depth[end - 1] - depth[end]
    return contrast + 0.1 * max(edges, 0.0), (before + after) / 2


@subroutine
def _moments(depth: Floats, known: Bools, first: int, end: int) -> tuple[float, float, float]:
    """Give the number of known strips in a stretch, and their depths' mean and deviation."""
    count = total = squares = 0.0
    for at in range(first, end):
        if known[at]:
            count, total, squares = count + 1, total + depth[at], squares + depth[at] * depth[at]
    mean = total / count
    return count, mean, math.sqrt(max(squares / count - mean * mean, 0.0))
