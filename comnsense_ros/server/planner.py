"""The plan as a function of the placed scans."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.grammar import Building
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.plan import PlanSettings
from comnsense_ros.server.completion.stage import complete_plan
from comnsense_ros.server.corrections.features import features_of, renumbered
from comnsense_ros.server.floor.level import draw_level
from comnsense_ros.server.heights import with_heights
from comnsense_ros.server.heights.columns import find_columns, without_columns
from comnsense_ros.server.heights.inferred import with_inferred_openings
from comnsense_ros.server.heights.stairs import with_stairs
from comnsense_ros.server.heights.voids import with_open_voids
from comnsense_ros.server.mirrors import without_reflections
from comnsense_ros.server.storeys import Storey, split_storeys
from comnsense_ros.server.tiling.cutting import Cut, cut_to
from comnsense_ros.server.tiling.sewing import sewn
from comnsense_ros.server.tiling.tiles import Tile, tiles_of

Drawn = tuple[Level, BaseGeometry]
"""A level comes with the floor that rays passed over."""


def make_plan(scans: Sequence[PlacedScan], building: Building, settings: Settings) -> Plan:
    """Its ids are provisional."""
    ordered = sorted(scans, key=lambda scan: scan.report.key)
    levels: list[Level] = []
    free: list[BaseGeometry] = []
    trusted = [scan for scan in ordered if scan.weight > 0]
    for number, storey in enumerate(split_storeys(trusted)):
        level, seen_free = _storey(storey.scans, f"{number}/" * bool(number), settings.plan)
        if level.walls:
            levels.append(_stacked(level, len(levels), storey.elevation))
            free.append(seen_free)
    measured = Plan(
        frame_id=ordered[0].report.frame_id if ordered else "map",
        levels=tuple(with_stairs(levels, trusted)),
        contributors={scan.report.key.recording: scan.report.device for scan in ordered},
    )
    completed = complete_plan(measured, free, building, settings)
    return with_inferred_openings(with_open_voids(completed, trusted))


@remembered
def _stacked(level: Level, index: int, elevation: float) -> Level:
    return replace(level, index=index, elevation=elevation)


@remembered
def _storey(scans: Sequence[PlacedScan], prefix: str, settings: PlanSettings) -> Drawn:
    tiles = tiles_of(scans) if scans else []
    if len(tiles) == 1:
        return _drawn(scans, prefix, settings)
    level, free = sewn([_cut(tile, prefix, settings) for tile in tiles])
    return replace(level, scans=tuple(scan.report.key for scan in scans)), free


@remembered
def _cut(tile: Tile, prefix: str, settings: PlanSettings) -> Cut:
    corner = "{:.0f},{:.0f}/".format(*tile.bounds)
    return cut_to(*_drawn(tile.scans, prefix + corner, settings), tile.bounds)


def _drawn(scans: Sequence[PlacedScan], prefix: str, settings: PlanSettings) -> Drawn:
    """The `prefix` keeps its ids apart from those of other storeys and tiles."""
    real = without_reflections(scans)
    columns = find_columns(real)
    storey = Storey(0.0, tuple(without_columns(scan, columns) for scan in real))
    level, free = draw_level(storey, settings)
    level = with_heights(level, storey.scans, columns)
    return renumbered(level, {one.id: prefix + one.id for _, one in features_of(level)}), free
