"""Range sensors and their faults."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.frames import Cloud, DepthImage, LaserSweep
from comnsense_ros.evaluation.building.mesh import RayCaster
from comnsense_ros.recordings.messages.cameras import pinhole_rays

Quaternion = tuple[float, float, float, float]
DISPARITY_AT_A_METRE = 250.0
"""It counts the steps that a structured-light camera resolves, which are 6 cm apart at 4 m."""
DISPARITY_NOISE = 0.55
EDGE_STEP = 0.15
FLYING_SHARE = 0.3
DROPPED_SHARE = 0.005


@dataclass(frozen=True)
class DepthCamera:
    width: int = 80
    height: int = 60
    rate: float = 2.0
    field_of_view: float = math.radians(64)
    """It is the horizontal one."""
    min_range: float = 0.35
    max_range: float = 4.5
    noise: float = 1.0
    """It scales range noise, flying pixels and dropped pixels. With 0 the depth is exact."""

    frame_id: ClassVar[str] = "depth_optical_frame"
    mount: ClassVar[Quaternion] = (-0.5, 0.5, -0.5, 0.5)

    @cached_property
    def rays(self) -> NDArray[np.float32]:
        focal = self.width / 2 / math.tan(self.field_of_view / 2)
        middle = (self.width - 1) / 2, (self.height - 1) / 2
        return pinhole_rays(self.width, self.height, focal, focal, *middle)

    @cached_property
    def _directions(self) -> NDArray[np.float32]:
        return np.insert(self.rays.reshape(-1, 2), 2, 1.0, axis=1)

    def read(
        self, caster: RayCaster, pose: Floats, stamp: float, rng: np.random.Generator
    ) -> DepthImage:
        """It takes one frame from the (4, 4) pose of the optical frame."""
        depth = caster.cast(pose, self._directions).reshape(self.height, self.width)
        depth = np.clip(depth, 0.01, 2 * self.max_range)
        if self.noise:
            depth = self._spoil(depth, rng)
        depth[(depth < self.min_range) | (depth > self.max_range)] = 0
        millimetres = np.rint(depth * 1000).astype(np.uint16)
        return DepthImage(stamp, self.frame_id, millimetres, 0.001, self.rays)

    def _spoil(self, depth: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
        steps = np.diff(depth, axis=1, append=depth[:, -1:])
        returned = np.maximum(depth, depth + steps) < 2 * self.max_range
        edges = np.flatnonzero((np.abs(steps) > EDGE_STEP) & returned)
        flying = edges[rng.random(len(edges)) < FLYING_SHARE * self.noise]
        depth.flat[flying] += steps.flat[flying] * rng.random(len(flying))
        jitter = rng.standard_normal(depth.shape, dtype=np.float32) * (DISPARITY_NOISE * self.noise)
        disparity = np.maximum(np.rint(DISPARITY_AT_A_METRE / depth + jitter), 1)
        spoilt = np.asarray(DISPARITY_AT_A_METRE / disparity, dtype=np.float32)
        spoilt.flat[rng.integers(depth.size, size=int(DROPPED_SHARE * self.noise * depth.size))] = 0
        return spoilt


@dataclass(frozen=True)
class Laser:
    beams: int = 360
    rate: float = 5.0
    field_of_view: float = math.radians(270)
    min_range: float = 0.1
    max_range: float = 12.0
    noise: float = 0.01
    """This is the standard deviation of a range."""

    frame_id: ClassVar[str] = "laser"
    mount: ClassVar[Quaternion] = (0.0, 0.0, 0.0, 1.0)

    @cached_property
    def _directions(self) -> NDArray[np.float32]:
        angles = (np.arange(self.beams) / self.beams - 0.5) * self.field_of_view
        return np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]).astype(np.float32)

    def read(
        self, caster: RayCaster, pose: Floats, stamp: float, rng: np.random.Generator
    ) -> LaserSweep:
        ranges = caster.cast(pose, self._directions)
        ranges += rng.standard_normal(self.beams, dtype=np.float32) * self.noise
        ranges[(ranges < self.min_range) | (ranges > self.max_range)] = np.nan
        return LaserSweep(stamp, self.frame_id, self._directions * ranges[:, None])


@dataclass(frozen=True)
class Lidar:
    """A spinning lidar, whose rings are 2 degrees apart. A sweep takes no time."""

    rings: int = 16
    beams: int = 900
    rate: float = 10.0
    min_range: float = 0.4
    max_range: float = 50.0
    noise: float = 0.015

    frame_id: ClassVar[str] = "lidar"
    mount: ClassVar[Quaternion] = (0.0, 0.0, 0.0, 1.0)

    @cached_property
    def _directions(self) -> NDArray[np.float32]:
        rises = np.radians(2 * np.arange(self.rings) - self.rings + 1)
        rise, bearing = np.meshgrid(rises, np.arange(self.beams) * math.tau / self.beams)
        parts = np.cos(rise) * np.cos(bearing), np.cos(rise) * np.sin(bearing), np.sin(rise)
        return np.dstack(parts).reshape(-1, 3).astype(np.float32)

    def read(
        self, caster: RayCaster, pose: Floats, stamp: float, rng: np.random.Generator
    ) -> Cloud:
        ranges = caster.cast(pose, self._directions)
        ranges += rng.standard_normal(len(ranges), dtype=np.float32) * self.noise
        ranges[(ranges < self.min_range) | (ranges > self.max_range)] = np.nan
        return Cloud(stamp, self.frame_id, self._directions * ranges[:, None])


Sensor = DepthCamera | Laser | Lidar
