"""Large shapes in pieces. GEOS's buffers and overlays cost far more than linear time."""

from __future__ import annotations

from collections.abc import Iterator

import shapely
from shapely.geometry.base import BaseGeometry

Box = tuple[float, float, float, float]
_LONGEST = 20.0  # m


def tiles_of(shape: BaseGeometry, margin: float) -> Iterator[tuple[Box, BaseGeometry]]:
    """Boxes that cover all within `margin` of a shape, each with the part of it that near.

    The parts may touch themselves, which a buffer mends.
    """
    left, bottom, right, top = shape.bounds
    waiting = [((left - margin, bottom - margin, right + margin, top + margin), shape)]
    while waiting:
        (left, bottom, right, top), part = waiting.pop()
        if part.is_empty:
            continue
        if max(right - left, top - bottom) <= _LONGEST:
            yield (left, bottom, right, top), part
            continue
        x, y = (left + right) / 2, (bottom + top) / 2
        halves = [(left, bottom, x, top), (x, bottom, right, top)]
        if top - bottom > right - left:
            halves = [(left, bottom, right, y), (left, y, right, top)]
        waiting += [(half, clipped(part, half, margin)) for half in halves]


def clipped(shape: BaseGeometry, box: Box, margin: float = 0.0) -> BaseGeometry:
    left, bottom, right, top = box
    return shapely.clip_by_rect(shape, left - margin, bottom - margin, right + margin, top + margin)
