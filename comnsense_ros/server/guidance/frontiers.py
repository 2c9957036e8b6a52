"""Queries for the places where seen floor leaves the measured spaces with nothing in its way.

A plan closes every space, also across a gap that was seen only from afar or from the side. So
these are found from the evidence.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely

from comnsense_ros.core.geometry import as_point, left_of
from comnsense_ros.core.geometry.components import components
from comnsense_ros.core.geometry.raster import Grid, polygon_edges
from comnsense_ros.core.geometry.segments import directions_of, ends_of, near_pairs, points_along
from comnsense_ros.core.model.evidence import CELL, EvidenceMap
from comnsense_ros.core.model.plan import Level
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.server.guidance.queries import BEFORE_A_DOOR, Need, ranked, reranked

NARROWEST = 0.55  # m of a gap that may lead anywhere
RIM = 0.15  # m by which seen floor stops short of what was seen
BEYOND = (0.6, 0.9)  # m past the rim, where the unknown must lie
NEAR_A_SPACE = 0.5  # m; floor farther out was only glimpsed, and has queries of its own
FRONTIER_GAIN = 0.6


def with_frontiers(level: Level, scans: Sequence[PlacedScan]) -> Level:
    """Maps and clouds have no trace, and nobody to send anywhere."""
    if level.seen_floor.is_empty or not any(len(scan.report.trace) for scan in scans):
        return level
    found = ranked(_frontier_needs(level, EvidenceMap(scans)), level.index)
    return replace(level, queries=reranked((*level.queries, *found), level.index))


def _frontier_needs(level: Level, evidence: EvidenceMap) -> Iterator[Need]:
    floors = list(shapely.get_parts(level.seen_floor))
    spaces = [space.outline for space in level.spaces if space.status == "measured"]
    asked = [query.area for query in level.queries if query.action == "enter"]
    grid = Grid.around([*floors, *spaces, *asked], CELL)
    measured = grid.fill(spaces)
    known = measured | grid.fill([*floors, *asked])

    edges = polygon_edges(floors)
    rim, edge = points_along(edges, CELL)
    outward = -left_of(directions_of(edges))[edge]
    is_open = grid.grown(measured, NEAR_A_SPACE)[grid.cells(rim)]
    # Floor that ends short of a room's outline ends in the shadow of furniture.
    rooms = grid.fill([one.outline for one in level.rooms if one.status == "measured"])
    is_open &= ~rooms[grid.cells(rim + 1.5 * RIM * outward)]
    for depth in BEYOND:
        is_open &= ~known[grid.cells(rim + depth * outward)]
    rim, outward = rim[is_open], outward[is_open]
    drawn = (wall for wall in level.walls if wall.edited)
    shut = ends_of((*drawn, *(door for door in level.doors if door.closed), *level.windows))
    is_open = ~evidence.is_struck(rim + RIM * outward, NARROWEST / 2)
    is_open[near_pairs(rim + RIM * outward, shut, NARROWEST / 2)[0]] = False
    rim, outward = rim[is_open], outward[is_open]

    marked = np.zeros(grid.shape, bool)
    marked[grid.cells(rim)] = True
    stretches = components(grid.grown(marked, 2 * grid.cell), False)[0][grid.cells(rim)]
    order = np.argsort(stretches, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(stretches[order])) + 1) if len(rim) else ():
        if np.hypot(*np.ptp(rim[own], axis=0)) >= CELL:
            middle = own[np.hypot(*(rim[own] - rim[own].mean(axis=0)).T).argmin()]
            yield Need(
                FRONTIER_GAIN,
                shapely.MultiPoint(rim[own]).convex_hull.buffer(NARROWEST / 2, quad_segs=1),
                "The floor may go on here, unless this is glass: go closer, face it and scan it.",
                as_point(rim[middle] - BEFORE_A_DOOR * outward[middle]),
                "explore",
                rim[middle],
            )
