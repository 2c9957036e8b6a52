"""Traces and hypotheses as the fields of their messages."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.core.model.trace import ScanKey, Trace
from comnsense_ros.core.wire.cdr import Fields, layout_of
from comnsense_ros.core.wire.quantising import COARSE, rows_of, to_steps

TRACE = layout_of("Trace")
HYPOTHESIS = layout_of("Hypothesis")
_TICK = 0.1  # s


def _origin(points: Floats) -> Floats:
    return points.reshape(-1, 2)[0] if points.size else np.zeros(2)


def pack_trace(trace: Trace) -> Fields:
    origin = _origin(trace.points)
    start = float(trace.times[0]) if len(trace.times) else 0.0
    return {
        **trace.key._asdict(),
        "x": float(origin[0]),
        "y": float(origin[1]),
        "start_time": start,
        "points": to_steps(trace.points - origin, COARSE),
        "times": np.rint((trace.times - start) / _TICK).clip(0, 0xFFFF).astype(np.uint16),
    }


def unpack_trace(fields: Fields) -> Trace:
    points = rows_of(fields["points"], 2) * COARSE + (fields["x"], fields["y"])
    times = np.asarray(fields["times"]) * _TICK + fields["start_time"]
    if len(points) != len(times) or not (np.isfinite(points).all() and np.isfinite(times).all()):
        raise ReportError("a trace needs one finite time for each finite point")
    return Trace(ScanKey(fields["recording"], int(fields["scan"])), points, times)


def pack_hypothesis(hypothesis: Hypothesis) -> Fields:
    origin = _origin(hypothesis.walls)
    return {
        **hypothesis.key._asdict(),
        "x": float(origin[0]),
        "y": float(origin[1]),
        "walls": to_steps(hypothesis.walls - origin, COARSE),
    }


def unpack_hypothesis(fields: Fields) -> Hypothesis:
    walls = rows_of(fields["walls"], 2, 2) * COARSE + (fields["x"], fields["y"])
    return Hypothesis(ScanKey(fields["recording"], int(fields["scan"])), walls)
