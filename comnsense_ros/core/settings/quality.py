"""The local quality check on a device."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting


@dataclass(frozen=True)
class QualitySettings:
    enabled: bool = setting(True, "Check key frames where a wall came out weak.")
    frames_per_scan: int = setting(2, "The most key frames checked in one scan.", "", (1, 50))
    radius: float = setting(
        0.0, "A patch's radius. 0 follows the sensor's resolution: 6 cm for a Kinect.", "m", (0, 2)
    )
    model: str = setting("", "A model file from `comnsense quality --train`. Empty: the built-in.")
