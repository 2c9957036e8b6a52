"""Motion models, which predict a sensor's next step and learn from the matched ones.

A step is a shift along the axes of the given poses, and a change in the correction's turn.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Protocol

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2

_WHEELS = np.array([[0.08, 0.08, 0.08], [0.02, 0.02, 0.003]])
_GYROSCOPE = np.array([[0.04, 0.04, 0.002], [0.03, 0.03, 0.001]])
"""Each gives the noise of x, y and heading that is expected at first, and the least."""
_LEARNING_RATE = 0.05
_SURPRISE = 16.0
"""One step's squared error counts for at most this many times what was expected."""


class GivenStep(NamedTuple):
    """The motion between two frames, as the recording gives it."""

    shift: Floats
    turn: float
    duration: float
    tilts: bool


class MotionModel(Protocol):
    def predict(self, given: GivenStep) -> tuple[Floats, Floats]:
        """The step, and the variances of its three parts."""

    def learn(self, given: GivenStep, step: Floats, variances: Floats) -> None:
        """Take the step that matching found, with the variances that the surfaces leave."""


class Odometry:
    """A model of odometry with errors of scale, of gain on turns, and of steady curvature."""

    def __init__(self, has_gyroscope: bool) -> None:
        noise, self._least_noise = (_GYROSCOPE if has_gyroscope else _WHEELS) ** 2
        self._noise: Floats = noise
        """The variances for each metre or radian of motion."""
        self._scale, self._scale_variance = 1.0, (0.02 if has_gyroscope else 0.1) ** 2
        self._bias: Floats = np.zeros(2)
        """The correction turns by this much for each metre, and for each radian."""
        self._bias_covariance: Floats = np.eye(2) * noise[2] * 0.4

    def predict(self, given: GivenStep) -> tuple[Floats, Floats]:
        causes = np.array([math.hypot(*given.shift), given.turn])
        turn = float(self._bias @ causes)
        variances = self._noise * _effort(given)
        variances[:2] += self._scale_variance * causes[0] ** 2
        variances[2] += causes @ self._bias_covariance @ causes
        return np.append(Pose2(yaw=turn / 2).rotate(self._scale * given.shift), turn), variances

    def learn(self, given: GivenStep, step: Floats, variances: Floats) -> None:
        expected, spread = self.predict(given)
        length = math.hypot(*given.shift)
        error, total = step - expected, spread + variances
        squares = np.minimum(error**2 / total, _SURPRISE)
        total = np.maximum(total, error**2 / 4)
        if length > 0:
            gain = self._scale_variance * length / total[0]
            self._scale += gain * float(error[:2] @ given.shift) / length
            self._scale_variance += 1e-6 * length - gain * length * self._scale_variance
        causes = np.array([length, given.turn])
        gains = self._bias_covariance @ causes / total[2]
        self._bias = self._bias + gains * error[2]
        self._bias_covariance = (np.eye(2) - np.outer(gains, causes)) @ self._bias_covariance
        self._bias_covariance += np.eye(2) * 1e-3 * self._least_noise[2] * length
        squares[:2] = squares[:2].mean()
        rate = _LEARNING_RATE * spread / (spread + variances)
        self._noise = np.maximum(self._noise * (1 + rate * (squares - 1)), self._least_noise)


def _effort(given: GivenStep) -> float:
    return math.hypot(*given.shift) + abs(given.turn) + 0.01


class Momentum:
    """A constant-velocity model, for a sensor with no odometry."""

    _ACCELERATIONS = np.array([0.8, 0.8, 1.5])  # m/s², m/s², rad/s²
    _LONGEST_SIGMAS = np.array([0.5, 0.5, 0.6])
    _TURN_MEMORY = 0.7  # s
    _LONGEST_STEP = 1.0  # m

    def __init__(self) -> None:
        self._velocity: Floats | None = None

    def predict(self, given: GivenStep) -> tuple[Floats, Floats]:
        time = given.duration
        if self._velocity is None:
            return np.zeros(3), np.minimum(0.05 + time, self._LONGEST_SIGMAS) ** 2
        step = self._velocity * time
        step[2] *= math.exp(-((time / self._TURN_MEMORY) ** 2))
        step[:2] = Pose2(yaw=step[2] / 2).rotate(step[:2])
        step[:2] /= max(math.hypot(*step[:2]) / self._LONGEST_STEP, 1.0)
        return step, np.minimum(0.01 + self._ACCELERATIONS * time**2, self._LONGEST_SIGMAS) ** 2

    def learn(self, given: GivenStep, step: Floats, variances: Floats) -> None:
        velocity = np.append(Pose2(yaw=-step[2] / 2).rotate(step[:2]), step[2])
        velocity /= max(given.duration, 1e-3)
        self._velocity = velocity
