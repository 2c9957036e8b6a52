"""Stairs and ramps, where a trace leaves one storey's floor and next reaches another's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
import shapely
from shapely import Polygon

from comnsense_ros.core.geometry import Floats, Point
from comnsense_ros.core.memo import remembered, steadied
from comnsense_ros.core.model.plan import Fixture, Level
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.trace import ScanKey

_ON_FLOOR = 0.2  # m
_HALF_WIDTH = 0.55  # m: only the way up is measured, and not the flight's sides
_STEEPEST = 1.2  # rise over run; a lift is steeper
_LONGEST_STEP = 3.0  # m between two points of a trace; past it, the way is unknown


@dataclass(frozen=True, eq=False)
class _Climb:
    levels: tuple[int, int]
    """The lower and the upper one's place in the plan."""
    outline: Polygon
    scans: frozenset[ScanKey]
    way: tuple[Point, ...]


def with_stairs(levels: Sequence[Level], scans: Sequence[PlacedScan]) -> list[Level]:
    """The levels with a fixture at both ends of each staircase. The scans must be in order."""
    climbs: list[_Climb] = []
    floors = np.array([level.elevation for level in levels])
    for _, group in groupby(scans, lambda scan: scan.report.key.recording):
        own = list(group)
        if _rise(own) > 2 * _ON_FLOOR:
            for climb in _climbs(own, floors):
                climbs = _joined(climbs, climb)
    stairs: list[list[Fixture]] = [[] for _ in levels]
    for climb in climbs:
        outline = _between_walls(climb.outline, levels[climb.levels[0]])
        for here, there in (climb.levels, climb.levels[::-1]):
            name, witnesses = f"stairs_{sum(map(len, stairs)) + 1}", tuple(sorted(climb.scans))
            one = Fixture(name, "stairs", outline, seen_by=witnesses, leads_to=levels[there].index)
            key = name, outline.wkb, witnesses, one.leads_to, climb.way
            stairs[here].append(steadied(replace(one, way=climb.way), key))
    return [_level(level, own) if own else level for level, own in zip(levels, stairs, strict=True)]


@remembered
def _level(level: Level, stairs: Sequence[Fixture]) -> Level:
    return replace(level, fixtures=(*_clear_of(level.fixtures, stairs), *stairs))


@remembered
def _rise(scans: Sequence[PlacedScan]) -> float:
    heights = [[scan.floor_z, *(scan.floor_z + scan.report.trace_heights)] for scan in scans]
    return float(np.ptp(np.concatenate(heights)))


def _climbs(scans: Sequence[PlacedScan], floors: Floats) -> Iterator[_Climb]:
    walked = [scan for scan in scans if len(scan.report.trace)]
    if len(floors) < 2 or not walked:
        return
    points = np.concatenate([_path(scan) for scan in walked])
    scan_of = np.repeat(np.arange(len(walked)), [len(scan.report.trace) for scan in walked])
    gaps = np.abs(points[:, 2:] - floors)
    level_of = gaps.argmin(axis=1)
    for last, first in pairwise(np.flatnonzero(gaps.min(axis=1) < _ON_FLOOR)):
        low, high = sorted(level_of[[last, first]].tolist())
        way = points[last : first + 1, :2]
        steps = np.linalg.norm(np.diff(way, axis=0), axis=1)
        rise = floors[high] - floors[low]
        if rise and rise < _STEEPEST * steps.sum() and steps.max() < _LONGEST_STEP:
            line = shapely.LineString(way).simplify(0.25)
            outline = line.buffer(
                _HALF_WIDTH, cap_style="flat", join_style="mitre", mitre_limit=1.5
            )
            keys = frozenset(walked[index].report.key for index in scan_of[last : first + 1])
            upwards = line if level_of[last] == low else line.reverse()
            corners = tuple((x, y) for x, y in upwards.coords)
            yield _Climb((low, high), _largest(outline), keys, corners)


def _path(scan: PlacedScan) -> Floats:
    report = scan.report
    heights = report.trace_heights if len(report.trace_heights) else np.zeros(len(report.trace))
    return np.column_stack([scan.pose.apply(report.trace), scan.floor_z + heights])


def _joined(climbs: list[_Climb], new: _Climb) -> list[_Climb]:
    """Add a climb, and merge it with those that overlap it on the same staircase."""
    same = [
        one for one in climbs if one.levels == new.levels and one.outline.intersects(new.outline)
    ]
    whole = _largest(shapely.union_all([one.outline for one in (new, *same)]))
    keys = new.scans.union(*(one.scans for one in same))
    return [*(one for one in climbs if one not in same), _Climb(new.levels, whole, keys, new.way)]


def _between_walls(outline: Polygon, level: Level) -> Polygon:
    """Cut back to the spaces, unless they hold little of it."""
    floor = shapely.union_all([s.outline for s in level.spaces if s.outline.intersects(outline)])
    inside = outline.intersection(floor)
    kept = _largest(inside) if inside.area else outline
    return _largest((kept if kept.area > 0.8 * outline.area else outline).simplify(0.02))


def _largest(shape: shapely.Geometry) -> Polygon:
    return Polygon(max(shapely.get_parts(shape), key=lambda part: part.area).exterior)


def _clear_of(fixtures: Sequence[Fixture], stairs: Sequence[Fixture]) -> list[Fixture]:
    """Steps look like an obstacle from the floor."""
    steps = shapely.union_all([one.outline.buffer(0.2) for one in stairs])
    return [
        one
        for one in fixtures
        if one.kind != "obstacle" or one.outline.intersection(steps).area < 0.7 * one.outline.area
    ]
