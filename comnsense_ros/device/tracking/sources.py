"""Where a frame's final pose comes from."""

from __future__ import annotations

from typing import Protocol

from comnsense_ros.core.model.frames import Frame
from comnsense_ros.device.tracking.outlines import is_planar, returns_of
from comnsense_ros.device.tracking.tracker import Tracker


class PoseSource(Protocol):
    def locate(self, frame: Frame) -> Frame | None:
        """Give the frame at its best pose, or None if it adds nothing to the one before."""


class GivenPoses:
    """The poses of a SLAM system are taken as they are."""

    def locate(self, frame: Frame) -> Frame | None:
        return frame


def odometry_for(frame: Frame) -> PoseSource:
    """Give the source that finds the motion of a laser or lidar which has no poses at all."""
    if is_planar(frame.reading, returns_of(frame.reading)):
        return Tracker(has_odometry=False)
    from comnsense_ros.device.tracking.lidar_odometry import LidarOdometry

    return LidarOdometry()
