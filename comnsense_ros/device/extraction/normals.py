"""Back-projection of chosen pixels, and their normals by principal components."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Ints

Array = NDArray[np.float32]
Depth = NDArray[np.uint16] | NDArray[np.float32]
Pixels = NDArray[np.int32]
"""(n, 2) rows and columns."""

PATCH_RADIUS = np.float32(0.06)  # m, at least
PATCH_ANGLE = np.float32(math.radians(1.2))  # at least
MIN_BREADTH = np.float32(0.02)  # a line has none, and a disc 0.25
MAX_ROUGHNESS = np.float32(0.06)  # variance off the plane, as a share of all
MIN_INCIDENCE = np.float32(0.1)  # cosine; flying pixels form sheets along the ray
SWEEP_RADIUS = 0.12  # m

# Normals are found for a batch of samples at once, in single precision. Each quantity is a row of
# one flat table, at a constant offset, since only such loops become vector instructions.
_BATCH = 32
_X, _Y, _Z, _NEARBY = range(0, 4 * _BATCH, _BATCH)  # the sample, and its patch's squared radius
_HOP, _U, _V, _W = range(4 * _BATCH, 8 * _BATCH, _BATCH)  # pixels to a neighbour, and the normal
_N, _SX, _SY, _SZ, _XX, _XY, _XZ, _YY, _YZ, _ZZ, _END = range(8 * _BATCH, 19 * _BATCH, _BATCH)
_ZERO, _ONE, _NAN = np.float32(0), np.float32(1), np.float32("nan")
_index = np.uintp  # spares the test for a negative index
_THREE = _index(3)
_LINE = 32  # pixels


@compiled("u2|f4[:,:] f8 f4[:,:,:] f4[:,:] f8 b1 i4[:,:] f8 i8 i8 i8 &f4[:,:,:]")
def back_project(
    depth: Depth,
    scale: float,
    rays: Array,
    pose: Array,
    pixel_angle: float,
    dense: bool,
    pixels: Pixels,
    reach: float,
    stride: int,
    first: int,
    blank: int,
    out: Array,
) -> tuple[int, int]:
    """Write a view's samples into `out`, which stacks points, normals and blanks.

    Points start at row `first`, with NaN for no return. Every `stride`th gets its normal now, while
    the image is in the cache. The directions of pixels with no depth start at row `blank`. It
    returns the end of those, and the number of normals.
    """
    points, blanks = out[0], out[2]
    unit, farthest = np.float32(scale), np.float32(reach * reach)
    xx, xy, xz, x0 = pose[0, 0], pose[0, 1], pose[0, 2], pose[0, 3]
    yx, yy, yz, y0 = pose[1, 0], pose[1, 1], pose[1, 2], pose[1, 3]
    zx, zy, zz, z0 = pose[2, 0], pose[2, 1], pose[2, 2], pose[2, 3]
    width, depths, flat = _index(depth.shape[1]), depth.reshape(-1), rays.reshape(-1)
    for i in range(len(pixels)):
        pixel = _index(pixels[i, 0]) * width + _index(pixels[i, 1])
        ray, at, spare = _THREE * pixel, _index(first + i), _index(blank)
        a, b, c = flat[ray], flat[ray + _index(1)], flat[ray + _index(2)]
        x, y, z = xx * a + xy * b + xz * c, yx * a + yy * b + yz * c, zx * a + zy * b + zz * c
        d = np.float32(depths[pixel]) * unit
        blanks[spare, 0], blanks[spare, 1], blanks[spare, 2] = x, y, z
        blank += not d > 0
        square = d * d * (a * a + b * b + c * c)
        d = d if (d > 0) & (np.float32(0.01) < square) & (square < farthest) else _NAN
        points[at, 0], points[at, 1], points[at, 2] = x0 + d * x, y0 + d * y, z0 + d * z
    if not stride:
        return blank, 0
    chosen, count = np.empty(len(pixels) + 1, np.intp), 0
    for sample in range(first + -first % stride, first + len(pixels), stride):
        chosen[count] = sample
        count += points[sample, 0] == points[sample, 0]
    image_normals(
        depth, scale, rays, pose, pixel_angle, dense, pixels, chosen[:count], first, out[1]
    )
    return blank, count


@compiled("u2|f4[:,:] f8 f4[:,:,:] f4[:,:] f8 b1 i4[:,:] i8[:] i8 &f4[:,:]")
def image_normals(
    depth: Depth,
    scale: float,
    rays: Array,
    pose: Array,
    pixel_angle: float,
    dense: bool,
    pixels: Pixels,
    chosen: Ints,
    first: int,
    normals: Array,
) -> None:
    """Fill the `chosen` rows of `normals`, whose row `first` is that of the first pixel."""
    unit, rings = np.float32(scale), 1 if dense else 2
    table, batch = np.zeros(_END, np.float32), np.empty((_BATCH, 3), np.intp)
    around = np.zeros(((2 * rings + 1) ** 2, 3 * _BATCH), np.float32)
    if len(chosen) * _LINE > depth.size // 16:
        table[_N] = _prefetch(depth)  # it is stored so that the compiler keeps it
    for start in range(0, len(chosen), _BATCH):
        size = min(len(chosen) - start, _BATCH)
        for i in range(size):
            sample = chosen[_index(start + i)]
            r, c = pixels[_index(sample - first), 0], pixels[_index(sample - first), 1]
            batch[i, 0], batch[i, 1], batch[i, 2] = r, c, sample
            row, column = _index(r), _index(c)
            d = np.float32(depth[row, column]) * unit
            table[_X + i], table[_Y + i] = d * rays[row, column, 0], d * rays[row, column, 1]
            table[_Z + i] = d * rays[row, column, 2]
        _size_patches(table, np.float32(rings * pixel_angle))
        if dense:  # a constant lets the compiler unroll the loops
            _gather(depth, unit, rays, batch, size, 1, table, around)
        else:
            _gather(depth, unit, rays, batch, size, 2, table, around)
        _sum_up(around, table)
        _fit_planes(table)
        _store(table, pose, batch, size, normals)


@subroutine
def _prefetch(depth: Depth) -> float:
    """Read each cache line in order, which is far quicker than missing them one by one."""
    depths, total = depth.reshape(-1), 0.0
    for at in range(0, len(depths), _LINE):
        total += depths[_index(at)]
    return total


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
    depths, flat, out = depth.reshape(-1), rays.reshape(-1), around.reshape(-1)
    for i in range(size):
        row, column, hop, at = batch[i, 0], batch[i, 1], int(table[_HOP + i]), i
        for down in range(-rings, rings + 1):
            for right in range(-rings, rings + 1):
                r, c = _index(row + down * hop), _index(column + right * hop)
                is_inside = (r < height) & (c < width)
                pixel = r * width + c if is_inside else _index(0)
                d, ray = np.float32(depths[pixel]) * unit, _THREE * pixel
                d = d if is_inside & (d > 0) else _NAN
                out[_index(at + _X)] = d * flat[ray]
                out[_index(at + _Y)] = d * flat[ray + _index(1)]
                out[_index(at + _Z)] = d * flat[ray + _index(2)]
                at += 3 * _BATCH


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


@compiled("f4[:,:] i8[:] f4[:,:] &f4[:,:]")
def sweep_normals(points: Array, starts: Ints, sensors: Array, out: Array) -> None:
    for view in range(len(sensors)):
        first, end = starts[view], starts[view + 1]
        _sweep_normals(points[first:end], sensors[view], out[first:end])


@subroutine
def _sweep_normals(points: Array, sensor: Array, out: Array) -> None:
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
