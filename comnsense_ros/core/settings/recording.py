"""Which data of a recording is used, and how it gets its poses."""

from __future__ import annotations

import math
from dataclasses import dataclass

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.settings.declare import setting

UP_AXES = ("auto", "z", "y", "x", "-z", "-y", "-x")
_CHOICES = {
    "up": UP_AXES,
    "sensor_axes": ("auto", "given", "body", "twice_optical", "opengl"),
    "beam_order": ("auto", "given", "reversed"),
    "tracking": ("auto", "always", "never"),
}


@dataclass(frozen=True)
class RecordingSettings:
    start: float = setting(0.0, "Skip this much of the recording.", "s", (0.0, 1e7))
    end: float = setting(
        0.0, "Stop this long after the recording began. 0: never.", "s", (0.0, 1e7)
    )
    topics: str = setting("", "Range topics, with commas between. Empty: the best of each sensor.")
    camera_info_topic: str = setting("", "The CameraInfo topic. Empty: the one beside the image.")
    pose_topic: str = setting("", "A pose or odometry topic. Empty: TF, or else the best one.")
    world_frame: str = setting("", "The fixed frame. Empty: the root of the sensor's TF tree.")
    body_frame: str = setting(
        "", "The frame that a pose topic tracks. Empty: base_link, or else the sensor's mount."
    )
    intrinsics: str = setting("", "fx,fy,cx,cy of the depth image, in place of CameraInfo.", "px")
    mount: str = setting(
        "", "x,y,z,roll,pitch,yaw of a sensor that TF does not join to the body.", "m, rad"
    )
    depth_scale: float = setting(
        0.0, "Length of one unit of a depth image or cloud. 0: as it says.", "m", (0.0, 1000.0)
    )
    up: str = setting("auto", "The world's upward axis: auto, z, y, x, -z, -y or -x.")
    levelling: bool = setting(True, "Level a world that is tilted.")
    sensor_axes: str = setting(
        "auto", "What a 3D sensor's poses describe: auto, given, body, twice_optical or opengl."
    )
    pose_scale: float = setting(
        0.0, "Positions are multiplied by this. 0: checked against the ranges.", "", (0.0, 1000.0)
    )
    tracking: str = setting(
        "auto", "Refine given poses by scan matching: auto (where they drift), always or never."
    )
    max_pose_gap: float = setting(
        0.6, "Longest break in a stream of poses to interpolate across.", "s", (0.01, 60.0)
    )
    time_offset: float = setting(
        0.0,
        "Added to range data's stamps. 0: a 2D laser's is found from its data.",
        "s",
        (-60.0, 60.0),
    )
    beam_order: str = setting(
        "auto", "The order in which a 2D laser fired its beams: auto, given or reversed."
    )
    trajectory: str = setting("", "A file of poses (TUM format) for a registered cloud.")

    def __post_init__(self) -> None:
        for key, choices in _CHOICES.items():
            if (value := getattr(self, key)) not in choices:
                raise SettingsError(
                    f"recording.{key} is {value!r}; use one of {', '.join(choices)}"
                )
        if 0 < self.end <= self.start:
            raise SettingsError(f"recording.end ({self.end:g} s) must come after recording.start")
        if self.pinhole and min(self.pinhole[:2]) <= 0:
            raise SettingsError("recording.intrinsics needs positive focal lengths: fx,fy,cx,cy")
        _ = self.mount_pose

    @property
    def range_topics(self) -> list[str]:
        return self.topics.replace(",", " ").split()

    @property
    def pinhole(self) -> tuple[float, ...]:
        return _numbers("intrinsics", self.intrinsics, "fx,fy,cx,cy")

    @property
    def mount_pose(self) -> tuple[float, ...]:
        return _numbers("mount", self.mount, "x,y,z,roll,pitch,yaw")


def _numbers(key: str, text: str, form: str) -> tuple[float, ...]:
    fault = SettingsError(f"recording.{key} is {text!r}; give the numbers {form}")
    try:
        values = tuple(float(word) for word in text.strip("[]() ").replace(",", " ").split())
    except ValueError:
        raise fault from None
    if len(values) not in (0, form.count(",") + 1) or not all(map(math.isfinite, values)):
        raise fault
    return values
