"""A sensor carried along a walk, and the events that it records."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.model.frames import Event, Transform
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.sensors import DepthCamera, Sensor
from comnsense_ros.evaluation.tracking import Tracking
from comnsense_ros.evaluation.walks import Walk

FIRST_STAMP = 1_700_000_000.0
WORLD = "map"
BODY = "base_link"


@dataclass(frozen=True, eq=False)
class SimulatedDevice:
    scene: Scene
    walk: Walk
    sensor: Sensor = field(default_factory=DepthCamera)
    tracking: Tracking = field(default_factory=Tracking)
    name: str = "device_1"
    seed: int = 0

    @property
    def frame(self) -> Pose2:
        """This is the true pose of the device's `map` in the plan's frame."""
        return self.tracking.frame(self.walk)

    def events(self) -> Iterator[Event]:
        """Transforms and readings come in the order of their stamps, the same on every call."""
        rng = np.random.default_rng(self.seed)
        believed = self.tracking.believed(self.walk, rng)
        rotations = Rotation.from_matrix(believed[:, :3, :3]).as_quat().tolist()
        shots = np.arange(0.03, self.walk.times[-1], 1 / self.sensor.rate)
        poses = self._sensor_poses(shots)
        yield Transform(FIRST_STAMP, BODY, self.sensor.frame_id, (0, 0, 0), self.sensor.mount, True)
        shot = 0
        for time, position, rotation in zip(
            self.walk.times.tolist(), believed[:, :3, 3].tolist(), rotations, strict=True
        ):
            while shot < len(shots) and shots[shot] < time:
                stamp = FIRST_STAMP + float(shots[shot])
                yield self.sensor.read(self.scene.caster, poses[shot], stamp, rng)
                shot += 1
            if self.tracking.is_recorded:
                yield Transform(FIRST_STAMP + time, WORLD, BODY, tuple(position), tuple(rotation))

    def _sensor_poses(self, times: Floats) -> Floats:
        walk = self.walk
        body = Slerp(walk.times, Rotation.from_matrix(walk.poses[:, :3, :3]))(times)
        poses = np.tile(np.eye(4), (len(times), 1, 1))
        poses[:, :3, :3] = (body * Rotation.from_quat(self.sensor.mount)).as_matrix()
        poses[:, :3, 3] = np.column_stack(
            [np.interp(times, walk.times, x) for x in walk.positions.T]
        )
        return poses
