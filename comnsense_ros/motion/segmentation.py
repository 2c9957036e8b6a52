"""Algorithm 1: cut a trace at its turns, and tell room segments from hallway segments."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from comnsense_ros.core.geometry import Floats, as_point, left_of
from comnsense_ros.core.model.trace import MotionSegment, Trace
from comnsense_ros.core.settings.motion import MotionSettings

STEP = 0.2  # m between the points that the algorithm sees, however the trace was simplified
SHORTEST_TICK = 0.01  # s
MAX_POINTS = 2000  # of a resampled trace; a scan has about a hundred


def resample(trace: Trace) -> Trace:
    """Keep the trace's points, and add more between those that lie over a step apart."""
    if len(trace.points) < 2:
        return trace
    lengths = np.linalg.norm(np.diff(trace.points, axis=0), axis=1)
    pieces = np.ceil(lengths / max(STEP, float(lengths.sum()) / MAX_POINTS)).clip(min=1)
    knots = np.concatenate([[0], np.cumsum(pieces)])
    x, y, times = (
        np.interp(np.arange(knots[-1] + 1), knots, values)
        for values in (*trace.points.T, trace.times)
    )
    return Trace(trace.key, np.column_stack([x, y]), times)


def _heading(window: Floats) -> Floats:
    """Return the regression line's direction. The fit is orthogonal, so any heading will do."""
    x, y = (window - window.mean(axis=0)).T
    angle = math.atan2(2 * float(x @ y), float(x @ x - y @ y)) / 2
    heading = np.array([math.cos(angle), math.sin(angle)])
    return heading if heading @ (window[-1] - window[0]) >= 0 else -heading


def _segment_length(points: Floats, settings: MotionSettings) -> int:
    """Count the steps from the first point that keep to the learning window's line."""
    window = points[: settings.learning_window]
    heading = _heading(window)
    offsets = points - window.mean(axis=0)
    along, across = offsets @ heading, np.abs(offsets @ left_of(heading))
    reached = np.maximum.accumulate(along)
    allowed = np.maximum(settings.absolute_error, reached * settings.relative_error / 100)
    # Someone who turns back stays on the line, but has left the segment too.
    strayed = np.flatnonzero(np.hypot(across, reached - along) > allowed)
    return max(int(strayed[0]), len(window) - 1) if len(strayed) else len(points) - 1


def split_at_turns(points: Floats, settings: MotionSettings) -> Iterator[slice]:
    """Yield each segment's points. Neighbours share the point between them."""
    start = 0
    while start < len(points) - 1:
        end = start + _segment_length(points[start:], settings)
        yield slice(start, end + 1)
        start = end


def classify(
    points: Floats, times: Floats, largest_room: float, settings: MotionSettings
) -> MotionSegment:
    """A segment lies in a room if it is short and slow.

    Its speed is the median, since a segment often runs on through a doorway. With no times it is 0.
    """
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    speed = float(np.median(steps / np.diff(times).clip(min=SHORTEST_TICK))) if times.any() else 0.0
    short = math.dist(points[0], points[-1]) <= largest_room
    in_room = short and speed < settings.speed_threshold
    return MotionSegment(as_point(points[0]), as_point(points[-1]), speed, in_room)
