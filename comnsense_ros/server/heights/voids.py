"""No room is guessed where the storey below reaches up through the floor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.report import PlacedScan

_HEADROOM = 1.0  # m that a void reaches above this floor, and begins below it
_PATCHES = 2  # of ceiling over a guessed room, that show it to be a void
_WALL = 0.3  # m


def with_open_voids(plan: Plan, scans: Sequence[PlacedScan]) -> Plan:
    scans = [scan for scan in scans if len(scan.report.ceiling)]
    floors = np.array([scan.floor_z for scan in scans])
    tops = floors + [max(scan.report.ceiling[:, 2].tolist()) for scan in scans]
    levels = []
    for level in plan.levels:
        reaching = (floors < level.elevation - _HEADROOM) & (tops > level.elevation + _HEADROOM)
        levels.append(_level(level, [scans[k] for k in np.flatnonzero(reaching)]))
    return replace(plan, levels=tuple(levels))


@remembered
def _level(level: Level, scans: Sequence[PlacedScan]) -> Level:
    patches: list[Floats] = [np.empty((0, 2))]
    for scan in scans:
        ceiling, rise = scan.report.ceiling, level.elevation - scan.floor_z
        patches.append(scan.pose.apply(ceiling[ceiling[:, 2] > rise + _HEADROOM, :2]))
    x, y = np.concatenate(patches).T
    guesses = [space for space in level.spaces if space.status == "inferred"]
    false = [one for one in guesses if shapely.contains_xy(one.outline, x, y).sum() >= _PATCHES]
    if not false:
        return level
    names = {space.id for space in false}
    spaces = tuple(space for space in level.spaces if space.id not in names)
    void = shapely.union_all([space.outline.buffer(_WALL) for space in false])
    void -= shapely.union_all([space.outline.buffer(_WALL) for space in spaces])
    queries = [one for one in level.queries if (one.area & void).area < one.area.area / 2]
    return replace(
        level,
        spaces=spaces,
        queries=tuple(replace(query, rank=rank) for rank, query in enumerate(queries, 1)),
    )
