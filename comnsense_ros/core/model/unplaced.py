"""A recording that alignment kept aside."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum, auto

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2


class Reason(IntEnum):
    NO_WALLS = auto()
    BAD_START_POSE = auto()
    AMBIGUOUS = auto()
    CONTRADICTED = auto()
    LITTLE_OVERLAP = auto()
    TWIN = auto()


@dataclass(frozen=True)
class Candidate:
    """Where the device's frame may lie in the plan's. It serves as a start pose."""

    pose: Pose2
    z: float


@dataclass(frozen=True, eq=False)
class Unplaced:
    recording: str
    device: str
    reason: Reason
    faces: Floats = field(default_factory=lambda: np.empty((0, 2, 2)))
    """(n, 2, 2) in the device's frame: what a start pose would place. Empty if part has a place."""
    candidates: tuple[Candidate, ...] = ()
    """The likeliest comes first."""
