"""Where a track is said to lie, and how well that agrees with where it fits."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.server.alignment.plane import Poses
from comnsense_ros.server.alignment.submap import SAME_STOREY

SHARP = (0.04, 0.007)
"""By this shift and turn two tracks in one frame differ, wherever they meet."""
SAME_POSE = 0.12  # m, within which a claim needs no correction
SAME_FIT = 0.3  # m
_TURN_LEVER = 6.0  # m
_TAIL = 3.0  # degrees of freedom; claims are sometimes far off
WIDEST_WINDOW = 15.0  # m


class Fitted(NamedTuple):
    motion: Poses
    """The motion that takes a track to where it fits."""
    place: complex
    """The point of the track that was fitted."""
    covariance: Floats
    """Of that point's x and y, and of the turn."""

    def is_like(self, motion: Poses, place: complex, within: float = SAME_FIT) -> bool:
        """Whether another motion agrees with this one, allowing for the track's bending."""
        within += 0.03 * abs(place - self.place)
        return bool(
            abs(self.motion.apply(place) - motion.apply(place))[0] < within
            and abs(self.motion.headings - motion.headings)[0] * _TURN_LEVER < within
            and abs(self.motion.heights - motion.heights)[0] < SAME_STOREY
        )

    def is_at(self, motion: Poses) -> bool:
        return self.is_like(motion, self.place, SAME_POSE)


class PosePrior(NamedTuple):
    """A Student's t distribution round a claimed motion of a track."""

    motion: Poses
    log_odds: float
    """For the claim, against the track's lying nowhere on the map."""
    sigmas: tuple[float, float] = SHARP
    hinge: complex | None = None
    """The shift is of this point of the track; by default, of whichever was fitted."""
    held: bool = False
    """The motion is that of a track in the anchor's own frame."""
    vouched: bool = True
    """The claim rules out a twin of the place, which a common starting point does not."""

    @property
    def is_sharp(self) -> bool:
        return self.sigmas == SHARP

    def window(self, scan: Poses) -> tuple[float, float]:
        """The shift and the turn within which to search for a scan."""
        shift, turn = self.sigmas
        lever = 0.0 if self.hinge is None else abs(scan.positions[0] - self.hinge)
        return min(WIDEST_WINDOW, 4 + 4 * math.hypot(shift, turn * lever)), 0.5 + 3 * turn

    def log_mass(self, fitted: Fitted) -> float:
        """The log of the prior's mass in the fit's basin."""
        if abs(fitted.motion.heights[0] - self.motion.heights[0]) > SAME_STOREY:
            return -math.inf
        hinge = fitted.place if self.hinge is None else self.hinge
        (shift,) = fitted.motion.apply(hinge) - self.motion.apply(hinge)
        (turn,) = np.angle(fitted.motion.headings / self.motion.headings)
        (arm,) = fitted.motion.headings * (hinge - fitted.place)
        carry = np.array([[1, 0, -arm.imag], [0, 1, arm.real], [0, 0, 1]])
        spread = carry @ fitted.covariance @ carry.T + np.diag(np.square(self.sigmas)[[0, 0, 1]])
        error = np.array([shift.real, shift.imag, turn])
        share = math.log(np.linalg.det(fitted.covariance) / np.linalg.det(spread)) / 2
        distance = float(error @ np.linalg.solve(spread, error))
        return self.log_odds + share - (_TAIL + 3) / 2 * math.log1p(distance / _TAIL)
