"""Geometry along one line: the strip beside it, and what it shares with another."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import AnySegment, Floats, Segment, as_point
from comnsense_ros.core.geometry.intervals import Span
from comnsense_ros.core.geometry.segments import PARALLEL


def strip(line: Segment, across: Span, along: Span | None = None) -> Polygon:
    """The rectangle between two offsets to the left of a line."""
    (low, high), (near, far) = along or (0.0, line.length), across
    corners = np.array([(low, near), (high, near), (high, far), (low, far)])
    return Polygon(line.start + corners @ np.array([line.direction, line.normal]))


def span_on(line: Segment, shape: Segment | BaseGeometry) -> Span:
    points = shape.ends if isinstance(shape, Segment) else shapely.get_coordinates(shape)
    along = (points - line.start) @ line.direction
    return float(along.min()), float(along.max())


def _relative(line: Segment, other: Segment) -> tuple[complex, complex]:
    """The other's ends, along the line and to its left. NumPy would cost more than it saves."""
    origin = complex(*line.start)
    turn = line.length / (complex(*line.end) - origin)
    return (complex(*other.start) - origin) * turn, (complex(*other.end) - origin) * turn


def offset_of(line: Segment, other: Segment) -> float:
    """How far `other` lies to the left of `line`, where the two are closest to being abreast."""
    start, end = _relative(line, other)
    run = (end - start).real or 1e-12
    shares = (min(max((at - start.real) / run, 0.0), 1.0) for at in (0.0, line.length))
    return (start + (end - start) * sum(shares) / 2).imag


def part_of(line: AnySegment, span: Span) -> AnySegment:
    start, end = line.start + np.outer(span, line.direction)
    return replace(line, start=as_point(start), end=as_point(end))


def shifted(line: AnySegment, by: Floats) -> AnySegment:
    return replace(line, start=as_point(line.start + by), end=as_point(line.end + by))


def shared_length(line: Segment, other: Segment, reach: float) -> float:
    """How much of `line` has `other` beside it. It is negative across a gap between their ends."""
    start, end = _relative(line, other)
    if abs((end - start).real) < PARALLEL * other.length or abs(offset_of(line, other)) > reach:
        return -np.inf
    low, high = sorted((start.real, end.real))
    return min(high, line.length) - max(low, 0.0)
