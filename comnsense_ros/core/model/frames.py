"""What sensors deliver, before and after it has a pose."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Bools, Floats, Pose2

_CONE = 0.75
"""The mean of the directions in a view 120 degrees across is about this long."""


@dataclass(frozen=True, eq=False)
class DepthImage:
    """Depth along the optical axis (x right, y down, z ahead)."""

    stamp: float
    frame_id: str
    depth: NDArray[np.uint16] | NDArray[np.float32]
    """(height, width), native byte order. Anything but a finite positive value is no return."""
    scale: float
    """Metres a unit of `depth`."""
    rays: NDArray[np.float32]
    """(height, width, 2): each pixel's x/z and y/z, undistorted. One array serves a camera."""


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points in the sensor's frame, in any order."""

    stamp: float
    frame_id: str
    points: NDArray[np.float32]
    """(n, 3). Rows that are not finite, or all zero, are no return."""
    times: NDArray[np.float32] | None = None
    """Each point's seconds after `stamp`, for de-skewing."""
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """What was taken off world coordinates too large for float32. Zero in a Frame."""


@dataclass(frozen=True, eq=False)
class LaserSweep:
    """One sweep of a 2D laser, in the sensor's frame."""

    stamp: float
    frame_id: str
    points: NDArray[np.float32]
    """(n, 3) in beam order, NaN where a beam gave no return."""
    times: NDArray[np.float32] | None = None


@dataclass(frozen=True)
class Transform:
    """The pose of `child` in `parent`, from TF, odometry or a pose topic."""

    stamp: float
    parent: str
    child: str
    translation: tuple[float, float, float]
    rotation: tuple[float, float, float, float]
    """x, y, z, w."""
    static: bool = False
    from_topic: bool = False
    """From a pose or odometry topic, which yields to TF. `child` may then be empty."""


@dataclass(frozen=True, eq=False)
class MapTile:
    """A square of an occupancy map, which is a scan by itself and needs no poses."""

    stamp: float
    frame_id: str
    pose: Pose2
    """The place of the square's middle, and the direction of its rows."""
    half_side: float
    """The pixels reach a little farther, so that walls can be followed across the edge."""
    resolution: float
    free: Bools
    occupied: Bools

    @property
    def raw_bytes(self) -> int:
        return round(2 * self.half_side / self.resolution) ** 2


def leaning(mask: Bools) -> int:
    """How far the set pixels lie to the right of the middle, summed."""
    width = mask.shape[1]
    return int(mask.sum(axis=0) @ (2 * np.arange(width) + 1 - width))


Reading = DepthImage | Cloud | LaserSweep
Event = Reading | Transform


def sees_around(reading: Reading) -> bool:
    """Lasers and lidars see enough to be tracked with no odometry. A camera's cone does not."""
    if not isinstance(reading, Cloud):
        return isinstance(reading, LaserSweep)
    points = reading.points[:: len(reading.points) // 500 | 1].astype(float)
    points = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
    directions = points / np.linalg.norm(points, axis=1, keepdims=True)
    return bool(np.linalg.norm(directions.sum(axis=0)) < _CONE * len(points))


class Drift(NamedTuple):
    """The variances of place and heading that a tracker has gathered since it started."""

    shift: float
    turn: float


@dataclass(frozen=True, eq=False)
class Frame:
    """A de-skewed reading with its sensor's pose in the device's world, z up."""

    reading: Reading
    pose: Floats
    """(4, 4) float64."""
    epoch: int = 0
    """Rises at each jump in tracking. Poses of two epochs need not agree."""
    world: str = ""
    is_posed: bool = True
    """False while nothing tells the device's motion, so that `pose` is only the sensor's mount."""
    drift: Drift | None = None
    """None where the pose is as the recording gave it."""
