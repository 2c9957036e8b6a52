"""Moving a reading's points to where its sensor was at its stamp."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.frames import Cloud, LaserSweep
from comnsense_ros.device.poses.rigid import Rigid, angle, as_matrix, compose, distance, inverse
from comnsense_ros.device.poses.transforms import PoseChain

_KNOTS = 5
_NEGLIGIBLE_SHIFT, _NEGLIGIBLE_TURN = 0.002, 0.0005


def deskew(reading: Cloud | LaserSweep, pose: Rigid, chain: PoseChain) -> Cloud | LaserSweep | None:
    """Undo the motion during a sweep. It gives None if tracking broke meanwhile."""
    times = reading.times
    if times is None or not len(times):
        return reading
    knots = np.linspace(float(times.min()), float(times.max()), _KNOTS)
    poses = [chain.pose_at(reading.stamp + knot) for knot in knots.tolist()]
    known = [each for each in poses if each is not None]
    if len(known) < _KNOTS:
        return None
    if all(
        distance(pose, each) < _NEGLIGIBLE_SHIFT and angle(pose, each) < _NEGLIGIBLE_TURN
        for each in known
    ):
        return replace(reading, times=None)
    back = inverse(pose)
    motions = np.array([as_matrix(compose(back, each))[:3] for each in known], np.float32)
    place = (times - np.float32(knots[0])) * np.float32(1 / max(knots[1] - knots[0], 1e-9))
    points = reading.points.T
    moved = np.zeros(points.shape, np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        for index, motion in enumerate(motions):
            weight = np.maximum(1 - np.abs(place - np.float32(index)), np.float32(0))
            moved += weight * (motion[:, :3] @ points + motion[:, 3:])
    moved[:, ~points.any(axis=0)] = np.nan
    return replace(reading, points=np.ascontiguousarray(moved.T), times=None)


def seen_from(cloud: Cloud, viewpoint: str, pose: Floats) -> Cloud:
    """A registered cloud as from a viewpoint, given that one's pose in the cloud's frame."""
    shift = (np.array(cloud.origin) - pose[:3, 3]).astype(np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        points = (cloud.points[cloud.points.any(axis=1)] + shift) @ pose[:3, :3].astype(np.float32)
    return Cloud(cloud.stamp, viewpoint, points)
