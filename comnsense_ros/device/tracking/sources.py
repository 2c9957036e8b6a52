"""Where a frame's final pose comes from."""

from __future__ import annotations

from typing import Protocol

from comnsense_ros.core.model.frames import Frame


class PoseSource(Protocol):
    def locate(self, frame: Frame) -> Frame | None:
        """Give the frame at its best pose, or None if it adds nothing to the one before."""


class GivenPoses:
    """The poses of a SLAM system are taken as they are."""

    def locate(self, frame: Frame) -> Frame | None:
        return frame
