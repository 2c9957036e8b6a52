"""What ties a survey to its frame."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from comnsense_ros.core.geometry import Pose2


@dataclass(frozen=True)
class Origin:
    """Where a device's frame lies in the survey's."""

    pose: Pose2 = field(default_factory=Pose2)
    z: float = 0.0

    def inverse(self) -> Origin:
        return Origin(self.pose.inverse(), -self.z)

    def __matmul__(self, inner: Origin) -> Origin:
        return Origin(self.pose @ inner.pose, self.z + inner.z)


@dataclass(frozen=True)
class Anchor:
    frame_id: str = ""
    pins: Mapping[str, Origin] = field(default_factory=dict)
    """By recording: at first the anchor alone; once that is withdrawn, those it had placed."""
