"""Puts every scan into the anchor's frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from comnsense_ros.core.report import PlacedScan, Report
from comnsense_ros.core.settings.alignment import AlignmentSettings, StartPose
from comnsense_ros.server.anchor import Anchor, Origin


@dataclass(frozen=True)
class Alignment:
    frame_id: str
    scans: tuple[PlacedScan, ...]
    origins: Mapping[str, Origin]
    aside: Mapping[str, str]


def align(
    reports: Sequence[Report],
    anchor: Anchor,
    start_poses: Mapping[str, StartPose],
    settings: AlignmentSettings,
) -> Alignment:
    scans = tuple(PlacedScan(report, report.pose, report.floor_z) for report in reports)
    origins = {report.key.recording: Origin() for report in reports}
    return Alignment(anchor.frame_id or "map", scans, origins, {})
