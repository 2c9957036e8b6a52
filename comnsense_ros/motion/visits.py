"""Room visits: the stays whose widths are the footprints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from comnsense_ros.core.geometry import Bools, Floats
from comnsense_ros.core.geometry.intervals import true_runs
from comnsense_ros.core.model.grammar import ReferenceLine
from comnsense_ros.core.model.trace import Motion, Trace, Visit
from comnsense_ros.core.settings.motion import MotionSettings
from comnsense_ros.motion.segmentation import classify, resample, split_at_turns

THRESHOLD = 0.3  # m behind a reference line at which a room has been entered
HALLWAY_WIDTH = 1.5  # m in front of a reference line that are surely hallway


def hull(points: Floats) -> Floats:
    return shapely.get_coordinates(shapely.convex_hull(shapely.multipoints(points)))


def _in_rooms(points: Floats, slow: Bools, lines: Sequence[ReferenceLine]) -> Bools:
    """Beside a reference line, the side that a point is on says more than the speed does."""
    behind, before = np.zeros((2, len(points)), dtype=bool)
    for line in lines:
        offsets = points - line.start
        along, depth = offsets @ line.direction, offsets @ line.normal
        beside = (along >= 0) & (along <= line.length)
        behind |= beside & (depth >= THRESHOLD) & (depth <= line.depth)
        before |= beside & (depth < THRESHOLD) & (depth > -HALLWAY_WIDTH)
    in_room: Bools = (slow | behind) & ~before
    return in_room


def analyse(
    trace: Trace, lines: Sequence[ReferenceLine], largest_room: float, settings: MotionSettings
) -> Motion:
    """Find a trace's segments and visits. `lines` are in the trace's frame."""
    trace = resample(trace)
    segments, parts = [], list(split_at_turns(trace.points, settings))
    slow = np.zeros(len(trace.points), dtype=bool)
    for part in parts:
        segments.append(classify(trace.points[part], trace.times[part], largest_room, settings))
        slow[part] |= segments[-1].in_room
    in_room = _in_rooms(trace.points, slow, lines)
    if not trace.times.any():  # no speed is known
        segments = [
            replace(segment, in_room=bool(in_room[part].mean() > 0.5))
            for segment, part in zip(segments, parts, strict=True)
        ]
    stays = true_runs(in_room)
    visits = tuple(Visit(hull(trace.points[first:last])) for first, last in stays)
    return Motion(trace.key, tuple(segments), visits)
