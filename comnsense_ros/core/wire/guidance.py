"""Traces and hypotheses as the fields of their messages. A coordinate takes one byte."""

from __future__ import annotations

import math

import numpy as np

from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.core.model.trace import ScanKey, Trace
from comnsense_ros.core.wire.cdr import Fields, layout_of
from comnsense_ros.core.wire.quantising import COARSE, rows_of

TRACE = layout_of("Trace")
HYPOTHESIS = layout_of("Hypothesis")
MAX_PATH = 1000.0  # m of one trace
MAX_POINTS = 2000
_TICK = 0.25  # s


def _pack(key: ScanKey, name: str, points: Floats) -> Fields:
    flat = points.reshape(-1, 2)
    origin = np.rint((flat.min(axis=0) + flat.max(axis=0)) / 2) if len(flat) else np.zeros(2)
    step = min(math.ceil(np.abs(flat - origin).max(initial=COARSE) / 127 / COARSE), 255)
    steps = np.rint((flat - origin) / (step * COARSE)).clip(-127, 127).astype(np.int8)
    x, y = map(int, origin.clip(-2e9, 2e9))
    return {**key._asdict(), "x": x, "y": y, "step": step, name: steps.ravel()}


def _unpack(fields: Fields, name: str, *shape: int) -> tuple[ScanKey, Floats]:
    if len(fields[name]) > 2 * MAX_POINTS:
        raise ReportError(f"a trace or a hypothesis has more than {MAX_POINTS:,} points")
    points = rows_of(fields[name], *shape) * (fields["step"] * COARSE) + (fields["x"], fields["y"])
    return ScanKey(fields["recording"], int(fields["scan"])), points


def pack_trace(trace: Trace, device: str, is_live: bool = False) -> Fields:
    durations = np.diff(np.rint(trace.times / _TICK)).clip(1, 255).astype(np.uint8)
    sender = {"device": device, "live": is_live}
    return {**_pack(trace.key, "points", trace.points), **sender, "durations": durations}


def unpack_trace(fields: Fields) -> Trace:
    """Its times count from its first point."""
    key, points = _unpack(fields, "points", 2)
    times = np.cumsum(np.r_[0.0, fields["durations"]]) * _TICK
    if len(points) != len(times):
        raise ReportError("a trace needs a point, and a duration for each later one")
    if np.linalg.norm(np.diff(points, axis=0), axis=1).sum() > MAX_PATH:
        raise ReportError(f"a trace is longer than {MAX_PATH:,.0f} m")
    return Trace(key, points, times)


def pack_hypothesis(hypothesis: Hypothesis) -> Fields:
    return _pack(hypothesis.key, "walls", hypothesis.walls)


def unpack_hypothesis(fields: Fields) -> Hypothesis:
    return Hypothesis(*_unpack(fields, "walls", 2, 2))
