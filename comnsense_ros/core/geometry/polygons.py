"""Polygons out of what set operations leave."""

from __future__ import annotations

import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats

_HAIRLINE = 1e-3  # m


def largest(shape: BaseGeometry) -> Polygon:
    """The largest polygon in a shape, or an empty one."""
    parts = (part for part in shapely.get_parts(shape) if isinstance(part, Polygon))
    return max(parts, key=lambda part: part.area, default=Polygon())


def polygons_in(shape: BaseGeometry, least_area: float = 1e-6) -> list[Polygon]:
    """The largest comes first."""
    parts = [p for p in shapely.get_parts(shape) if isinstance(p, Polygon) and p.area >= least_area]
    return sorted(parts, key=lambda part: -part.area)


def closed(shape: BaseGeometry, width: float) -> BaseGeometry:
    """The shape with gaps up to `width` filled, or with a negative one, such slivers removed."""
    return shape.buffer(width / 2, join_style="mitre").buffer(-width / 2, join_style="mitre")


def enclosed_by(ring: Floats) -> Polygon:
    """The main area inside (n, 2) corners, where the ring may cross itself and double back."""
    area = shapely.make_valid(Polygon(ring), method="structure", keep_collapsed=False)
    return largest(closed(area, -_HAIRLINE))
