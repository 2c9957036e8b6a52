"""Small samples of a recording's first frames, from which its faults are judged."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.surfaces import Surfaces, find_surfaces
from comnsense_ros.core.model.frames import DepthImage, Frame, LaserSweep
from comnsense_ros.device.scans.key_frames import SPREAD

_SAMPLES = 640
_SPREAD = SPREAD[:_SAMPLES]
_FURTHEST = 50.0


@dataclass(frozen=True, eq=False)
class CalibrationSample:
    sensor: str
    kind: type
    points: Floats
    """(n, 3) returns in the sensor's frame."""
    pose: Floats

    @classmethod
    def of(cls, frame: Frame) -> CalibrationSample:
        reading, phase = frame.reading, frame.reading.stamp * math.pi % 1
        if isinstance(reading, DepthImage):
            places = _SPREAD + phase
            picks = ((places - (places >= 1)) * (reading.depth.size - 1)).astype(np.intp)
            depths = reading.depth.take(picks) * float(reading.scale)
            points = np.ones((_SAMPLES, 3))
            points[:, :2] = reading.rays.reshape(-1, 2).take(picks, axis=0)
            points *= np.where((depths > 0) & (depths < _FURTHEST), depths, 0)[:, None]
        elif len(reading.points) > 2 * _SAMPLES:
            places = np.r_[_SPREAD + phase, _SPREAD + 2 * phase] % 1
            points = reading.points[(places * (len(reading.points) - 1)).astype(np.intp)].astype(
                float
            )
        else:
            points = reading.points.astype(float)
        reach = np.einsum("ij,ij->i", points, points)
        points = points.compress((reach > 0) & (reach < _FURTHEST**2), axis=0)
        return cls(reading.frame_id, type(reading), points, frame.pose)

    @property
    def is_planar(self) -> bool:
        return self.kind is LaserSweep or not self.points[:, 2].any()

    @property
    def in_world(self) -> Floats:
        points: Floats = self.points @ self.pose[:3, :3].T + self.pose[:3, 3]
        return points


def surfaces_seen(samples: Sequence[CalibrationSample]) -> Surfaces:
    views = np.repeat(np.arange(len(samples)), [len(each.points) for each in samples])
    return find_surfaces(np.concatenate([each.in_world for each in samples]), views)


def widest_turn(samples: Sequence[CalibrationSample]) -> float:
    """The largest angle between two poses of the first sample's sensor."""
    turns = np.array([g.pose[:3, :3].ravel() for g in samples if g.sensor == samples[0].sensor])
    return math.acos(min(max(((turns @ turns.T).min() - 1) / 2, -1.0), 1.0))
