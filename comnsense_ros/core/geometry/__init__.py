"""Plane geometry. Lengths are metres and angles radians throughout the package."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Points = NDArray[np.complexfloating[Any, Any]]
Point = tuple[float, float]

_QUARTER_TURN = np.array([-1.0, 1.0])


def as_point(values: Floats) -> Point:
    return float(values[0]), float(values[1])


def left_of(directions: Floats) -> Floats:
    """Each (..., 2) vector turned a quarter anticlockwise."""
    turned: Floats = directions[..., ::-1] * _QUARTER_TURN
    return turned


def wrap_angle(angle: float) -> float:
    return (angle + math.pi) % math.tau - math.pi


@dataclass(frozen=True)
class Pose2:
    """A rigid motion of the plane: a turn by `yaw`, then a shift."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    def rotate(self, vectors: ArrayLike) -> Floats:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        turned: Floats = np.asarray(vectors, dtype=np.float64) @ np.array([[cos, sin], [-sin, cos]])
        return turned

    def apply(self, points: ArrayLike) -> NDArray[np.float64]:
        """Move (..., 2) points from this pose's frame into its parent's."""
        placed: NDArray[np.float64] = self.rotate(points) + np.array([self.x, self.y])
        return placed

    def place(self, point: Point) -> Point:
        """`apply` for one point, at a tenth of the cost."""
        cos, sin, (x, y) = math.cos(self.yaw), math.sin(self.yaw), point
        return float(x * cos - y * sin + self.x), float(x * sin + y * cos + self.y)

    def inverse(self) -> Pose2:
        return Pose2(*Pose2(yaw=-self.yaw).place((-self.x, -self.y)), -self.yaw)

    def __matmul__(self, inner: Pose2) -> Pose2:
        return Pose2(*self.place((inner.x, inner.y)), wrap_angle(self.yaw + inner.yaw))


@dataclass(frozen=True)
class Segment:
    """A directed piece of a line."""

    start: Point
    end: Point

    @property
    def ends(self) -> Floats:
        return np.array([self.start, self.end])

    @property
    def length(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def middle(self) -> Floats:
        return np.add(self.start, self.end) / 2

    @property
    def direction(self) -> Floats:
        return np.subtract(self.end, self.start) / self.length

    @property
    def normal(self) -> Floats:
        """The unit vector to the left."""
        return left_of(self.direction)

    def point_at(self, along: float) -> Point:
        """The point of its line that lies so many metres past its start."""
        (x0, y0), (x1, y1), share = self.start, self.end, float(along) / self.length
        return x0 + share * (x1 - x0), y0 + share * (y1 - y0)


AnySegment = TypeVar("AnySegment", bound=Segment)


def moved(segment: AnySegment, pose: Pose2) -> AnySegment:
    return replace(segment, start=pose.place(segment.start), end=pose.place(segment.end))
