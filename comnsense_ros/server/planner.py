"""The plan as a function of the placed scans."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely import MultiPolygon

from comnsense_ros.core.geometry.noding import groups_of
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.evidence import MIN_TRUST
from comnsense_ros.core.model.floor_graph import FloorGraph
from comnsense_ros.core.model.grammar import Building
from comnsense_ros.core.model.graph_features import drawn
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.plan import PlanSettings
from comnsense_ros.server.archive import archived
from comnsense_ros.server.completion.enclosing import built_in
from comnsense_ros.server.completion.stage import complete_plan
from comnsense_ros.server.heights.ceilings import spaces_with_ceilings
from comnsense_ros.server.heights.columns import find_columns, with_columns
from comnsense_ros.server.heights.inferred import with_inferred_openings
from comnsense_ros.server.heights.openings import windows_in
from comnsense_ros.server.heights.stairs import with_stairs
from comnsense_ros.server.heights.voids import with_open_voids
from comnsense_ros.server.layout.building import draw_building
from comnsense_ros.server.storeys import split_storeys

APART = 5.0  # m between the evidence of two buildings

Drawn = tuple[Level, MultiPolygon]
"""A level comes with the floor that rays passed over."""


def make_plan(
    scans: Sequence[PlacedScan],
    building: Building,
    settings: Settings,
    walks: Sequence[PlacedScan] = (),
) -> Plan:
    """The plan, with provisional ids. `walks` are traces alone, at the elevations of storeys."""
    ordered = sorted(scans, key=lambda scan: scan.report.key)
    levels: list[Level] = []
    free: list[MultiPolygon] = []
    trusted = [scan for scan in ordered if scan.weight >= MIN_TRUST]
    for storey in split_storeys(trusted):
        level, seen_free = _storey(storey.scans, len(levels), storey.elevation, settings.plan)
        if walked := [one.report.key for one in walks if one.floor_z == level.elevation]:
            level = replace(level, scans=(*level.scans, *walked))
        if any(wall.status == "measured" for wall in level.walls):
            levels.append(level)
            free.append(seen_free)
    measured = Plan(
        frame_id=ordered[0].report.frame_id if ordered else "map",
        levels=tuple(with_stairs(levels, trusted)),
        contributors={scan.report.key.recording: scan.report.device for scan in ordered},
    )
    completed = complete_plan(measured, free, building, settings, [*trusted, *walks])
    completed = with_inferred_openings(with_open_voids(completed, trusted))
    return replace(completed, levels=tuple(map(built_in, completed.levels)))


@archived
def _storey(
    scans: Sequence[PlacedScan], index: int, elevation: float, settings: PlanSettings
) -> Drawn:
    """A storey as it was measured. Each building is drawn by itself, in its own directions."""
    hulls = np.array([_hull(scan) for scan in scans], object)
    groups = groups_of(len(scans), *shapely.STRtree(hulls).query(hulls, "dwithin", APART))
    buildings = [
        [scans[k] for k in np.flatnonzero(groups == group).tolist()] for group in np.unique(groups)
    ]
    parts = [
        _building(own, f"{index}/{number}/", settings)
        for number, own in enumerate(buildings)
        if any(scan.report.faces for scan in own)
    ]
    level = Level(
        index,
        elevation,
        spaces=tuple(space for part, _ in parts for space in part.spaces),
        scans=tuple(scan.report.key for scan in scans),
        fixtures=tuple(fixture for part, _ in parts for fixture in part.fixtures),
        seen_floor=MultiPolygon([one for part, _ in parts for one in part.seen_floor.geoms]),
    )
    graph = FloorGraph(tuple(edge for part, _ in parts for edge in part.graph.edges))
    level = drawn(level, graph, f"{index}/")
    level = replace(level, spaces=spaces_with_ceilings(level.spaces, scans))
    level = replace(level, windows=windows_in(level, scans))
    return level, MultiPolygon([one for _, free in parts for one in free.geoms])


@remembered
def _building(scans: Sequence[PlacedScan], prefix: str, settings: PlanSettings) -> Drawn:
    columns = find_columns(scans)
    level, free = draw_building(scans, columns, prefix, settings)
    return with_columns(level, columns, prefix), free


@remembered
def _hull(scan: PlacedScan) -> shapely.Geometry:
    report = scan.report
    points = [np.zeros((2, 2)), report.face_ends.reshape(-1, 2), report.trace, *report.free]
    return shapely.LineString(scan.pose.apply(np.concatenate(points))).convex_hull
