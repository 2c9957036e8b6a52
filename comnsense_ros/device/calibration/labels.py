"""Finds a sensor's axis convention: the one under which its views agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from comnsense_ros.core.errors import UnsoundError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.surfaces import Surfaces
from comnsense_ros.core.model.frames import DepthImage
from comnsense_ros.device.calibration.samples import CalibrationSample, surfaces_seen, widest_turn
from comnsense_ros.device.poses.rigid import OPTICAL, as_matrix

TURNS: dict[str, Floats] = {
    "body": as_matrix(OPTICAL),
    "twice_optical": as_matrix(OPTICAL).T,
    "opengl": np.diag([1.0, -1, -1, 1]),
}
"""For each convention, the sensor's true frame in the frame that its poses describe."""
FAULTS = {
    "body": "lack the optical rotation (they have x ahead and z up)",
    "twice_optical": "have the optical rotation once too often",
    "opengl": "have z backwards and y up, as ARKit and ARCore give them",
}
_SOUND = 0.5
_CLEAR_LEAD = 0.15
_FEWEST_SHARED = 80
_LEAST_TURN = 0.5


@dataclass(frozen=True, eq=False)
class Diagnosis:
    surfaces: Surfaces
    axes: str = "given"
    is_settled: bool = True
    """False if more motion might show a fault."""


def diagnose(samples: Sequence[CalibrationSample], axes: str, is_last_chance: bool) -> Diagnosis:
    """Find a 3D sensor's axis convention from its samples. `axes` is the user's setting."""
    if axes != "auto":
        return Diagnosis(surfaces_seen(turned(samples, axes)), axes)
    as_given = surfaces_seen(samples)
    if _score(as_given) >= _SOUND and not _looks_straight_up(samples):
        return Diagnosis(as_given)
    sensor = samples[0].sensor
    if widest_turn(samples) < _LEAST_TURN:
        return Diagnosis(as_given, is_settled=False)
    trials = {fault: surfaces_seen(turned(samples, fault)) for fault in TURNS}
    best, second = sorted(trials, key=lambda fault: -_score(trials[fault]))[:2]
    if _score(trials[best]) > max(_score(as_given), _score(trials[second])) + _CLEAR_LEAD:
        return Diagnosis(trials[best], best)
    if is_last_chance and _looks_straight_up(samples) and _score(as_given) < _SOUND / 2:
        raise UnsoundError(
            f"by its poses {sensor!r} looks straight up, and its views disagree: publish the "
            "transform to its optical frame (z ahead, y down), or give --mount"
        )
    return Diagnosis(as_given, is_settled=False)


def turned(samples: Sequence[CalibrationSample], axes: str) -> list[CalibrationSample]:
    return [replace(each, pose=each.pose @ TURNS.get(axes, np.eye(4))) for each in samples]


def _score(surfaces: Surfaces) -> float:
    return surfaces.agreement * min(surfaces.shared / _FEWEST_SHARED, 1.0)


def _looks_straight_up(samples: Sequence[CalibrationSample]) -> bool:
    return samples[0].kind is DepthImage and np.mean([g.pose[2, 2] for g in samples]).item() > 0.7
