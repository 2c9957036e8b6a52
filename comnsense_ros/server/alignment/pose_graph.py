"""A robust pose graph whose every constraint is two points that should meet along a direction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from comnsense_ros.core.geometry import Bools, Floats, Ints, Pose2
from comnsense_ros.server.alignment.plane import Points, cross, dot

_DAMPING = 1e-3


class Poses(NamedTuple):
    positions: Points
    headings: Points

    @classmethod
    def of(cls, poses: Sequence[Pose2]) -> Poses:
        x, y, yaw = np.reshape([(pose.x, pose.y, pose.yaw) for pose in poses], (-1, 3)).T
        return cls(x + 1j * y, np.exp(1j * yaw))

    def unpacked(self) -> list[Pose2]:
        rows = np.column_stack([self.positions.real, self.positions.imag, np.angle(self.headings)])
        return [Pose2(*row) for row in rows.tolist()]

    def outward(self, nodes: Ints, points: Points) -> Points:
        return self.positions[nodes] + self.headings[nodes] * points

    def inward(self, nodes: Ints, points: Points) -> Points:
        return (points - self.positions[nodes]) / self.headings[nodes]


class Links(NamedTuple):
    """Points are in their own nodes' frames, and directions in the first's."""

    first: Ints
    second: Ints
    first_points: Points
    second_points: Points
    directions: Points
    stiffness: Floats
    tolerance: Floats
    """The error at which a link has lost most of its pull."""

    def where(self, keep: Bools) -> Links:
        return Links._make(column[keep] for column in self)


class Spring(NamedTuple):
    """How firmly two poses keep their places relative to each other."""

    sigma: float
    lever: float
    """Their angle varies by `sigma` at this distance."""
    tolerance: float


def rigid(poses: Poses, first: Ints, second: Ints, spring: Spring, share: float = 0.5) -> Links:
    """Hold pairs as they are now. They hinge at `share` of the way from first to second."""
    hinges = poses.positions[first] * (1 - share) + poses.positions[second] * share
    arms = np.array([1, 1j, -1, -1j])
    points = (hinges[:, None] + arms * spring.lever / 2**0.5).ravel()
    first, second = first.repeat(len(arms)), second.repeat(len(arms))
    return Links(
        first,
        second,
        poses.inward(first, points),
        poses.inward(second, points),
        np.tile(arms * 1j, len(hinges)) / poses.headings[first],
        np.full(len(points), 0.5 / spring.sigma**2),
        np.full(len(points), spring.tolerance),
    )


def relax(
    poses: Poses, parts: Sequence[Links], free: Bools, steps: int, slack: float = 1.0
) -> Poses:
    """Gauss-Newton steps with Geman-McClure weights. `slack` widens every link's tolerance."""
    links = Links._make(np.concatenate(column) for column in zip(*parts, strict=True))
    size = 3 * len(free)
    unknown = np.flatnonzero(free.repeat(3))
    columns = (3 * np.column_stack([links.first, links.second])[:, :, None] + np.arange(3)).ravel()
    row_starts = np.arange(len(links.first) + 1) * 6
    for _ in range(steps if len(unknown) else 0):
        here = poses.outward(links.first, links.first_points)
        there = poses.outward(links.second, links.second_points)
        along = links.directions * poses.headings[links.first]
        errors = dot(here - there, along)
        roots = np.sqrt(links.stiffness) / (1 + (errors / (slack * links.tolerance)) ** 2)
        slopes = roots[:, None] * np.column_stack([
            along.real, along.imag, cross(there - poses.positions[links.first], along),
            -along.real, -along.imag, -cross(there - poses.positions[links.second], along),
        ])  # fmt: skip
        jacobian = sparse.csr_matrix((slopes.ravel(), columns, row_starts), (len(errors), size))
        normal = (jacobian.T @ jacobian + _DAMPING * sparse.identity(size)).tocsr()
        step = np.zeros(size)
        step[unknown] = spsolve(
            normal[unknown][:, unknown], -(jacobian.T @ (roots * errors))[unknown], "MMD_AT_PLUS_A"
        )
        x, y, yaw = step.reshape(-1, 3).T
        poses = Poses(poses.positions + x + 1j * y, poses.headings * np.exp(1j * yaw))
    return poses
