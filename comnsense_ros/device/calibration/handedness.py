"""Whether a 2D laser hangs upside down. Its sweeps then turn against its poses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.frames import LaserSweep
from comnsense_ros.device.calibration.samples import CalibrationSample, widest_turn

_ROLLED = np.diag([1.0, -1, -1, 1])
"""The true frame of an upside-down laser, in the frame that its poses describe."""
_LEAST_TURN = 0.15  # rad; on a straight way, a mirror image agrees with itself too
_SAME_SURFACE = 0.15  # m
_FEWEST_TURNS = 3
_CLEAR_LEAD = 0.15
_PROBES = 48


def hangs_upside_down(samples: Sequence[CalibrationSample]) -> bool:
    """Whether sweeps fit better rolled over. Only neighbours are compared, as odometry drifts."""
    if samples[0].kind is not LaserSweep:
        return False
    turns = [pair for pair in pairwise(samples) if widest_turn(pair) > _LEAST_TURN]
    if len(turns) < _FEWEST_TURNS:
        return False
    leads = [_overlap(*pair, _ROLLED) - _overlap(*pair, np.eye(4)) for pair in turns]
    return bool(np.median(leads) > _CLEAR_LEAD)


def rolled(sweep: LaserSweep) -> LaserSweep:
    return replace(sweep, points=sweep.points * _ROLLED.diagonal()[:3].astype(np.float32))


def _overlap(first: CalibrationSample, second: CalibrationSample, mount: Floats) -> float:
    """The share of the second sweep that lies on the first."""
    seen, again = (replace(each, pose=each.pose @ mount).in_world for each in (first, second))
    gaps = again[:: len(again) // _PROBES + 1, None] - seen
    return float(np.mean((gaps**2).sum(axis=2).min(axis=1) < _SAME_SURFACE**2))
