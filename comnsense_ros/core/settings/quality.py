"""The local quality check on a device."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting


@dataclass(frozen=True)
class QualitySettings:
    enabled: bool = setting(True, "Check key frames where a wall came out weak.")
