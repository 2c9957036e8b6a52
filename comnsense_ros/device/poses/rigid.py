"""Rigid motions as plain tuples, which for one pose at a time are far cheaper than arrays."""

from __future__ import annotations

import math
import struct

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats

Rigid = tuple[float, float, float, float, float, float, float]
"""x, y, z, then a unit quaternion with w last."""

_MATRIX = struct.Struct("16d")
IDENTITY: Rigid = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
OPTICAL: Rigid = (0.0, 0.0, 0.0, -0.5, 0.5, -0.5, 0.5)
"""A camera's optical frame (z ahead, y down) in its body frame (x ahead, z up)."""


def compose(outer: Rigid, inner: Rigid) -> Rigid:
    x, y, z, i, j, k, w = outer
    a, b, c, p, q, r, s = inner
    u, v, t = 2 * (j * c - k * b), 2 * (k * a - i * c), 2 * (i * b - j * a)
    return (
        x + a + w * u + j * t - k * v,
        y + b + w * v + k * u - i * t,
        z + c + w * t + i * v - j * u,
        w * p + i * s + j * r - k * q,
        w * q - i * r + j * s + k * p,
        w * r + i * q - j * p + k * s,
        w * s - i * p - j * q - k * r,
    )


def inverse(pose: Rigid) -> Rigid:
    x, y, z, i, j, k, w = pose
    return compose((0.0, 0.0, 0.0, -i, -j, -k, w), (-x, -y, -z, 0.0, 0.0, 0.0, 1.0))


def distance(first: Rigid, second: Rigid) -> float:
    return math.hypot(first[0] - second[0], first[1] - second[1], first[2] - second[2])


def _cosine(first: Rigid, second: Rigid) -> float:
    return first[3] * second[3] + first[4] * second[4] + first[5] * second[5] + first[6] * second[6]


def angle(first: Rigid, second: Rigid) -> float:
    return 2 * math.acos(min(abs(_cosine(first, second)), 1.0))


def interpolate(first: Rigid, second: Rigid, share: float) -> Rigid:
    """Linear interpolation of the position, and slerp of the rotation."""
    cosine = _cosine(first, second)
    arc = math.acos(min(abs(cosine), 1.0))
    keep, take = 1 - share, share
    if arc > 1e-6:
        keep, take = math.sin(keep * arc) / math.sin(arc), math.sin(take * arc) / math.sin(arc)
    take = -take if cosine < 0 else take
    x, y, z, i, j, k, w = first
    a, b, c, p, q, r, s = second
    return (
        x + (a - x) * share,
        y + (b - y) * share,
        z + (c - z) * share,
        keep * i + take * p,
        keep * j + take * q,
        keep * k + take * r,
        keep * w + take * s,
    )


def from_euler(x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> Rigid:
    """A pose from roll, pitch and yaw about fixed axes, as in a URDF."""
    about_x = (0.0, 0.0, 0.0, math.sin(roll / 2), 0.0, 0.0, math.cos(roll / 2))
    about_y = (0.0, 0.0, 0.0, 0.0, math.sin(pitch / 2), 0.0, math.cos(pitch / 2))
    about_z = (x, y, z, 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    return compose(about_z, compose(about_y, about_x))


def as_matrix(pose: Rigid) -> Floats:
    x, y, z, i, j, k, w = pose
    # fmt: off
    values = _MATRIX.pack(
        1 - 2 * (j * j + k * k), 2 * (i * j - k * w), 2 * (i * k + j * w), x,
        2 * (i * j + k * w), 1 - 2 * (i * i + k * k), 2 * (j * k - i * w), y,
        2 * (i * k - j * w), 2 * (j * k + i * w), 1 - 2 * (i * i + j * j), z,
        0.0, 0.0, 0.0, 1.0,
    )
    # fmt: on
    return np.ndarray((4, 4), float, bytearray(values))  # twice as quick as np.array


@compiled("f8[:,:] f8[:,:]")
def change_between(first: Floats, second: Floats) -> tuple[float, float]:
    """Give the distance between two poses as matrices, and the cosine of the turn."""
    square = trace = 0.0
    for row in range(3):
        square += (first[row, 3] - second[row, 3]) ** 2
        for column in range(3):
            trace += first[row, column] * second[row, column]
    return math.sqrt(square), (trace - 1) / 2
