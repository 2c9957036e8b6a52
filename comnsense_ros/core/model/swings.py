"""Which way doors open. No sensor tells, so it is assumed until a person says."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.plan import Door, Side, Space, Swing

WIDEST_LEAF = 1.25
"""A wider door has two leaves."""
ANGLES = tuple(range(0, 91, 10))
"""An arc has a point at each of these degrees."""
_ARC = np.radians(ANGLES)[:, None]
_SIDES: dict[Side, int] = {"left": 1, "right": -1}
_CUPBOARD = 2.5  # m², into which no door opens
_CLEAR = 0.98
"""A leaf that sweeps this share of floor only grazes a wall."""


def swing_of(door: Door, spaces: Mapping[str, Space]) -> Swing:
    """A door opens into the smaller of its rooms, or out of a hallway, against the nearer wall.

    Where a wall is in the leaf's way, it opens otherwise.
    """
    if door.swing:
        return door.swing
    beside = _spaces_beside(door, spaces)

    def preference(side: Side) -> tuple[int, float]:
        if side not in beside:
            return 1, 0.0
        area = beside[side].outline.area
        if area < _CUPBOARD:
            return 3, -area
        return 0 if beside[side].kind == "room" else 2, area

    shares = {}
    for side in sorted(_SIDES, key=preference):
        if side not in beside:
            return Swing("start", side)
        outline, out = beside[side].outline, door.normal * _SIDES[side]
        face = door.ends + out * outline.distance(shapely.Point(door.middle))
        gaps = shapely.distance(shapely.points(face + out * 0.6), outline.boundary).round(3)
        for end in np.argsort(gaps, kind="stable"):
            swing = Swing("end" if end else "start", side)
            swept = shapely.polygons(leaves(face[end], face[1 - end], out))
            on_floor = shapely.area(shapely.intersection(swept, outline)).sum()
            shares[swing] = on_floor / shapely.area(swept).sum()
            if shares[swing] > _CLEAR:
                return swing
    return max(shares, key=shares.__getitem__)


def is_sliding(door: Door) -> bool:
    return door.automatic and door.swing is None


def leaves(hinge: Floats, latch: Floats, side: Floats) -> Floats:
    """(n, m, 2): each leaf's arc from shut to wide open, and then its hinge."""
    pairs = [(hinge, latch)]
    if np.hypot(*(latch - hinge)) > WIDEST_LEAF:
        pairs = [(hinge, (hinge + latch) / 2), (latch, (hinge + latch) / 2)]
    arcs = (
        [*(at + np.cos(_ARC) * (tip - at) + np.sin(_ARC) * side * np.hypot(*(tip - at))), at]
        for at, tip in pairs
    )
    return np.array(list(arcs))


def _spaces_beside(door: Door, spaces: Mapping[str, Space]) -> dict[Side, Space]:
    probes = [shapely.Point(door.middle + step * door.normal) for step in (0.4, -0.4)]
    beside: dict[Side, Space] = {}
    for space in (spaces[name] for name in door.connects if name in spaces):
        left, right = map(space.outline.distance, probes)
        beside["left" if left <= right else "right"] = space
    return beside
