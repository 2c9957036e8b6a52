"""Telling hallways from rooms: they are long, lead to many spaces, and are kept clear."""

from __future__ import annotations

import math

import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.model.plan import SpaceKind

WIDTHS = (1.8, 3.0)  # m: those of most hallways
# What each sign adds to the log-odds of a hallway.
PRIOR = -4.5
ELONGATION = 2.5  # for each factor of e of length over width
NEIGHBOUR = 1.1  # for each space that a door leads to
MOST_NEIGHBOURS = 8
CLUTTER = -80.0  # times the share of the floor that obstacles take
WIDENESS = -1.2  # for each metre past the usual width


def kind_of(outline: shapely.Polygon, neighbours: int, clutter: float) -> SpaceKind:
    """Length and width are those of the rectangle with the same area and perimeter."""
    smooth: BaseGeometry = outline.buffer(-0.35, join_style="mitre").buffer(
        0.35, join_style="mitre"
    )
    smooth = (outline if smooth.is_empty else smooth).simplify(0.4)
    quarter = smooth.length / 4
    length = quarter + math.sqrt(max(quarter**2 - smooth.area, 0.0))
    width = smooth.area / length
    log_odds = (
        PRIOR
        + ELONGATION * math.log(length / max(width, WIDTHS[0]))
        + NEIGHBOUR * min(neighbours, MOST_NEIGHBOURS)
        + CLUTTER * clutter
        + WIDENESS * max(width - WIDTHS[1], 0.0)
    )
    return "hallway" if log_odds > 0 else "room"
