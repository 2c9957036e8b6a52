"""Trace segmentation (Algorithm 1)."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting


@dataclass(frozen=True)
class MotionSettings:
    speed_threshold: float = setting(0.3, "Slower segments may lie in rooms.", "m/s", (0.01, 5.0))
