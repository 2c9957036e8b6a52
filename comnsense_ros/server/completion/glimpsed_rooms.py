"""Rooms that nobody entered, but that rays reached through a door."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.segments import ends_of, lines_of, ring_edges
from comnsense_ros.core.model.plan import Level, Space
from comnsense_ros.grammar.lines import line_coordinates
from comnsense_ros.grammar.room_states import NARROWEST_ROOM
from comnsense_ros.server.completion.glimpses import Glimpse
from comnsense_ros.server.completion.inferred_rooms import SUREST, Proposal
from comnsense_ros.server.completion.rows import DOOR_SETBACK, USUAL_PARTITION, box

SMALLEST = 2.0  # m2 of floor; less says that there is a room, but not how large
STRAY = 0.01  # share of the floor, on each side, that may have leaked out of its room
MARGIN = 0.25  # m from the last floor that was seen to the wall
NEAR = 0.3  # m between a side and the returns that show it
WALLED = 0.5  # share of a side that returns must show
EVEN_ODDS = {"hallway": 1.0, "room": 3.0}
"""So many metres of returns make a room as likely as open air. A room's gaps are often windows."""
AGREEING = 0.7  # share of a glimpse's width that the grammar's room must take in
WELL_SEEN = 0.85  # share of a floor


class Returns:
    """These are the walls and obstacles of a level."""

    def __init__(self, level: Level) -> None:
        walls = ends_of([wall for wall in level.walls if wall.status == "measured"])
        self._tree = shapely.STRtree([*lines_of(walls), *(each.outline for each in level.fixtures)])

    def share_of(self, ends: Floats) -> float:
        """It says how much of a line runs along them."""
        spots = np.asarray(shapely.points(np.linspace(ends[0], ends[1], 20)))
        return len(set(self._tree.query(spots, "dwithin", NEAR)[0])) / len(spots)

    def length_in(self, area: BaseGeometry) -> float:
        """It gives the metres of wall, and of the obstacles' near sides, in an area."""
        shapes = shapely.intersection(self._tree.geometries[self._tree.query(area)], area)
        return float(np.sum(shapely.length(shapes) / np.maximum(shapely.get_dimensions(shapes), 1)))


def well_seen(
    rough: Sequence[Space], glimpses: Sequence[Glimpse], free: BaseGeometry
) -> list[Space]:
    """It picks the unentered spaces whose outlines agree with the floor that was seen."""
    spaces = [s for s in rough if (s.outline & free).area >= WELL_SEEN * s.outline.area]
    covered = shapely.union_all([shapely.Polygon(), *(space.outline for space in spaces)])
    spilling = shapely.STRtree(
        [
            glimpse.spots
            for glimpse in glimpses
            if shapely.contains_xy(covered, *glimpse.floor.T).mean() < WELL_SEEN
        ]
    )
    return [space for space in spaces if not len(spilling.query(space.outline, "intersects"))]


def room_around(
    glimpse: Glimpse, proposals: Sequence[Proposal], returns: Returns
) -> tuple[shapely.Polygon, float] | None:
    """It returns the box around the floor, and its probability.

    A side with no returns along it moves out to that of the grammar's room there.
    """
    mouth = glimpse.mouth
    floor = line_coordinates(glimpse.floor, mouth)
    (low, _), (high, back) = np.quantile(floor, [STRAY, 1 - STRAY], axis=0)
    if glimpse.area < SMALLEST or back < NARROWEST_ROOM:
        return None
    sides = np.array([back, high, -low]) + MARGIN

    def outline(beyond: float = 0.0, front: float = USUAL_PARTITION) -> shapely.Polygon:
        return box(mouth, -sides[2] - beyond, sides[1] + beyond, front, sides[0] + beyond)

    seen = returns.length_in(outline(NEAR, 2 * NEAR))
    probability = seen / (seen + EVEN_ODDS[mouth.space.kind])
    for proposal in proposals:
        corners = line_coordinates(shapely.get_coordinates(proposal.outline), mouth)
        (start, front), (end, depth) = corners.min(axis=0), corners.max(axis=0)
        if (
            proposal.gap.row.line.normal @ mouth.normal > 0.95
            and abs(front) <= DOOR_SETBACK
            and min(end, high) - max(start, low) >= AGREEING * (high - low)
        ):
            edges = ring_edges(shapely.get_coordinates(outline())[:-1])[[2, 1, 3]]
            is_open = [returns.share_of(edge) < WALLED for edge in edges]
            sides = np.where(is_open, np.maximum(sides, [depth, end, -start]), sides)
            probability = max(probability, proposal.probability)
            break
    return outline(), min(probability, SUREST)
