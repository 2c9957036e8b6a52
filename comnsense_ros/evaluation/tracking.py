"""What a device believes its poses to be."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.evaluation.walks import Walk

WANDER_PERIODS = (15.0, 120.0)
WANDER_LEVER = 5.0
"""Angles wander by as much as moves a point at this distance as far as the position wanders."""
HEADING_DRIFT = 0.02
"""The heading drifts by this many radians for each metre of drift."""
DRIFT_BEND = 60.0
"""Over this many metres walked, the drift's direction changes by about a radian."""


@dataclass(frozen=True)
class Tracking:
    wander: float = 0.01
    """This is the standard deviation of a slow error that does not add up."""
    drift: float = 0.0
    """This error adds up, as a share of the distance walked."""
    jumps: tuple[tuple[float, Pose2], ...] = ()
    """From each time on, poses are shifted, and turned about the device, by that much."""
    own_origin: bool = False
    """The device calls its first pose the origin, height included."""
    origin: Pose2 = Pose2()  # noqa: RUF009
    """Otherwise, this is the pose of the device's frame in the plan's."""
    is_recorded: bool = True
    """If it is false, the recording holds no poses, and its origin is the device's start."""

    def frame(self, walk: Walk) -> Pose2:
        """It returns the pose of the device's frame in the plan's."""
        if self.is_recorded and not self.own_origin:
            return self.origin
        first = walk.poses[0]
        return Pose2(*as_point(first[:2, 3]), math.atan2(first[1, 0], first[0, 0]))

    def believed(self, walk: Walk, rng: np.random.Generator) -> Floats:
        """It returns (n, 4, 4) poses in the device's frame."""
        steps = np.diff(walk.positions, axis=0, prepend=walk.positions[:1])
        lengths = np.linalg.norm(steps, axis=1)
        turns = rng.choice([-1, 1]) * HEADING_DRIFT * self.drift * np.cumsum(lengths)
        bearing = rng.uniform(0, math.tau) + np.cumsum(rng.normal(0, np.sqrt(lengths / DRIFT_BEND)))
        slips = self.drift * lengths[:, None] * np.column_stack([np.cos(bearing), np.sin(bearing)])
        for time, jump in self.jumps:
            if (first := int(np.searchsorted(walk.times, time))) < len(turns):
                turns[first:] += jump.yaw
                slips[first] += (jump.x, jump.y)

        frame = self.frame(walk).inverse()
        turned = Rotation.from_rotvec(np.outer(turns + frame.yaw, [0, 0, 1]))
        steps = turned.apply(steps)
        steps[:, :2] += frame.rotate(slips)
        start = [
            *frame.apply(walk.positions[0, :2]),
            0 if self.own_origin else walk.positions[0, 2],
        ]
        tilts = self._wander(walk, rng) / WANDER_LEVER * (0.5, 0.5, 1.0)
        poses = walk.poses.copy()
        poses[:, :3, :3] = (Rotation.from_rotvec(tilts) * turned).as_matrix() @ poses[:, :3, :3]
        poses[:, :3, 3] = start + np.cumsum(steps, axis=0) + self._wander(walk, rng)
        return poses

    def _wander(self, walk: Walk, rng: np.random.Generator) -> Floats:
        waves = (3, 8)
        phases = walk.times[:, None, None] / rng.uniform(*WANDER_PERIODS, waves) + rng.random(waves)
        wander: Floats = (
            self.wander * math.sqrt(2 / waves[1]) * np.sin(math.tau * phases).sum(axis=2)
        )
        return wander
