"""Delaunay triangles by Lawson's flips. Qhull takes ten times as long for a building's outline."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats, Ints

_JITTER = 1e-4  # m


def triangulated(points: Floats) -> tuple[Floats, Ints]:
    """Return (n, 3, 2) anticlockwise corners, and the (n, 3) triangles beyond their sides, or -1.

    Points move by up to 0.1 mm, so that no four share a circle. Three far corners are added.
    """
    low, rng = points.min(axis=0), np.random.default_rng(0)
    points = points - low + rng.uniform(-_JITTER, _JITTER, points.shape)
    # Rounds that grow eightfold keep flips few, and a winding path in each keeps searches short.
    rounds = rng.geometric(7 / 8, len(points))
    strips = (points[:, 0] // 2.0**rounds).astype(int)
    points = points[np.lexsort((np.where(strips % 2, -1, 1) * points[:, 1], strips, -rounds))]
    points = np.vstack([(points.max() + 1) * np.array([(-2, -2), (8, -2), (-2, 8)]), points])
    corners, twins = np.full((2, 6 * len(points) - 15), -1)
    _insert_all(points, corners, twins)
    return points[corners].reshape(-1, 3, 2) + low, twins.reshape(-1, 3) // 3


@compiled("f8[:,:] &i8[:] &i8[:]")
def _insert_all(points: Floats, corners: Ints, twins: Ints) -> None:
    """Half-edges 3t to 3t + 2 run round triangle t. Each starts at its entry of `corners`."""
    corners[0], corners[1], corners[2], first = 0, 1, 2, 0
    for point in range(3, len(points)):
        side = 0
        while side < 3:  # walk to the triangle that holds the point
            start, end = corners[first + side], corners[first + (side + 1) % 3]
            is_beyond = _turn(points, start, end, point) < 0
            first, side = (twins[first + side] // 3 * 3, 0) if is_beyond else (first, side + 1)
        fan = first, 6 * point - 15, 6 * point - 12
        ends = corners[first], corners[first + 1], corners[first + 2]
        outer = twins[first], twins[first + 1], twins[first + 2]
        for k in range(3):
            _set(corners, twins, fan[k], (ends[k], ends[(k + 1) % 3], point), outer[k])
            _link(twins, fan[k] + 1, fan[(k + 1) % 3] + 2)
        doubtful = list(fan)  # each is the side that faces the point
        while doubtful:
            edge = doubtful.pop()
            twin = twins[edge]
            if twin < 0:
                continue
            other = twin // 3 * 3
            after, before = other + (twin + 1) % 3, other + (twin + 2) % 3
            start, end, far = corners[edge], corners[edge + 1], corners[before]
            if _is_in_circle(points, start, end, point, far):
                left, right, spoke = twins[after], twins[before], twins[edge + 1]
                _set(corners, twins, edge, (start, far, point), left)
                _set(corners, twins, other, (far, end, point), right)
                _link(twins, edge + 1, other + 2)
                _link(twins, other + 1, spoke)
                doubtful.extend((edge, other))


@subroutine
def _set(corners: Ints, twins: Ints, first: int, ends: tuple[int, int, int], twin: int) -> None:
    corners[first], corners[first + 1], corners[first + 2] = ends
    _link(twins, first, twin)


@subroutine
def _link(twins: Ints, edge: int, twin: int) -> None:
    twins[edge] = twin
    if twin >= 0:
        twins[twin] = edge


@subroutine
def _turn(points: Floats, first: int, second: int, origin: int) -> float:
    x, y = points[origin, 0], points[origin, 1]
    return float(
        (points[first, 0] - x) * (points[second, 1] - y)
        - (points[first, 1] - y) * (points[second, 0] - x)
    )


@subroutine
def _is_in_circle(points: Floats, a: int, b: int, c: int, origin: int) -> bool:
    total = 0.0
    for one, second, third in ((a, b, c), (b, c, a), (c, a, b)):
        x, y = points[one, 0] - points[origin, 0], points[one, 1] - points[origin, 1]
        total += (x * x + y * y) * _turn(points, second, third, origin)
    return total > 0
