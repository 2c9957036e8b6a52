"""Whether a sensor's poses and units are what their labels say. Only then do its views agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.surfaces import Surfaces
from comnsense_ros.core.model.frames import DepthImage
from comnsense_ros.device.calibration.samples import CalibrationSample, surfaces_seen, widest_turn
from comnsense_ros.device.poses.rigid import OPTICAL, as_matrix

_TURNS = {
    "lack the optical rotation (they have x ahead and z up)": as_matrix(OPTICAL),
    "have the optical rotation once too often": as_matrix(OPTICAL).T,
    "have z backwards and y up, as ARKit and ARCore give them": np.diag([1.0, -1, -1, 1]),
}
_OTHER_UNITS = (0.25, 0.2, 0.1)
_SOUND = 0.5
_CLEAR_LEAD = 0.15
_FEWEST_SHARED = 80
_LEAST_TURN, _LEAST_TRAVEL = 0.5, 2.0
_FAR_FOR_A_CAMERA = 5.0


@dataclass(frozen=True, eq=False)
class Diagnosis:
    surfaces: Surfaces
    turn: Floats | None = None
    """The sensor's true frame in the one that its poses describe, if they differ."""
    note: str = ""
    is_settled: bool = True
    """False if more motion might show a fault."""


def diagnose(samples: Sequence[CalibrationSample], is_last_chance: bool) -> Diagnosis:
    """For the samples of one 3D sensor."""
    as_given = surfaces_seen(samples)
    if _score(as_given) >= _SOUND and not _looks_straight_up(samples):
        return Diagnosis(as_given)
    sensor = samples[0].sensor
    if widest_turn(samples) < _LEAST_TURN:
        return Diagnosis(as_given, is_settled=False)
    trials = {
        fault: surfaces_seen([replace(each, pose=each.pose @ turn) for each in samples])
        for fault, turn in _TURNS.items()
    }
    best, second = sorted(trials, key=lambda fault: -_score(trials[fault]))[:2]
    if _score(trials[best]) > max(_score(as_given), _score(trials[second])) + _CLEAR_LEAD:
        return Diagnosis(trials[best], _TURNS[best], f"the poses of {sensor!r} {best}; mended")
    if is_last_chance and samples[0].kind is DepthImage:
        _check_unit(samples, as_given)
        if _looks_straight_up(samples) and _score(as_given) < _SOUND / 2:
            raise RecordingError(
                f"by its poses {sensor!r} looks straight up, and its views disagree: publish the "
                "transform to its optical frame (z ahead, y down), or give --mount"
            )
    return Diagnosis(as_given, is_settled=False)


def _score(surfaces: Surfaces) -> float:
    return surfaces.agreement * min(surfaces.shared / _FEWEST_SHARED, 1.0)


def _looks_straight_up(samples: Sequence[CalibrationSample]) -> bool:
    return samples[0].kind is DepthImage and np.mean([g.pose[2, 2] for g in samples]).item() > 0.7


def _check_unit(samples: Sequence[CalibrationSample], as_given: Surfaces) -> None:
    depths = np.concatenate([each.points[:, 2] for each in samples])
    travel = np.linalg.norm(np.ptp([each.pose[:3, 3] for each in samples], axis=0))
    if np.median(depths) < _FAR_FOR_A_CAMERA or travel < _LEAST_TRAVEL:
        return
    scores = {
        unit: _score(surfaces_seen([replace(each, points=each.points * unit) for each in samples]))
        for unit in _OTHER_UNITS
    }
    best = max(scores, key=scores.__getitem__)
    if scores[best] > max(_score(as_given) + _CLEAR_LEAD, _SOUND):
        raise RecordingError(
            f"the depths of {samples[0].sensor!r} fit its poses only if they are about "
            f"{1 / best:g} times too long; give the camera's unit, such as --depth-scale "
            f"{best / 1000:g}"
        )
