"""What the quality check says of one frame."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.model.frames import DepthImage, Reading


@dataclass(frozen=True, eq=False)
class Patches:
    """Small balls of a frame's points, each with a verdict."""

    positions: NDArray[np.float32]
    """(m, 3) centres in the sensor's frame."""
    verdicts: NDArray[np.uint8]
    """(m,) values of `Verdict`."""
    radius: float = 0.0


Assess = Callable[[NDArray[np.float32]], Patches]
"""Takes (n, 3) or organised (height, width, 3) points in the sensor's frame, NaN for no return."""


def points_of(reading: Reading, most: int) -> NDArray[np.float32]:
    """What `Assess` takes. It reads even thinning as a coarser sensor, and widens its patches."""
    if isinstance(reading, DepthImage):
        step = math.ceil(math.sqrt(reading.depth.size / most))
        depth = reading.depth[::step, ::step] * np.float32(reading.scale)
        points = np.empty((*depth.shape, 3), np.float32)
        points[..., 2] = np.where((depth > 0) & (depth < np.inf), depth, np.nan)
        for axis in (0, 1):
            points[..., axis] = reading.rays[::step, ::step, axis] * points[..., 2]
        return points
    points = reading.points
    if len(points) > most:
        points = points[np.random.default_rng(0).choice(len(points), most, replace=False)]
    return np.where(np.isfinite(points), points, np.float32("nan"))
