"""The height of the ground under a trace."""

from __future__ import annotations

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats

_LEVEL = 0.25  # m that a sensor rises and sinks in a hand
_STEP = 0.4  # m between the points of a trace that climbs


def is_climb(sensors: Floats) -> bool:
    return bool(np.ptp(sensors[:, 2]) > _LEVEL)


def climbed_path(path: Floats, ground: Floats) -> tuple[Floats, Floats]:
    """The path with enough points to show where it begins to rise, and their heights.

    `ground` has the (n, 3) places under the key frames.
    """
    if np.ptp(path, axis=0).any():  # a sensor in a lift only rises
        path = shapely.get_coordinates(shapely.segmentize(shapely.linestrings(path), _STEP))
    nearest = np.square(path[:, None] - ground[:, :2]).sum(axis=2).argmin(axis=1)
    return path, ground[nearest, 2].astype(np.float64)
