"""What a device found in one scan."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.model.report import Face, Opening
from comnsense_ros.device.extraction.boxes import Boxes


@dataclass(frozen=True, eq=False)
class Findings:
    """Geometry is relative to `pose`."""

    pose: Pose2
    floor_z: float
    planar: bool
    faces: list[Face]
    openings: list[Opening]
    free: tuple[Floats, ...]
    obstacles: Floats
    path: Floats = field(default_factory=lambda: np.empty((0, 2)))
    examined: int = 0
    ceiling: Floats = field(default_factory=lambda: np.empty((0, 3)))
    boxes: Boxes | None = None
    path_heights: Floats = field(default_factory=lambda: np.empty(0))
