"""Trace segmentation (Algorithm 1)."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting


@dataclass(frozen=True)
class MotionSettings:
    speed_threshold: float = setting(0.3, "Slower segments may lie in rooms.", "m/s", (0.01, 5.0))
    max_room_size: float = setting(
        9.7,
        "Longer segments lie in hallways, unless the grammar has wider rooms.",
        "m",
        (1.0, 60.0),
    )
    learning_window: int = setting(3, "Points that a new segment's line is fitted to.", "", (2, 50))
    absolute_error: float = setting(
        1.0, "A trace this far from its line starts a new segment.", "m", (0.05, 10.0)
    )
    relative_error: float = setting(
        5.0, "The same as a share of the segment's length; the larger holds.", "%", (0.0, 100.0)
    )
