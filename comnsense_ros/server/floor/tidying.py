"""Removing the corners of an outline that no wall accounts for."""

from __future__ import annotations

import math

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Point

MIN_HOLE = 0.04  # m2
_PINCH = 0.004  # m
_STRAIGHT = 0.012  # m


def largest_polygon(shape: BaseGeometry) -> shapely.Polygon:
    parts = [part for part in shapely.get_parts(shape) if isinstance(part, shapely.Polygon)]
    return max(parts, key=lambda part: part.area, default=shapely.Polygon())


def tidy(outline: shapely.Polygon, min_edge: float) -> shapely.Polygon:
    outline = shapely.orient_polygons(largest_polygon(outline.simplify(_STRAIGHT)))
    holes = [ring for ring in outline.interiors if shapely.Polygon(ring).area >= MIN_HOLE]
    rings = [
        _tidy_ring([(x, y) for x, y in ring.coords][:-1], min_edge)
        for ring in (outline.exterior, *holes)
    ]
    tidied = shapely.Polygon(rings[0], rings[1:]).simplify(_STRAIGHT)
    return largest_polygon(tidied) if tidied.is_valid else outline


def without_pinches(outline: shapely.Polygon) -> shapely.Polygon:
    """Edges that touch would cross once the plan is turned and rounded to millimetres."""
    if outline.minimum_clearance > _PINCH:
        return outline
    core = outline.buffer(-2 * _PINCH, join_style="mitre")
    return largest_polygon(core.buffer(1.5 * _PINCH, join_style="mitre").simplify(_PINCH / 4))


def _tidy_ring(ring: list[Point], min_edge: float) -> list[Point]:
    """Take out short edges, shortest first, for as long as that moves the outline little."""
    stuck: set[tuple[Point, Point]] = set()
    while len(ring) > 4:
        edges = [(ring[k - 1], ring[k]) for k in range(len(ring))]
        lengths = [math.inf if edge in stuck else math.dist(*edge) for edge in edges]
        k = int(np.argmin(lengths))
        if lengths[k] >= min_edge:
            break
        turned = ring[k - 3 :] + ring[: k - 3]
        shorter = _without_edge(turned, 2 * min_edge) if len(ring) > 5 else _cornered(turned)
        if shorter is None or len(shorter) < 4 or not shapely.linearrings(shorter).is_simple:
            stuck.add(edges[k])
        else:
            ring = shorter
    return ring


def _without_edge(ring: list[Point], reach: float) -> list[Point] | None:
    """The ring without its edge from corner 2 to corner 3."""
    z, a, b, c, d, e, *rest = ring
    corner = _crossing(a, b, c, d)
    if corner is not None and math.dist(corner, b) < reach:
        return [z, a, corner, d, e, *rest]
    # A small step between parallel edges: the shorter one moves into line with the longer.
    if math.dist(a, b) >= math.dist(c, d):
        corner = _crossing(a, b, d, e)
        if corner is not None and math.dist(corner, d) < reach:
            return [z, a, corner, e, *rest]
    else:
        corner = _crossing(z, a, c, d)
        if corner is not None and math.dist(corner, a) < reach:
            return [z, corner, d, e, *rest]
    return None


def _cornered(ring: list[Point]) -> list[Point] | None:
    z, a, b, c, d = ring
    corner = _crossing(a, b, c, d)
    near = corner is not None and math.dist(corner, b) < 2 * math.dist(b, c)
    return [z, a, corner, d] if corner is not None and near else None


def _crossing(a: Point, b: Point, c: Point, d: Point) -> Point | None:
    """Where the line through a and b meets the one through c and d."""
    u, v, p, q = b[0] - a[0], b[1] - a[1], d[0] - c[0], d[1] - c[1]
    if abs(u * q - v * p) < 1e-9:
        return None
    share = ((c[0] - a[0]) * q - (c[1] - a[1]) * p) / (u * q - v * p)
    return a[0] + share * u, a[1] + share * v
