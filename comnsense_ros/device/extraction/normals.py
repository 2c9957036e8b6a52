"""Back-projection of chosen pixels, and their normals by principal components."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Bools, Ints

Array = NDArray[np.float32]
Depth = NDArray[np.uint16] | NDArray[np.float32]
Lattice = tuple[int, int, int, int]
"""The first row and column of the sampled pixels, and the steps between rows and columns."""

PATCH_RADIUS = np.float32(0.06)  # m, at least
PATCH_ANGLE = np.float32(math.radians(1.2))  # at least
MIN_BREADTH = np.float32(0.02)  # a line has none, and a disc 0.25
MAX_ROUGHNESS = np.float32(0.06)  # variance off the plane, as a share of all
MIN_INCIDENCE = np.float32(0.1)  # cosine; flying pixels form sheets along the ray
SWEEP_RADIUS = 0.12  # m

# Normals are found for a batch of samples at once, in single precision. Each quantity is a row of
# one flat table, at a constant offset, since only such loops become vector instructions.
_BATCH = 64
_X, _Y, _Z, _NEARBY = range(0, 4 * _BATCH, _BATCH)  # the sample, and its patch's squared radius
_HOP, _U, _V, _W = range(4 * _BATCH, 8 * _BATCH, _BATCH)  # pixels to a neighbour, and the normal
_N, _SX, _SY, _SZ, _XX, _XY, _XZ, _YY, _YZ, _ZZ, _END = range(8 * _BATCH, 19 * _BATCH, _BATCH)
_ZERO, _ONE, _NAN = np.float32(0), np.float32(1), np.float32("nan")
_index = np.uintp  # spares the test for a negative index


@compiled("u2|f4[:,:] f8 f4[:,:,:] f4[:,:] i8*4 f8 &f4[:,:] &f4[:,:]")
def back_project(
    depth: Depth,
    scale: float,
    rays: Array,
    pose: Array,
    lattice: Lattice,
    reach: float,
    points: Array,
    blanks: Array,
) -> int:
    """Fill `points`, with NaN for no return, and count the directions listed in `blanks`."""
    first_row, first_column, down, across = lattice
    unit, farthest = np.float32(scale), np.float32(reach * reach)
    xx, xy, xz, x0 = pose[0, 0], pose[0, 1], pose[0, 2], pose[0, 3]
    yx, yy, yz, y0 = pose[1, 0], pose[1, 1], pose[1, 2], pose[1, 3]
    zx, zy, zz, z0 = pose[2, 0], pose[2, 1], pose[2, 2], pose[2, 3]
    count = blank = 0
    for i in range(first_row, depth.shape[0], down):
        for j in range(first_column, depth.shape[1], across):
            row, column, at = _index(i), _index(j), _index(count)
            a, b, c = rays[row, column, 0], rays[row, column, 1], rays[row, column, 2]
            x, y, z = xx * a + xy * b + xz * c, yx * a + yy * b + yz * c, zx * a + zy * b + zz * c
            d, square = np.float32(depth[row, column]) * unit, a * a + b * b + c * c
            if not d > 0:
                length = np.sqrt(square)
                blanks[blank, 0], blanks[blank, 1] = x / length, y / length
                blanks[blank, 2] = z / length
                blank += 1
            d = d if (d > 0) & (np.float32(0.01) < d * d * square < farthest) else _NAN
            points[at, 0], points[at, 1], points[at, 2] = x0 + d * x, y0 + d * y, z0 + d * z
            count += 1
    return blank


@compiled("u2|f4[:,:] f8 f4[:,:,:] f4[:,:] i8*4 f8 b1 b1[:] &f4[:,:]")
def image_normals(
    depth: Depth,
    scale: float,
    rays: Array,
    pose: Array,
    lattice: Lattice,
    pixel_angle: float,
    dense: bool,
    chosen: Bools,
    normals: Array,
) -> None:
    """Fill `normals` for the `chosen` samples of the lattice, each of which has a return."""
    first_row, first_column, down, across = lattice
    width, unit, rings = depth.shape[1], np.float32(scale), 1 if dense else 2
    table, batch = np.zeros(_END, np.float32), np.zeros((_BATCH, 3), np.intp)
    around = np.zeros(((2 * rings + 1) ** 2, 3 * _BATCH), np.float32)
    row, column, sample = first_row, first_column, 0
    while sample < len(chosen):
        size = 0
        while size < _BATCH and sample < len(chosen):
            batch[size, 0], batch[size, 1], batch[size, 2] = row, column, sample
            size += chosen[sample]
            sample, column = sample + 1, column + across
            if column >= width:
                row, column = row + down, first_column
        for i in range(size):
            r, c = _index(batch[i, 0]), _index(batch[i, 1])
            d = np.float32(depth[r, c]) * unit
            table[_X + i], table[_Y + i] = d * rays[r, c, 0], d * rays[r, c, 1]
            table[_Z + i] = d * rays[r, c, 2]
        _size_patches(table, np.float32(rings * pixel_angle))
        if dense:  # a constant lets the compiler unroll the loops
            _gather(depth, unit, rays, batch, size, 1, table, around)
        else:
            _gather(depth, unit, rays, batch, size, 2, table, around)
        _sum_up(around, table)
        _fit_planes(table)
        _store(table, pose, batch, size, normals)


@subroutine
def _size_patches(table: Array, pitch: np.float32) -> None:
    for i in range(_BATCH):
        x, y, z = table[_X + i], table[_Y + i], table[_Z + i]
        distance = np.sqrt(x * x + y * y + z * z)
        angle = max(PATCH_ANGLE, PATCH_RADIUS / distance)
        table[_HOP + i] = hop = max(_ONE, np.floor(angle / pitch + np.float32(0.5)))
        radius = np.float32(0.03) + np.float32(4) * pitch * hop * distance
        table[_NEARBY + i] = radius * radius


@subroutine
def _gather(
    depth: Depth,
    unit: np.float32,
    rays: Array,
    batch: Ints,
    size: int,
    rings: int,
    table: Array,
    around: Array,
) -> None:
    """Each row of `around` takes one neighbour of each sample, or NaN."""
    height, width = _index(depth.shape[0]), _index(depth.shape[1])
    for i in range(size):
        row, column, hop, neighbour = batch[i, 0], batch[i, 1], int(table[_HOP + i]), 0
        for down in range(-rings, rings + 1):
            for right in range(-rings, rings + 1):
                r, c = _index(row + down * hop), _index(column + right * hop)
                around[neighbour, _X + i] = _NAN
                if r < height and c < width and depth[r, c] > 0:
                    d = np.float32(depth[r, c]) * unit
                    x, y, z = d * rays[r, c, 0], d * rays[r, c, 1], d * rays[r, c, 2]
                    around[neighbour, _X + i], around[neighbour, _Y + i] = x, y
                    around[neighbour, _Z + i] = z
                neighbour += 1


@subroutine
def _sum_up(around: Array, table: Array) -> None:
    for i in range(_N, _END):
        table[i] = 0
    for neighbour in range(len(around)):
        for i in range(_BATCH):
            u = around[neighbour, _X + i] - table[_X + i]
            v = around[neighbour, _Y + i] - table[_Y + i]
            w = around[neighbour, _Z + i] - table[_Z + i]
            near = u * u + v * v + w * w < table[_NEARBY + i]
            u, v, w = u if near else _ZERO, v if near else _ZERO, w if near else _ZERO
            table[_N + i] += _ONE if near else _ZERO
            table[_SX + i] += u
            table[_SY + i] += v
            table[_SZ + i] += w
            table[_XX + i] += u * u
            table[_XY + i] += u * v
            table[_XZ + i] += u * w
            table[_YY + i] += v * v
            table[_YZ + i] += v * w
            table[_ZZ + i] += w * w


@subroutine
def _fit_planes(table: Array) -> None:
    """Each normal is its scatter's least eigenvector, or zeros unless the points form a plane."""
    for i in range(_BATCH):
        n, sx, sy, sz = table[_N + i], table[_SX + i], table[_SY + i], table[_SZ + i]
        xx, yy = n * table[_XX + i] - sx * sx, n * table[_YY + i] - sy * sy
        zz = n * table[_ZZ + i] - sz * sz
        share = _ONE / (xx + yy + zz)
        xx, yy, zz = xx * share, yy * share, zz * share
        xy, xz = (n * table[_XY + i] - sx * sy) * share, (n * table[_XZ + i] - sx * sz) * share
        yz = (n * table[_YZ + i] - sy * sz) * share
        # A plane's least eigenvalue is near the determinant over the sum of the minors.
        minors = xx * yy + xx * zz + yy * zz - xy * xy - xz * xz - yz * yz
        least = xx * (yy * zz - yz * yz) + xy * (yz * xz - xy * zz) + xz * (xy * yz - yy * xz)
        a, b, c = xx - least / minors, yy - least / minors, zz - least / minors
        # Its vector is any column of the adjugate, whose diagonal tells the longest.
        aa, bb, cc = b * c - yz * yz, a * c - xz * xz, a * b - xy * xy
        ab, ac, bc = yz * xz - xy * c, xy * yz - b * xz, xy * xz - a * yz
        first, second = (abs(aa) > abs(bb)) & (abs(aa) > abs(cc)), abs(bb) > abs(cc)
        u = aa if first else ab if second else ac
        v = ab if first else bb if second else bc
        w = ac if first else bc if second else cc
        square = u * u + v * v + w * w
        cross = u * v * xy + u * w * xz + v * w * yz
        is_flat = u * u * xx + v * v * yy + w * w * zz + cross + cross < MAX_ROUGHNESS * square
        x, y, z = table[_X + i], table[_Y + i], table[_Z + i]
        away = u * x + v * y + w * z
        is_facing = away * away > MIN_INCIDENCE * MIN_INCIDENCE * square * (x * x + y * y + z * z)
        good = (n > np.float32(4)) & (minors > MIN_BREADTH) & is_flat & is_facing
        towards = (-_ONE if away > _ZERO else _ONE) / np.sqrt(square)
        table[_U + i] = u * towards if good else _ZERO
        table[_V + i] = v * towards if good else _ZERO
        table[_W + i] = w * towards if good else _ZERO


@subroutine
def _store(table: Array, pose: Array, batch: Ints, size: int, normals: Array) -> None:
    for axis in range(3):
        x, y, z = pose[axis, 0], pose[axis, 1], pose[axis, 2]
        for i in range(size):
            turned = x * table[_U + i] + y * table[_V + i] + z * table[_W + i]
            normals[_index(batch[i, 2]), axis] = turned


@compiled("f4[:,:] f4[:] &f4[:,:]")
def sweep_normals(points: Array, sensor: Array, out: Array) -> None:
    """Level normals of one laser sweep's (n, 3) points, from the beams on either side."""
    for i in range(len(points)):
        if math.isnan(points[i, 0]):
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
