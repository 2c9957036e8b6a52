"""Polygons out of what set operations leave."""

from __future__ import annotations

import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry


def largest(shape: BaseGeometry) -> Polygon:
    """The largest polygon in a shape, or an empty one."""
    parts = (part for part in shapely.get_parts(shape) if isinstance(part, Polygon))
    return max(parts, key=lambda part: part.area, default=Polygon())
