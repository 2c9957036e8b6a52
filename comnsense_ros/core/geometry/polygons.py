"""Polygons out of what set operations leave."""

from __future__ import annotations

import numpy as np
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
    # GEOS can lose a whole polygon to a spike, or to two corners that differ only by rounding.
    corners, count = ring @ (1, 1j), -1
    while len(corners) not in (0, count):
        count = len(corners)
        corners = corners[np.abs(corners - np.roll(corners, 1)) > _HAIRLINE]
        before, after = np.roll(corners, 1) - corners, np.roll(corners, -1) - corners
        longer = np.maximum(np.abs(before), np.abs(after))
        corners = corners[np.abs((before.conj() * after).imag) > _HAIRLINE / 10 * longer]
    polygon = Polygon(np.column_stack([corners.real, corners.imag]) if len(corners) > 2 else ())
    return largest(shapely.make_valid(polygon, method="structure", keep_collapsed=False))
