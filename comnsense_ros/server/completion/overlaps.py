"""Fitting guessed rooms into the floor that other spaces leave."""

from __future__ import annotations

from collections.abc import Sequence

import shapely
from shapely.geometry.base import BaseGeometry

CLEARANCE = 0.05  # m kept from other spaces
SLIVER = 0.3  # m, half the width of what is no part of a room
LEAST_LEFT = 0.4  # share of a room that must be left once other spaces are cut out


def without_overlaps(
    guesses: Sequence[shapely.Polygon], fixed: Sequence[shapely.Polygon]
) -> list[shapely.Polygon | None]:
    """Each guess gives way to the fixed outlines and to the guesses before it, or is dropped."""
    tree = shapely.STRtree([*fixed, *guesses])
    placed: list[shapely.Polygon | None] = list(fixed)
    for guess in guesses:
        met = (placed[i] for i in tree.query(guess, "intersects") if i < len(placed))
        placed.append(_cut_back(guess, [outline for outline in met if outline is not None]))
    return placed[len(fixed) :]


def _cut_back(whole: shapely.Polygon, obstacles: Sequence[BaseGeometry]) -> shapely.Polygon | None:
    if not obstacles:
        return whole
    near = shapely.intersection(obstacles, whole.buffer(2 * CLEARANCE, join_style="mitre"))
    left = whole.difference(shapely.union_all(shapely.buffer(near, CLEARANCE, join_style="mitre")))
    left = left.buffer(-SLIVER, join_style="mitre").buffer(SLIVER, join_style="mitre") & left
    part = max(shapely.get_parts(left), key=lambda part: part.area, default=left).simplify(0.01)
    if isinstance(part, shapely.Polygon) and part.is_valid and part.area >= LEAST_LEFT * whole.area:
        return part
    return None
