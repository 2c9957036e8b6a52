"""Which way doors open. No sensor tells, so it is assumed until a person says."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.plan import Door, Space, Swing

WIDEST_LEAF = 1.25
"""A wider door has two leaves."""
_QUARTER = np.linspace(0, np.pi / 2, 9)[:, None]
_SWINGS = (
    *(Swing("start", "left"), Swing("end", "left")),
    *(Swing("start", "right"), Swing("end", "right")),
)


def swing_of(door: Door, spaces: Mapping[str, Space]) -> Swing:
    """A door opens into the smaller of its rooms, or out of a hallway, against the nearer wall.

    Where a wall is in the leaf's way, it opens otherwise.
    """
    if door.swing:
        return door.swing
    joined = [spaces[name] for name in door.connects if name in spaces]

    def demerits(swing: Swing) -> tuple[float, ...]:
        side = door.normal if swing.side == "left" else -door.normal
        probe, behind = (shapely.Point(door.middle + step * side) for step in (0.4, -0.4))
        own = [one for one in joined if one.outline.distance(probe) < one.outline.distance(behind)]
        if not own:
            return 0.0, 1.0
        outline = own[0].outline
        face = door.ends + side * outline.distance(shapely.Point(door.middle))
        hinge, latch = face if swing.hinge == "start" else face[::-1]
        swept = [shapely.Polygon(leaf) for leaf in leaves(hinge, latch, side)]
        blocked = 1 - shapely.area(shapely.intersection(swept, outline)).sum() / sum(
            shapely.area(swept)
        )
        to_wall = outline.boundary.distance(shapely.Point(hinge + side * 0.6))
        return round(blocked / 0.04), 2.0 * (own[0].kind != "room"), outline.area, round(to_wall, 3)

    return min(_SWINGS, key=demerits)


def leaves(hinge: Floats, latch: Floats, side: Floats) -> list[Floats]:
    """Each leaf's arc from shut to open, which ends with its hinge."""
    pairs = [(hinge, latch)]
    if np.hypot(*(latch - hinge)) > WIDEST_LEAF:
        pairs = [(hinge, (hinge + latch) / 2), (latch, (hinge + latch) / 2)]
    return [
        np.vstack(
            [
                at
                + np.cos(_QUARTER) * (tip - at)
                + np.sin(_QUARTER) * side * np.hypot(*(tip - at)),
                at,
            ]
        )
        for at, tip in pairs
    ]
