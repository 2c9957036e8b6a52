"""The third dimension of a plan: ceilings, door heads, windows, columns and stairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from comnsense_ros.core.model.plan import Fixture, Level
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.server.heights.ceilings import spaces_with_ceilings
from comnsense_ros.server.heights.columns import with_columns
from comnsense_ros.server.heights.openings import doors_with_heads, windows_in


def with_heights(level: Level, scans: Sequence[PlacedScan], columns: Sequence[Fixture]) -> Level:
    level = replace(level, spaces=spaces_with_ceilings(level.spaces, scans))
    level = with_columns(level, columns)
    return replace(
        level,
        doors=doors_with_heads(level.doors, scans),
        windows=windows_in(level, scans),
    )
