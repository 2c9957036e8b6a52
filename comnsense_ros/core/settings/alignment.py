"""How recordings are placed in the survey."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from comnsense_ros.core.settings.declare import setting

_FARTHEST = 1e8


class StartPose(NamedTuple):
    """Roughly where a device's frame lies in the plan's."""

    x: float
    y: float
    yaw: float
    z: float | None = None
    """None: the walk began on the storey where the anchor's did."""


def parse_start_poses(text: str) -> dict[str, StartPose]:
    poses = {}
    for item in filter(str.strip, text.split(";")):
        name, _, numbers = item.rpartition("=")
        try:
            values = [float(number) for number in numbers.split(",")]
        except ValueError:
            values = []
        if not (name.strip() and len(values) in (3, 4) and all(abs(v) < _FARTHEST for v in values)):
            raise ValueError(f"expected NAME=X,Y,YAW in metres and degrees, not {item.strip()!r}")
        poses[name.strip()] = StartPose(values[0], values[1], math.radians(values[2]), *values[3:])
    return poses


@dataclass(frozen=True)
class AlignmentSettings:
    enabled: bool = setting(
        True, "Place recordings by their walls. Off: every recording shares the anchor's frame."
    )
    refine: bool = setting(True, "Correct drift and jumps against the walls that scans share.")
    start_poses: str = setting(
        "",
        "Where devices' own origins lie in the plan, to about a metre and 10 degrees: "
        "`NAME=X,Y,YAW` or `NAME=X,Y,YAW,Z` in metres and degrees, joined by `;`.",
    )

    def __post_init__(self) -> None:
        parse_start_poses(self.start_poses)
