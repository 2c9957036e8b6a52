"""Stretches of a line, each given by its low and its high end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

Span = tuple[float, float]
_SHORTEST = 1e-6  # m, so that rounding leaves no slivers


def subtract(span: Span, gaps: Iterable[Sequence[float]]) -> Iterator[Span]:
    """Yield what the gaps leave of the span, in order. They may overlap and reach past it."""
    low, high = span
    for start, end in [*sorted(map(tuple, gaps)), (high, high)]:
        if min(start, high) - low > _SHORTEST:
            yield low, min(start, high)
        low = max(low, end)
