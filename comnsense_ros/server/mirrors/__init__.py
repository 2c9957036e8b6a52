"""Mirrors, which show a sensor a room that is not there."""

from __future__ import annotations

from collections.abc import Sequence

from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.server.mirrors.ghosts import without_ghosts
from comnsense_ros.server.mirrors.panes import find_mirrors
from comnsense_ros.server.mirrors.sightings import StoreySightings


def without_reflections(scans: Sequence[PlacedScan]) -> list[PlacedScan]:
    """It returns a storey's scans with a face for each mirror, and nothing that it showed."""
    cleaned = list(scans)
    if any(len(scan.report.trace) > 1 and scan.report.faces for scan in scans):
        sightings = StoreySightings(scans)
        for mirror in find_mirrors(sightings):
            cleaned = without_ghosts(cleaned, mirror, sightings)
    return cleaned
