"""Points and directions as complex numbers, for which a turn is one multiplication."""

from __future__ import annotations

import cmath
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Floats, Ints, Pose2

Points = NDArray[np.complexfloating[Any, Any]]
P = TypeVar("P", complex, Points)


def as_points(coordinates: Floats) -> Points:
    points: Points = coordinates[..., 0] + 1j * coordinates[..., 1]
    return points


def position(pose: Pose2) -> complex:
    return complex(pose.x, pose.y)


def heading(pose: Pose2) -> complex:
    return cmath.rect(1.0, pose.yaw)


def move(pose: Pose2, points: P) -> P:
    return points * heading(pose) + position(pose)


def pose_taking(source: complex, target: complex, yaw: float = 0.0) -> Pose2:
    shift = target - source * cmath.rect(1.0, yaw)
    return Pose2(float(shift.real), float(shift.imag), float(yaw))


def dot(first: Points, second: Points) -> Floats:
    return first.real * second.real + first.imag * second.imag


def cross(first: Points, second: Points) -> Floats:
    return first.real * second.imag - first.imag * second.real


def oriented(points: Points, normals: Points, lever: float, *more: Floats) -> Floats:
    """Rows for a k-d tree, in which turning by a radian is as far as moving by `lever`."""
    turned = normals * lever
    return np.column_stack([points.real, points.imag, turned.real, turned.imag, *more])


def cut(starts: Points, ends: Points, longest: float) -> tuple[Ints, Points, Floats]:
    """Equal pieces of each segment: whose each is, its middle and its length."""
    lengths = np.abs(ends - starts)
    counts = np.ceil(lengths / longest).astype(np.intp)
    owners = np.repeat(np.arange(len(counts)), counts)
    shares = (np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners] + 0.5) / counts[owners]
    return owners, starts[owners] + shares * (ends - starts)[owners], (lengths / counts)[owners]
