"""Stretches of a line, each given by its low and its high end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from comnsense_ros.core.geometry import Bools

Span = tuple[float, float]
_SHORTEST = 1e-6  # m, so that rounding leaves no slivers


def subtract(span: Span, gaps: Iterable[Sequence[float]]) -> Iterator[Span]:
    """Yield what the gaps leave of the span, in order. They may overlap and reach past it."""
    low, high = span
    for start, end in [*sorted(map(tuple, gaps)), (high, high)]:
        if min(start, high) - low > _SHORTEST:
            yield low, min(start, high)
        low = max(low, end)


def true_runs(mask: Bools) -> list[list[int]]:
    """The start and the stop, as of a slice, of each run of true values."""
    padded = np.concatenate(([False], mask, [False]))
    runs: list[list[int]] = np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).tolist()
    return runs
