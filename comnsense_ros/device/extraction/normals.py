"""Back-projection of chosen pixels, and their normals by principal components."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools
from comnsense_ros.core.geometry.vectors import flat_normal

Array = NDArray[np.float32]
Depth = NDArray[np.uint16] | NDArray[np.float32]
Lattice = tuple[int, int, int]
"""The first row, the first column and the step of the sampled pixels."""

PATCH_RADIUS = 0.06  # m, at least
PATCH_ANGLE = math.radians(1.2)  # at least
MIN_BREADTH = 0.02  # a line has none, and a disc 0.25
MAX_ROUGHNESS = 0.06  # variance off the plane, as a share of all
MIN_INCIDENCE = 0.1  # cosine; flying pixels form sheets along the ray
SWEEP_RADIUS = 0.12  # m


@compiled
def back_project(
    depth: Depth, scale: float, rays: Array, pose: Array, lattice: Lattice, reach: float, out: Array
) -> int:
    """Fill `out` (rows, columns, 3), with NaN for no return. Gives the number of returns."""
    first_row, first_column, step = lattice
    returns = 0
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            row, column = first_row + i * step, first_column + j * step
            d = depth[row, column] * scale
            x, y, z = d * rays[row, column, 0], d * rays[row, column, 1], d * rays[row, column, 2]
            good = d > 0 and 0.01 < x * x + y * y + z * z < reach * reach
            returns += good
            for axis in range(3):
                moved = pose[axis, 0] * x + pose[axis, 1] * y + pose[axis, 2] * z + pose[axis, 3]
                out[i, j, axis] = moved if good else np.nan
    return returns


@compiled
def _store_facing_sensor(
    normal: tuple[float, float, float], x: float, y: float, z: float, pose: Array, out: Array
) -> None:
    u, v, w = normal
    incidence = (u * x + v * y + w * z) / math.sqrt(x * x + y * y + z * z)
    if abs(incidence) > MIN_INCIDENCE:
        sign = -1.0 if incidence > 0 else 1.0
        for axis in range(3):
            out[axis] = sign * (pose[axis, 0] * u + pose[axis, 1] * v + pose[axis, 2] * w)


@compiled
def image_normals(
    depth: Depth,
    scale: float,
    rays: Array,
    pose: Array,
    lattice: Lattice,
    pixel_angle: float,
    dense: bool,
    wanted: Bools,
    out: Array,
) -> None:
    first_row, first_column, step = lattice
    height, width = depth.shape
    rings = 1 if dense else 2
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            if not wanted[i, j]:
                continue
            row, column = first_row + i * step, first_column + j * step
            d = depth[row, column] * scale
            x, y, z = d * rays[row, column, 0], d * rays[row, column, 1], d * rays[row, column, 2]
            distance = math.sqrt(x * x + y * y + z * z)
            angle = max(PATCH_ANGLE, PATCH_RADIUS / distance)
            hop = max(1, int(angle / (pixel_angle * rings) + 0.5))
            nearby = (0.03 + 4 * hop * rings * pixel_angle * distance) ** 2
            n = sx = sy = sz = xx = xy = xz = yy = yz = zz = 0.0
            for r in range(row - rings * hop, row + rings * hop + 1, hop):
                for c in range(column - rings * hop, column + rings * hop + 1, hop):
                    if r < 0 or r >= height or c < 0 or c >= width:
                        continue
                    d = depth[r, c] * scale
                    u, v, w = d * rays[r, c, 0] - x, d * rays[r, c, 1] - y, d * rays[r, c, 2] - z
                    if d > 0 and u * u + v * v + w * w < nearby:
                        n, sx, sy, sz = n + 1, sx + u, sy + v, sz + w
                        xx, xy, xz = xx + u * u, xy + u * v, xz + u * w
                        yy, yz, zz = yy + v * v, yz + v * w, zz + w * w
            if n >= 5:
                mx, my, mz = sx / n, sy / n, sz / n
                scatter = (
                    xx - sx * mx, xy - sx * my, xz - sx * mz, yy - sy * my, yz - sy * mz,
                    zz - sz * mz,
                )  # fmt: skip
                normal = flat_normal(scatter, MIN_BREADTH, MAX_ROUGHNESS)
                _store_facing_sensor(normal, x, y, z, pose, out[i, j])


@compiled
def sweep_normals(points: Array, sensor: Array, wanted: Bools, out: Array) -> None:
    """Level normals of one laser sweep's (n, 3) points, from the beams on either side."""
    for i in range(len(points)):
        if not wanted[i]:
            continue
        x, y = points[i, 0], points[i, 1]
        distance = math.hypot(x - sensor[0], y - sensor[1])
        n, sx, sy, xx, xy, yy = 1.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for side in (-1, 1):
            for hops in range(1, 25):
                k = i + side * hops
                if k < 0 or k >= len(points):
                    break
                u, v = points[k, 0] - x, points[k, 1] - y
                limit = SWEEP_RADIUS + (0.05 * distance if hops <= 2 else 0.0)
                if u * u + v * v < limit * limit:
                    n, sx, sy = n + 1, sx + u, sy + v
                    xx, xy, yy = xx + u * u, xy + u * v, yy + v * v
                elif u == u:
                    break
        xx, xy, yy = xx - sx * sx / n, xy - sx * sy / n, yy - sy * sy / n
        if n >= 3 and math.hypot(xx - yy, 2 * xy) > 0.7 * (xx + yy):
            along = 0.5 * math.atan2(2 * xy, xx - yy)
            u, v = -math.sin(along), math.cos(along)
            incidence = (u * (sensor[0] - x) + v * (sensor[1] - y)) / distance
            if abs(incidence) > MIN_INCIDENCE:
                sign = math.copysign(1.0, incidence)
                out[i, 0], out[i, 1] = sign * u, sign * v
