"""Whether given poses drift, whatever their frame is called, and how far tracked ones may."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.model.frames import Frame
from comnsense_ros.core.model.report import StepSigma
from comnsense_ros.device.scans.cutting import Scan
from comnsense_ros.device.tracking.agreement import Sightings, agreement_of
from comnsense_ros.device.tracking.tracker import Tracker

_GROSS_GAIN = 0.25
_EXPLAINED = 0.35
"""A steady drift accounts for at least this share of the disagreement."""
_LEAST_DRIFT = 0.15  # m over a scan
_LEAST_SIGMA = StepSigma(0.01, 0.001)


def may_drift(sightings: Sightings, agreement: float) -> bool:
    """A cheap test for drift, at half the limits of the full one, which tracks the scan."""
    if agreement < 1 - _GROSS_GAIN:
        return True
    span, mended = sightings.steady_drift()
    return span > _LEAST_DRIFT / 2 and mended - agreement > _EXPLAINED / 2 * (1 - agreement)


def tracked_if_drifting(scan: Scan, agreement: float, tracker: Tracker) -> Scan | None:
    """Give the scan as a new tracker poses it, if that shows that the given poses drift.

    Tracking also smooths the jitter of a SLAM system, whose poses are still the better ones for
    the building as a whole. So the gain must be gross, or come from a steadily growing correction.
    """
    pairs = [(frame, found) for frame in scan.frames if (found := tracker.locate(frame))]
    given, tracked = [frame for frame, _ in pairs], [found for _, found in pairs]
    if len(pairs) < 8 or tracked[-1].epoch != tracked[0].epoch:
        return None
    corrections = np.array([_correction(*pair) for pair in pairs])
    corrections[:, 2] = np.unwrap(corrections[:, 2])
    if agreement_of(tracked).share < agreement + _GROSS_GAIN:
        steps = np.diff([frame.pose[:2, 3] for frame in given], axis=0)
        travel = np.r_[0, np.cumsum(np.hypot(*steps.T) + 1e-3)]
        powers = np.vander(travel, 3)
        smooth = powers @ np.linalg.lstsq(powers, corrections, rcond=None)[0]
        if np.hypot(*np.ptp(smooth[:, :2], axis=0)) < _LEAST_DRIFT:
            return None
        gain = agreement_of([*map(_corrected, given, smooth)]).share - agreement
        if gain < _EXPLAINED * (1 - agreement):
            return None
    stamps = np.array([frame.reading.stamp for frame in given])
    times = scan.trace.times + scan.first_stamp
    shifts = np.column_stack([np.interp(times, stamps, part) for part in corrections.T[:2]])
    trace = replace(scan.trace, points=scan.trace.points + shifts)
    return replace(scan, trace=trace, frames=tuple(tracked))


def step_sigma(before: Frame | None, scan: Scan) -> StepSigma | None:
    """The uncertainty of the motion from `before`, the last scan's middle, to this scan's."""
    after = scan.middle
    if before is None or before.epoch != after.epoch or before.drift is None:
        before = scan.frames[0]
    if before.drift is None or after.drift is None:
        return None
    turn = after.drift.turn - before.drift.turn
    lever = math.dist(before.pose[:2, 3], after.pose[:2, 3])
    shift = after.drift.shift - before.drift.shift + turn * lever**2 / 3
    return StepSigma(
        math.sqrt(shift + _LEAST_SIGMA.shift**2), math.sqrt(turn + _LEAST_SIGMA.turn**2)
    )


def _correction(given: Frame, tracked: Frame) -> Floats:
    turn = tracked.pose[:2, :3] @ given.pose[:2, :3].T
    return np.append(tracked.pose[:2, 3] - given.pose[:2, 3], np.arctan2(turn[1, 0], turn[0, 0]))


def _corrected(frame: Frame, correction: Floats) -> Frame:
    pose = frame.pose.copy()
    pose[:2, :3] = Pose2(yaw=correction[2]).rotate(pose[:2, :3].T).T
    pose[:2, 3] += correction[:2]
    return replace(frame, pose=pose)
