"""The height of each space's ceiling."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, left_of
from comnsense_ros.core.geometry.segments import directions_of, ends_of
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.plan import Space
from comnsense_ros.core.model.report import PlacedScan

_CLEAR_OF_WALLS = 0.15  # m, as a patch by the wall may be a lintel's underside
_WALL_LENGTH = 1.0  # m
_TOP_BLUR = 0.3  # m
_LARGEST_SHARE = 25.0  # m2 of a space that one patch speaks for
_ONE_SURFACE = 0.06  # m


def spaces_with_ceilings(spaces: Sequence[Space], scans: Sequence[PlacedScan]) -> tuple[Space, ...]:
    ceilings = [(scan.pose, scan.report.ceiling) for scan in scans]
    places = np.concatenate([np.empty((0, 2)), *(pose.apply(own[:, :2]) for pose, own in ceilings)])
    heights = np.concatenate([np.empty(0), *(own[:, 2] for _, own in ceilings)])
    patches = shapely.STRtree(np.asarray(shapely.points(places)))
    walls = np.concatenate([np.empty((0, 3)), *map(_wall_tops, scans)])
    fronts = shapely.STRtree(np.asarray(shapely.points(walls[:, :2])))
    measured = []
    for space in spaces:
        own = heights[patches.query(space.outline.buffer(-_CLEAR_OF_WALLS), "contains")]
        tops = walls[fronts.query(space.outline, "contains"), 2]
        # What lies below the top of most walls is a shelf or a lamp.
        lowest = float(np.median(tops)) - _TOP_BLUR if len(tops) else 0.0
        measured.append(
            replace(space, ceiling_height=_commonest(own[own > lowest], space.outline.area))
        )
    return tuple(measured)


@remembered
def _wall_tops(scan: PlacedScan) -> Floats:
    """(n, 3): a point before each face that may be a wall, and how high that was seen."""
    faces = [x for x in scan.report.faces if x.length > _WALL_LENGTH and not x.overlooked]
    ends = scan.pose.apply(ends_of(faces))
    fronts = ends.mean(axis=1) + _CLEAR_OF_WALLS * left_of(directions_of(ends))
    return np.column_stack([fronts, [face.high for face in faces]])


def _commonest(heights: Floats, area: float) -> float | None:
    """Lamps, beams and ducts hang below a ceiling, so of two equal surfaces the higher is it."""
    if not len(heights):
        return None
    heights = np.sort(heights)
    low, high = np.searchsorted(heights, [heights - _ONE_SURFACE, heights + _ONE_SURFACE])
    best = len(heights) - 1 - int(np.argmax((high - low)[::-1]))
    if high[best] - low[best] < area / _LARGEST_SHARE:
        return None
    return round(float(np.median(heights[low[best] : high[best]])), 3)
