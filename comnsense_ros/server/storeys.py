"""Sorting scans into storeys by the height of their floors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.report import PlacedScan

SAME_FLOOR = 0.7  # m: a few steps, or drift, make no new storey
STAIRWELL = 7.0  # m across, at most
STOREY_HEIGHT = 2.1  # m at least; a floor closer to another is a landing


@dataclass(frozen=True)
class Storey:
    elevation: float
    scans: tuple[PlacedScan, ...]


def split_storeys(scans: Sequence[PlacedScan]) -> list[Storey]:
    """Lowest first. Scans taken on the stairs between two storeys belong to neither."""
    heights = np.array([scan.floor_z for scan in scans])
    weights = np.array([scan.weight * (1 + _path_length(scan) ** 2) for scan in scans])
    order = np.argsort(heights, kind="stable")
    totals = np.concatenate([[0], np.cumsum(weights[order])])
    low, high = np.searchsorted(heights[order], [heights - 0.15, heights + 0.15])
    floors: list[float] = []
    for index in np.argsort(totals[low] - totals[high], kind="stable"):
        if all(abs(heights[index] - floor) >= STOREY_HEIGHT for floor in floors):
            floors.append(float(np.median(heights[order][low[index] : high[index]])))
    floors.sort()
    floors[1:-1] = [floor for floor in floors[1:-1] if not _is_landing(scans, floor)]
    members: list[list[PlacedScan]] = [[] for _ in floors]
    for scan in scans:
        nearest = int(np.argmin(np.abs(np.subtract(floors, scan.floor_z))))
        between = floors[0] + SAME_FLOOR < scan.floor_z < floors[-1] - SAME_FLOOR
        if not between or abs(scan.floor_z - floors[nearest]) <= SAME_FLOOR:
            members[nearest].append(scan)
    return [Storey(floor, tuple(own)) for floor, own in zip(floors, members, strict=True) if own]


def _is_landing(scans: Sequence[PlacedScan], floor: float) -> bool:
    """Between high storeys, a flight of stairs has a floor's clearance, but nobody roams on it."""
    own = [scan for scan in scans if abs(scan.floor_z - floor) <= SAME_FLOOR / 2]
    path = np.concatenate([scan.pose.apply(scan.report.trace) for scan in own])
    return len(path) > 0 and float(np.hypot(*np.ptp(path, axis=0))) < STAIRWELL


def _path_length(scan: PlacedScan) -> float:
    """Short on stairs, where every metre climbed ends a scan."""
    return float(np.linalg.norm(np.diff(scan.report.trace, axis=0), axis=1).sum())
