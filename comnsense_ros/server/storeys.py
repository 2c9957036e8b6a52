"""Sorting scans into storeys by the height of their floors."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.report import PlacedScan

SAME_FLOOR = 0.15  # m
STOREY_HEIGHT = 2.1  # m at least; closer floors are drawn as one
OFF_STOREY = 0.7  # m from a floor, past which a short scan was taken on the stairs
ROAMING = 7.0  # m of path; on stairs, every metre climbed ends a scan sooner
LASER_MOUNT = (-0.3, 2.5)  # m above its floor


@dataclass(frozen=True)
class Storey:
    elevation: float
    scans: tuple[PlacedScan, ...]


@remembered
def split_storeys(scans: Sequence[PlacedScan]) -> list[Storey]:
    """Lowest first. Scans taken on the stairs between two storeys belong to neither."""
    scans = [scan for scan in scans if not _is_flight(scan)]
    heights = np.array([scan.floor_z for scan in scans])
    paths = np.array([_path_length(scan) for scan in scans])
    planar = np.array([scan.report.planar for scan in scans], bool)
    # A 2D laser reports its own height, so it stands on a floor that others saw, if there is one.
    for floor in _floors(heights[~planar], paths[~planar])[::-1]:
        mounted = planar & (heights - floor > LASER_MOUNT[0]) & (heights - floor < LASER_MOUNT[1])
        heights[mounted], planar[mounted] = floor, False
    floors = _floors(heights, paths)
    if not floors:
        return []
    gaps = np.abs(heights[:, None] - floors)
    between = (floors[0] < heights) & (heights < floors[-1]) & (gaps.min(axis=1) > OFF_STOREY)
    members: list[list[PlacedScan]] = [[] for _ in floors]
    nearest = gaps.argmin(axis=1).tolist()
    for number in np.flatnonzero((paths >= ROAMING) | ~between).tolist():
        members[nearest[number]].append(scans[number])
    return [Storey(floor, tuple(own)) for floor, own in zip(floors, members, strict=True)]


def _floors(heights: Floats, paths: Floats) -> list[float]:
    """Where people roamed, and a storey above or below those where they only looked in."""
    roamed = paths >= ROAMING
    floors = _most_floors(heights[roamed], paths[roamed] ** 2)
    if not floors:
        return _most_floors(heights, 1 + paths**2)
    below, above = heights <= floors[0] - STOREY_HEIGHT, heights >= floors[-1] + STOREY_HEIGHT
    lowest, highest = heights[below], heights[above]
    return [*np.sort(lowest)[:1].tolist(), *floors, *np.sort(highest)[-1:].tolist()]


def _most_floors(heights: Floats, weights: Floats) -> list[float]:
    """As many floors a storey apart as there can be; of those choices, the busiest."""
    order = np.argsort(heights, kind="stable")
    heights, totals = heights[order], np.concatenate([[0], np.cumsum(weights[order])])
    low, high = np.searchsorted(heights, [heights - SAME_FLOOR, heights + SAME_FLOOR])
    levels = heights[(low + high - 1) // 2].tolist()
    best: list[tuple[int, float, list[float]]] = [(0, 0.0, [])]
    for level, weight in zip(levels, (totals[high] - totals[low]).tolist(), strict=True):
        count, total, chosen = best[bisect_right(levels, level - STOREY_HEIGHT)]
        best.append(max(best[-1], (count + 1, total + weight, [*chosen, level])))
    return best[-1][2]


def _is_flight(scan: PlacedScan) -> bool:
    """A registered cloud reports the way up each staircase by itself."""
    report = scan.report
    return bool(len(report.trace_heights)) and not report.faces and not report.free


def _path_length(scan: PlacedScan) -> float:
    """A scan of a registered cloud has no trace, and is never on the stairs."""
    return scan.report.path_length if len(scan.report.trace) else ROAMING
