"""Polygons out of what set operations leave."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, Ints, Points

_HAIRLINE = 1e-3  # m

Shapes = NDArray[Any]


def largest(shape: BaseGeometry) -> Polygon:
    """The largest polygon in a shape, or an empty one."""
    if isinstance(shape, Polygon):
        return shape
    parts = (part for part in shapely.get_parts(shape) if isinstance(part, Polygon))
    return max(parts, key=lambda part: part.area, default=Polygon())


def polygons_in(shape: BaseGeometry, least_area: float = 1e-6) -> list[Polygon]:
    """The polygons in a shape, largest first."""
    parts = [p for p in shapely.get_parts(shape) if isinstance(p, Polygon) and p.area >= least_area]
    return sorted(parts, key=lambda part: -part.area)


def closed(shape: BaseGeometry, width: float) -> BaseGeometry:
    """The shape with gaps up to `width` filled, or with a negative one, such slivers removed."""
    return shape.buffer(width / 2, join_style="mitre").buffer(-width / 2, join_style="mitre")


def valid_parts(polygons: Shapes) -> list[Polygon]:
    """The polygons that have an area, with each invalid one mended and perhaps in several parts."""
    parts = shapely.get_parts(shapely.get_parts(_mended(np.array(polygons, object))))
    return list(parts[shapely.area(parts) > 0])


def _mended(polygons: Shapes) -> Shapes:
    broken = ~shapely.is_valid(polygons)
    polygons[broken] = shapely.make_valid(
        polygons[broken], method="structure", keep_collapsed=False
    )
    return polygons


def enclosed_by(ring: Floats) -> Polygon:
    """The main area inside (n, 2) corners, where the ring may cross itself and double back."""
    return enclosed_by_each(ring, [len(ring)])[0]


def enclosed_by_each(corners: Floats, sizes: Sequence[int]) -> list[Polygon]:
    """As `enclosed_by`, for rings of these sizes whose corners come in one array."""
    kept = _without_spikes(corners @ (1, 1j), np.cumsum([0, *sizes]))
    rings, ring = np.unique(np.arange(len(sizes)).repeat(sizes)[kept], return_inverse=True)
    polygons = np.full(len(sizes), Polygon())
    if len(rings):
        polygons[rings] = shapely.polygons(shapely.linearrings(corners[kept], indices=ring))
    return [one if isinstance(one, Polygon) else largest(one) for one in _mended(polygons)]


@compiled("c16[:] i8[:]")
def _without_spikes(corners: Points, firsts: Ints) -> Bools:
    """GEOS can lose a whole polygon to a spike, or to two corners that differ only by rounding."""
    kept = np.zeros(len(corners), np.bool_)
    for ring in range(len(firsts) - 1):
        own, count = list(range(firsts[ring], firsts[ring + 1])), -1
        while len(own) != count:
            count = len(own)
            own = [
                k for at, k in enumerate(own) if abs(corners[k] - corners[own[at - 1]]) > _HAIRLINE
            ]
            bent = own[:0]
            for at, k in enumerate(own):
                before = corners[own[at - 1]] - corners[k]
                after = corners[own[(at + 1) % len(own)]] - corners[k]
                if abs((before.conjugate() * after).imag) > _HAIRLINE / 10 * max(
                    abs(before), abs(after)
                ):
                    bent.append(k)
            own = bent
        for k in own:
            kept[k] = len(own) > 2
    return kept
