"""Telling hallways from rooms by their shape and their doors."""

from __future__ import annotations

import math

import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.model.plan import SpaceKind

MAX_HALLWAY_WIDTH = 4.0  # m
MIN_ELONGATION = (4.5, 4.5, 4.0, 3.0, 2.5)  # by the number of doors


def kind_of(outline: shapely.Polygon, doors: int) -> SpaceKind:
    """Length and width are those of the rectangle with the same area and perimeter."""
    smooth: BaseGeometry = outline.buffer(-0.35, join_style="mitre").buffer(
        0.35, join_style="mitre"
    )
    smooth = (outline if smooth.is_empty else smooth).simplify(0.4)
    quarter = smooth.length / 4
    length = quarter + math.sqrt(max(quarter**2 - smooth.area, 0.0))
    width = smooth.area / length
    needed = MIN_ELONGATION[min(doors, len(MIN_ELONGATION) - 1)]
    reach = (MAX_HALLWAY_WIDTH - (doors < 3)) / 2
    wide = smooth.buffer(-reach, join_style="mitre").buffer(reach, join_style="mitre")
    narrow = wide.area < (0.6 if doors < 6 else 0.8) * smooth.area or length > 12 * width
    return (
        "hallway"
        if narrow and length >= needed * width and length > (4 if doors > 1 else 9)
        else "room"
    )
