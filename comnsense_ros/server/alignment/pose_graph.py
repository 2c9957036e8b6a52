"""A robust pose graph whose every constraint is two points that should meet along a direction."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.server.alignment.plane import Points, Poses, as_rows, cross, dot

SPRING_TOLERANCE = 8.0  # standard deviations
SEAM = (0.08, 0.015)
"""By this shift and turn a bent map gives between one tile and the next."""
_DENSE = 20  # nodes


class Constraints(NamedTuple):
    """Points are in their own nodes' frames, and directions in the second's."""

    first: Ints
    second: Ints
    first_points: Points
    second_points: Points
    directions: Points
    stiffness: Floats
    tolerance: Floats
    """At this error a constraint has lost most of its pull."""

    @classmethod
    def joined(cls, parts: Iterable[Constraints]) -> Constraints:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def between(self, first: Ints, second: Ints) -> Constraints:
        """The same constraints, with the nodes of either side numbered anew."""
        return self._replace(first=first[self.first], second=second[self.second])

    def errors(self, poses: Poses) -> Floats:
        here = poses.undo(poses.apply(self.first_points, self.first), self.second)
        return dot(here - self.second_points, self.directions)


def springs(
    poses: Poses, first: Ints, second: Ints, sigmas: Floats, hinge: float = 0.5
) -> Constraints:
    """Constraints that hold pairs of nodes as they lie now, to within (n, 2) shifts and turns.

    A pair hinges at the share `hinge` of the way from its first node to its second.
    """
    shifts, turns = sigmas.T
    # Four tangents of a circle round the hinge hold the shift and the turn independently.
    arms = np.array([1, 1j, -1, -1j])
    hinges = poses.positions[first] * (1 - hinge) + poses.positions[second] * hinge
    radii = poses.headings[second] * shifts / turns / 2**0.5
    points = (hinges[:, None] + radii[:, None] * arms).ravel()
    first, second, shifts = first.repeat(4), second.repeat(4), shifts.repeat(4)
    return Constraints(
        first,
        second,
        poses.undo(points, first),
        poses.undo(points, second),
        np.tile(arms * 1j, len(hinges)),
        0.5 / shifts**2,
        SPRING_TOLERANCE * shifts,
    )


def seams(tiles: Poses) -> Constraints:
    """Springs between each tile of a map and the four nearest to it."""
    from scipy.spatial import cKDTree

    tree = cKDTree(as_rows(tiles.positions, 10j * tiles.heights))
    gaps, near = tree.query(tree.data, range(2, 6))
    beside = np.isfinite(gaps) & (gaps <= 1.1 * gaps[:, :1])
    first, second = np.unique(np.sort([np.nonzero(beside)[0], near[beside]], axis=0), axis=1)
    return springs(tiles, first, second, np.tile(SEAM, (len(first), 1)))


def relax(
    poses: Poses, constraints: Constraints, free: Bools, slack: float = 1.0, damping: float = 1e-3
) -> tuple[Poses, Any]:
    """Take one Gauss-Newton step with Geman-McClure weights.

    `slack` widens every tolerance. It also gives the free nodes' information matrix.
    """
    first, second = constraints.first, constraints.second
    here = poses.apply(constraints.first_points, first)
    along = constraints.directions * poses.headings[second]
    errors = constraints.errors(poses)
    roots = np.sqrt(constraints.stiffness) / (1 + (errors / (slack * constraints.tolerance)) ** 2)
    slopes = roots[:, None] * np.column_stack([
        along.real, along.imag, cross(here - poses.positions[first], along),
        -along.real, -along.imag, -cross(here - poses.positions[second], along),
    ])  # fmt: skip
    size = 3 * int(free.sum())
    slots = np.where(free, 3 * (np.cumsum(free) - 1), size)  # the fixed nodes share a spare one
    columns = np.column_stack([slots[first], slots[second]]).repeat(3, axis=1) + [0, 1, 2] * 2
    steps = np.zeros(size + 3)
    if size <= 3 * _DENSE:
        dense = np.zeros((len(errors), size + 3))
        np.put_along_axis(dense, columns, slopes, axis=1)
        dense = dense[:, :size]
        information = dense.T @ dense
        steps[:size] = np.linalg.solve(
            information + damping * np.eye(size), -(roots * errors) @ dense
        )
    else:
        from scipy import sparse
        from scipy.sparse.linalg import spsolve

        layout = slopes.ravel(), columns.ravel(), np.arange(len(errors) + 1) * 6
        jacobian = sparse.csr_matrix(layout, (len(errors), size + 3)).tocsc()[:, :size]
        information = jacobian.T @ jacobian
        normal = information + damping * sparse.identity(size)
        steps[:size] = spsolve(normal.tocsc(), -(jacobian.T @ (roots * errors)), "MMD_AT_PLUS_A")
    x, y, yaw = steps.reshape(-1, 3)[slots // 3].T
    moved = Poses(poses.positions + x + 1j * y, poses.headings * np.exp(1j * yaw), poses.heights)
    return moved, information
