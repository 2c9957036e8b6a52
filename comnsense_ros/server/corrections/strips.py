"""Geometry along a line: the strip beside it, the floor on its sides, the walls that share it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import shapely
from shapely import LineString, Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import AnySegment, Floats, Segment, as_point
from comnsense_ros.core.geometry.intervals import Span
from comnsense_ros.core.model.plan import Level, Space, Wall
from comnsense_ros.server.corrections.features import PARALLEL, Group, rewritten

THICKEST_WALL = 0.7  # m
_SHORTEST_WALL = 0.1  # m


class IdSource(Protocol):
    """Names the features that a correction adds."""

    def id_for(self, group: Group, kind: str, shape: BaseGeometry) -> str: ...

    def heir_of(self, space: Space, parts: Sequence[Polygon]) -> Polygon:
        """The part of a space that keeps its id."""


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


def spaces_near(level: Level, shape: BaseGeometry, reach: float = 0.0) -> list[Space]:
    tree = shapely.STRtree([space.outline for space in level.spaces])
    return [level.spaces[k] for k in np.sort(tree.query(shape, "dwithin", reach))]


def space_beside(
    spaces: Sequence[Space], line: Segment, side: int, reach: float = THICKEST_WALL
) -> Space | None:
    """The first space that is met from the line's middle, going left (1) or right (-1)."""
    ray = LineString(line.middle + np.outer([0.01, reach], side * line.normal))
    start = shapely.Point(ray.coords[0])
    met = [space for space in spaces if space.outline.intersects(ray)]
    return min(met, key=lambda s: s.outline.intersection(ray).distance(start), default=None)


def cut_walls(
    level: Level, gap_in: Callable[[Wall], Span | None], ids: IdSource, stub: float = _SHORTEST_WALL
) -> Level:
    """Take a stretch out of some walls. The longer remainder of each keeps its id."""

    def remainders(wall: Wall) -> list[Wall]:
        if not (gap := gap_in(wall)):
            return [wall]
        spans = [s for s in ((0.0, gap[0]), (gap[1], wall.length)) if s[1] - s[0] >= stub]
        parts = [replace(part_of(wall, span), edited=True) for span in spans]
        parts.sort(key=lambda part: -part.length)
        return parts[:1] + [
            replace(part, id=ids.id_for("walls", "wall", LineString(part.ends)))
            for part in parts[1:]
        ]

    return rewritten(level, "walls", remainders)


def beside(line: Segment, reach: float) -> Callable[[Wall], Span | None]:
    """For `cut_walls`: the stretch of each wall that runs within `reach` of a line."""
    return lambda wall: span_on(wall, line) if shared_length(line, wall, reach) > 0.02 else None


def polygons_in(shape: BaseGeometry, least_area: float = 1e-6) -> list[Polygon]:
    """The largest comes first."""
    parts = [p for p in shapely.get_parts(shape) if isinstance(p, Polygon) and p.area >= least_area]
    return sorted(parts, key=lambda part: -part.area)


def closed(shape: BaseGeometry, width: float) -> BaseGeometry:
    """The shape with gaps up to `width` filled, or with a negative one, such slivers removed."""
    return shape.buffer(width / 2, join_style="mitre").buffer(-width / 2, join_style="mitre")


def trimmed(shape: BaseGeometry, least_area: float = 1e-6) -> list[Polygon]:
    """Its polygons, without the hairlines that a cut along an edge leaves."""
    return polygons_in(closed(shape, -0.002).simplify(0.001), least_area)
