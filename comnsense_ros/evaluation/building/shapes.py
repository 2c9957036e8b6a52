"""Small conversions between segments and shapely's shapes."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import shapely
from shapely import LineString, Polygon
from shapely.geometry.base import BaseGeometry
from shapely.geometry.polygon import orient

from comnsense_ros.core.geometry import Segment, as_point


def band(base: Segment, near: float, far: float) -> Polygon:
    """It returns the rectangle between two distances to the left of `base`."""
    return Polygon([*(base.ends + base.normal * near), *(base.ends + base.normal * far)[::-1]])


def stretch(line: Segment, start: float, end: float) -> Segment:
    """It returns the part of `line` between two distances from its start."""
    ends = line.ends[0] + np.outer([start, end], line.direction)
    return Segment(as_point(ends[0]), as_point(ends[1]))


def polygons_in(area: BaseGeometry) -> list[Polygon]:
    return [part for part in shapely.get_parts(area) if isinstance(part, Polygon) and part.area]


def simplified(outline: Polygon, tolerance: float) -> Polygon:
    return polygons_in(outline.simplify(tolerance))[0]


def segments_in(lines: BaseGeometry) -> list[Segment]:
    return [
        Segment(as_point(start), as_point(end))
        for line in shapely.get_parts(lines)
        if isinstance(line, LineString)
        for start, end in pairwise(shapely.get_coordinates(line))
        if np.hypot(*(end - start)) > 1e-4
    ]


def edges_of(outline: Polygon) -> list[Segment]:
    """It returns the sides, holes included, each with the inside on its left."""
    return segments_in(orient(outline).boundary)
