"""The plan as a function of the placed scans."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.model.grammar import Building
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.settings import Settings
from comnsense_ros.server.completion.stage import complete_plan
from comnsense_ros.server.floor.level import draw_level
from comnsense_ros.server.heights import with_heights
from comnsense_ros.server.heights.columns import find_columns, without_columns
from comnsense_ros.server.heights.inferred import with_inferred_openings
from comnsense_ros.server.heights.stairs import with_stairs
from comnsense_ros.server.heights.voids import with_open_voids
from comnsense_ros.server.mirrors import without_reflections
from comnsense_ros.server.storeys import split_storeys


def make_plan(scans: Sequence[PlacedScan], building: Building, settings: Settings) -> Plan:
    ordered = sorted(scans, key=lambda scan: scan.report.key)
    levels: list[Level] = []
    free: list[BaseGeometry] = []
    trusted = [scan for scan in ordered if scan.weight > 0]
    for storey in split_storeys(trusted):
        real = without_reflections(storey.scans)
        columns = find_columns(real)
        storey = replace(storey, scans=tuple(without_columns(scan, columns) for scan in real))
        level, seen_free = draw_level(storey, levels, settings.plan)
        if level.walls:
            levels.append(with_heights(level, storey.scans, columns, levels))
            free.append(seen_free)
    measured = Plan(
        frame_id=ordered[0].report.frame_id if ordered else "map",
        levels=tuple(with_stairs(levels, trusted)),
        contributors={scan.report.key.recording: scan.report.device for scan in ordered},
    )
    completed = complete_plan(measured, free, building, settings)
    return with_inferred_openings(with_open_voids(completed, trusted))
