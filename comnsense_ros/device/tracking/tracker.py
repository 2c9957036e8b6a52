"""Corrects a device's place and heading by matching each frame against what was just seen."""

from __future__ import annotations

import math

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.model.frames import Drift, Frame, LaserSweep
from comnsense_ros.device.tracking.local_map import LocalMap
from comnsense_ros.device.tracking.motion import GivenStep, Momentum, MotionModel, Odometry
from comnsense_ros.device.tracking.outlines import Outline, outline_of
from comnsense_ros.device.tracking.scan_matching import Match, match

_MATCH_DISTANCE, _MATCH_TURN, _MATCH_PERIOD = 0.1, math.radians(4), 1.0
_SHORTEST_PERIOD = 0.07
_VIEW_DISTANCE, _VIEW_TURN, _VIEW_FIT = 0.4, math.radians(20), 0.6
_FEWEST_SURFELS = 8
_LEADER_PATIENCE = 5.0
_MAP_NOISE = np.diag([0.005, 0.005, 0.0003]) ** 2
_DRIFT_PER_METRE = Drift(0.012**2, 0.0016**2)
"""The drift that remains where every match is certain."""
_LOST_CONFLICT, _SURE_FIT = 0.4, 0.6


class Tracker:
    """One sensor leads, and the others take its correction. Heights and tilts stay as given.

    With no odometry, the given poses are the sensors' mounts.
    """

    def __init__(self, has_odometry: bool) -> None:
        self._has_odometry = has_odometry
        self._motion: MotionModel | None = None
        self._map = LocalMap()
        self._last: Frame | None = None
        """The leader's latest matched frame, as it was given."""
        self._pose: Floats = np.zeros(3)
        """That frame's true place, and the turn that corrects its heading."""
        self._covariance: Floats = _MAP_NOISE
        self._drift = Drift(0.0, 0.0)
        self._epoch = 0
        self._travel = self._moved = self._turned = 0.0

    def locate(self, frame: Frame) -> Frame | None:
        last = self._last
        if last is None:
            self._epoch = frame.epoch
            return self._start(frame, np.append(frame.pose[:2, 3], 0.0))
        given = _step_between(last, frame)
        if frame.reading.frame_id != last.reading.frame_id:
            if frame.epoch != last.epoch and given.duration < _LEADER_PATIENCE:
                return None
            pose = self._pose + np.append(Pose2(yaw=self._pose[2]).rotate(given.shift), 0.0)
            is_better = isinstance(frame.reading, LaserSweep) > isinstance(last.reading, LaserSweep)
            takes_over = is_better or given.duration > _LEADER_PATIENCE
            return self._start(frame, pose) if takes_over else self._placed(frame, pose)
        if frame.epoch != last.epoch:
            return self._bridge(frame, given)
        return self._follow(frame, given) if self._is_due(given) else None

    def _is_due(self, given: GivenStep) -> bool:
        if not self._has_odometry:
            return given.duration >= _SHORTEST_PERIOD
        moved = math.hypot(*given.shift) >= _MATCH_DISTANCE or abs(given.turn) >= _MATCH_TURN
        return moved or given.duration >= _MATCH_PERIOD

    def _start(self, frame: Frame, pose: Floats) -> Frame:
        outline = outline_of(frame)
        self._motion = None
        self._map.clear()
        self._last, self._pose, self._covariance = frame, pose, _MAP_NOISE
        self._remember(outline)
        return self._placed(frame, pose)

    def _follow(self, frame: Frame, given: GivenStep) -> Frame:
        outline, heading = outline_of(frame), Pose2(yaw=self._pose[2])
        self._motion = self._motion or self._motion_model(outline, given)
        step, variances = self._motion.predict(given)
        step[:2] = heading.rotate(step[:2])
        lever = np.array([[1, 0, -step[1]], [0, 1, step[0]], [0, 0, 1]])
        covariance = lever @ self._covariance @ lever.T + np.diag(variances) + _MAP_NOISE
        guess = self._pose + step
        found = self._match(outline, guess, covariance)
        if found is None:
            found = Match(guess, covariance, np.zeros((3, 3)), 0.0, 0.0, 0.0)
        elif found.conflict > _LOST_CONFLICT and not self._has_odometry:
            self._epoch += 1
            return self._start(frame, guess)
        else:
            step = found.pose - self._pose
            left = np.linalg.inv(found.hold + 1e-3 * np.eye(3)) + self._covariance
            shift = left[0, 0] + left[1, 1]
            own = np.append(heading.inverse().rotate(step[:2]), step[2])
            self._motion.learn(given, own, np.array([shift, shift, left[2, 2]]))
        return self._advance(frame, outline, found, given.turn + step[2])

    def _motion_model(self, outline: Outline, given: GivenStep) -> MotionModel:
        """Choose a motion model. Odometry that follows a 3D sensor's tilt is not from wheels."""
        if not self._has_odometry:
            return Momentum()
        return Odometry(has_gyroscope=given.tilts and not outline.is_clear)

    def _bridge(self, frame: Frame, given: GivenStep) -> Frame:
        """Try to relocalise a laser after the given poses have jumped."""
        outline = outline_of(frame)
        _, variances = Momentum().predict(given)
        guess = self._pose - np.array([0.0, 0.0, given.turn])
        found = self._match(outline, guess, np.diag(variances)) if outline.is_wide else None
        if found and found.fit > _SURE_FIT and given.duration < _MATCH_PERIOD * 2:
            return self._advance(frame, outline, found, found.pose[2] - guess[2])
        self._epoch += 1
        return self._start(frame, np.append(frame.pose[:2, 3], 0.0))

    def _match(self, outline: Outline, guess: Floats, covariance: Floats) -> Match | None:
        if len(outline.surfels) < _FEWEST_SURFELS or not len(self._map):
            return None
        return match(outline, self._map, guess, covariance)

    def _add_drift(self, found: Match) -> None:
        """Add a match's variance to the drift, as far as its view is new to the map."""
        variances = found.covariance.diagonal() * (1 - found.fit) ** 2
        self._drift = Drift(
            self._drift.shift + _DRIFT_PER_METRE.shift * self._moved + float(variances[:2].sum()),
            self._drift.turn + _DRIFT_PER_METRE.turn * self._moved + float(variances[2]),
        )

    def _advance(self, frame: Frame, outline: Outline, found: Match, turn: float) -> Frame:
        self._moved += math.dist(found.pose[:2], self._pose[:2])
        self._turned += turn
        if outline.is_wide:  # what even a wide view does not hold, as along a bare corridor
            growth = float(np.trace(found.covariance[:2, :2] - self._covariance[:2, :2]))
            self._drift = self._drift._replace(shift=self._drift.shift + max(growth, 0.0))
        self._last, self._pose, self._covariance = frame, found.pose, found.covariance
        is_new = self._moved > _VIEW_DISTANCE or abs(self._turned) > _VIEW_TURN
        if is_new or found.fit < _VIEW_FIT:
            self._add_drift(found)
            self._remember(outline)
        return self._placed(frame, found.pose)

    def _remember(self, outline: Outline) -> None:
        self._travel += self._moved
        self._moved = self._turned = 0.0
        if len(outline.surfels) >= _FEWEST_SURFELS:
            self._map.add(outline.turned(self._pose[2]), self._pose[:2], self._travel)

    def _placed(self, frame: Frame, pose: Floats) -> Frame:
        corrected = frame.pose.copy()
        corrected[:2, :3] = Pose2(yaw=pose[2]).rotate(frame.pose[:2, :3].T).T
        corrected[:2, 3] = pose[:2]
        return Frame(frame.reading, corrected, self._epoch, frame.world, drift=self._drift)


def _step_between(first: Frame, second: Frame) -> GivenStep:
    turn = second.pose[:2, :3] @ first.pose[:2, :3].T
    return GivenStep(
        second.pose[:2, 3] - first.pose[:2, 3],
        math.atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1]),
        second.reading.stamp - first.reading.stamp,
        not np.allclose(first.pose[2, :3], second.pose[2, :3], rtol=0, atol=1e-4),
    )
