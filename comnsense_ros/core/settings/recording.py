"""Which data of a recording is used, and how it gets its poses."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting


@dataclass(frozen=True)
class RecordingSettings:
    world_frame: str = setting("", "The fixed frame. Empty: the root of the sensor's TF tree.")
