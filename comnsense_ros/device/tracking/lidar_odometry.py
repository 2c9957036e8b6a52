"""A 3D lidar's motion in all six directions, by point-to-plane ICP against its last few views."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace

import numpy as np
import small_gicp
from scipy.spatial.transform import Rotation

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.surfaces import find_vertical
from comnsense_ros.core.model.frames import Cloud, Frame
from comnsense_ros.device.tracking.outlines import returns_of

_VOXEL = 0.15
_MOST_RETURNS, _MOST_MATCHED, _FEWEST = 20_000, 1200, 50
_NEAREST = 0.5  # m; nearer returns are mostly the carrier's
_NEIGHBOURS = 12
_VIEWS, _VIEW_DISTANCE, _VIEW_TURN = 8, 0.7, 0.6
_NARROW_GATE, _WIDE_GATE = 0.25, 1.0
_WELL_MATCHED, _CLEAR_LEAD = 0.85, 0.1
_SHORTEST_PERIOD, _LONGEST_COAST = 0.07, 0.6
_LEVELLING = 0.3
"""This share of the tilt that the surfaces show is taken out at each view; at first, all."""


class LidarOdometry:
    """Tracks the first lidar, and ignores other sensors. Walls and floors keep it level."""

    def __init__(self) -> None:
        self._sensor = ""
        self._views: deque[Floats] = deque(maxlen=_VIEWS)
        self._target: tuple[small_gicp.PointCloud, small_gicp.KdTree] | None = None
        self._pose: Floats = np.eye(4)
        self._view_pose: Floats = self._pose
        self._stamp = -math.inf
        self._velocity: Floats = np.zeros(6)
        """A rotation vector and a shift for each second, in the sensor's frame."""

    def locate(self, frame: Frame) -> Frame | None:
        cloud, duration = frame.reading, frame.reading.stamp - self._stamp
        self._sensor = self._sensor or cloud.frame_id
        if cloud.frame_id != self._sensor or duration < _SHORTEST_PERIOD:
            return None
        assert isinstance(cloud, Cloud)
        cloud = self._deskewed(cloud)
        returns = returns_of(cloud, _MOST_RETURNS, _NEAREST)
        if len(returns) < _FEWEST:
            return None
        points = small_gicp.voxelgrid_sampling(returns, _VOXEL).points()[:, :3]
        if self._target is None:
            self._pose = frame.pose
        else:
            self._follow(points, duration)
        self._stamp = cloud.stamp
        moved = _twist(np.linalg.inv(self._view_pose) @ self._pose)
        is_new = math.hypot(*moved[:3]) > _VIEW_TURN or math.hypot(*moved[3:]) > _VIEW_DISTANCE
        if is_new or self._target is None:
            self._remember(points)
        return replace(frame, reading=cloud, pose=self._pose, is_posed=True)

    def _deskewed(self, cloud: Cloud) -> Cloud:
        """Undo the motion during a sweep, to first order in the turn."""
        if cloud.times is None:
            return cloud
        velocity = self._velocity.astype(np.float32)
        with np.errstate(invalid="ignore", over="ignore"):
            speeds = np.cross(velocity[:3], cloud.points) + velocity[3:]
            return replace(cloud, points=cloud.points + speeds * cloud.times[:, None], times=None)

    def _follow(self, points: Floats, duration: float) -> None:
        source = small_gicp.PointCloud(points[:: len(points) // _MOST_MATCHED + 1])
        guess = self._pose @ _motion(self._velocity * min(duration, _LONGEST_COAST))
        pose, share = self._aligned(source, guess, _NARROW_GATE)
        # A wide gate recovers from a jolt, but also pairs newly seen surfaces with wrong ones.
        if share < _WELL_MATCHED:
            rough, _ = self._aligned(source, guess, _WIDE_GATE)
            other, other_share = self._aligned(source, rough, _NARROW_GATE)
            pose = other if other_share > share + _CLEAR_LEAD else pose
        step = _twist(np.linalg.inv(self._pose) @ pose)
        self._velocity, self._pose = step / duration, self._pose @ _motion(step)

    def _aligned(
        self, source: small_gicp.PointCloud, guess: Floats, gate: float
    ) -> tuple[Floats, float]:
        """Give the pose, and the share of the points that found a partner."""
        assert self._target
        target, tree = self._target
        result = small_gicp.align(target, source, tree, guess, "PLANE_ICP", gate, max_iterations=12)
        if result.num_inliers < _FEWEST or not np.isfinite(result.T_target_source).all():
            return guess, 0.0
        return result.T_target_source, result.num_inliers / source.size()

    def _remember(self, points: Floats) -> None:
        self._views.append(points @ self._pose[:3, :3].T + self._pose[:3, 3])
        if self._target is None:
            self._draw()
            self._level(1.0)
        else:
            self._level(_LEVELLING)
        self._draw()
        self._view_pose = self._pose

    def _draw(self) -> None:
        self._target = small_gicp.preprocess_points(np.vstack(self._views), _VOXEL, _NEIGHBOURS)

    def _level(self, share: float) -> None:
        assert self._target
        up = find_vertical(self._target[0].normals()[::3, :3], np.array([0.0, 0.0, 1.0]))
        if up is None:
            return
        turn = _motion(np.array([up[1], -up[0], 0, 0, 0, 0]) * share)
        turn[:3, 3] = self._pose[:3, 3] - turn[:3, :3] @ self._pose[:3, 3]
        self._pose = turn @ self._pose
        for view in self._views:
            view[:] = view @ turn[:3, :3].T + turn[:3, 3]


def _twist(motion: Floats) -> Floats:
    return np.append(Rotation.from_matrix(motion[:3, :3]).as_rotvec(), motion[:3, 3])


def _motion(twist: Floats) -> Floats:
    motion = np.eye(4)
    motion[:3, :3], motion[:3, 3] = Rotation.from_rotvec(twist[:3]).as_matrix(), twist[3:]
    return motion
