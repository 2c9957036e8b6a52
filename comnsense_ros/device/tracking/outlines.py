"""What one frame shows of the upright surfaces around it, seen from above."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.geometry.vectors import counting_sort, dot, put, row
from comnsense_ros.core.model.frames import DepthImage, Frame, LaserSweep, Reading, sees_around
from comnsense_ros.device.extraction.normals import Depth
from comnsense_ros.device.scans.key_frames import SPREAD

REACH = 20.0  # m
SPACING = 0.1  # m between the surfels of an outline

_NOISE, _LASER_NOISE_PER_METRE, _CAMERA_NOISE_PER_SQUARE_METRE = 0.02, 0.002, 0.003
_CLUTTER_NOISE = 0.03
_MOST_POINTS = 5000
_BEARINGS = 360
_LEAST_HEIGHT = 0.25
_WINDOWS = ((0.25, 0.25), (0.4, 0.0), (0.0, 0.4), (0.5, 0.5))
"""Metres to each side over which a line is tried: the usual, beside a corner, and amid noise."""
_FLATNESS = 0.2
_LONGEST_LINK = 0.25
"""The widest gap between neighbours on a wall, as a share of their range."""
_LEVEL = math.cos(math.radians(20))


@dataclass(frozen=True, eq=False)
class Outline:
    surfels: Floats
    """Each of the (n, 6) rows is a place, a normal towards the sensor, a noise and a half-length.

    Places count from the sensor, along the axes of the world. Clutter has no length.
    """
    is_clear: bool
    """Whether the floor up to the surfels is free. A 3D sensor also looks over things."""
    is_wide: bool = True
    """Whether the view is wide enough for a correlative search, which a camera's is not."""

    def turned(self, yaw: float) -> Outline:
        surfels, turn = self.surfels.copy(), Pose2(yaw=yaw)
        surfels[:, :2], surfels[:, 2:4] = turn.rotate(surfels[:, :2]), turn.rotate(surfels[:, 2:4])
        return replace(self, surfels=surfels)


def returns_of(reading: Reading, most: int = _MOST_POINTS, nearest: float = 0.1) -> Floats:
    """(n, 3) finite returns in the sensor's frame. A sweep's keep their order."""
    if isinstance(reading, DepthImage):
        return _image_returns(reading, most, np.eye(4))
    if isinstance(reading, LaserSweep) or len(reading.points) <= most:
        points = reading.points[:: len(reading.points) // most + 1]
    else:
        points = reading.points.take((SPREAD[:most] * len(reading.points)).astype(int), axis=0)
    return _in_range(points, nearest)


@compiled("f4[:,:] f8")
def _in_range(points: Floats, nearest: float) -> Floats:
    kept, count = np.empty((len(points) + 1, 3)), 0
    for index in range(len(points)):
        put(kept, count, row(points, index))
        square = dot(row(kept, count), row(kept, count))
        count += (square > nearest**2) & (square < REACH**2)
    return kept[:count]


def _image_returns(image: DepthImage, most: int, pose: Floats) -> Floats:
    step = math.ceil(math.sqrt(image.depth.size / most))
    return _turned_returns(image.depth, image.scale, image.rays, step, pose)


@compiled("u2|f4[:,:] f8 f4[:,:,:] i8 f8[:,:]")
def _turned_returns(depth: Depth, scale: float, rays: Floats, step: int, turn: Floats) -> Floats:
    points, count = np.empty(((len(depth) // step + 1) * (depth.shape[1] // step + 1), 3)), 0
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = row(turn, 0), row(turn, 1), row(turn, 2)
    for i in range(0, depth.shape[0], step):
        for j in range(0, depth.shape[1], step):
            down, across, at = np.uintp(i), np.uintp(j), np.uintp(count)
            z = depth[down, across] * scale
            x, y = z * rays[down, across, 0], z * rays[down, across, 1]
            points[at, 0], points[at, 1] = xx * x + xy * y + xz * z, yx * x + yy * y + yz * z
            points[at, 2], square = zx * x + zy * y + zz * z, x * x + y * y + z * z
            count += (z > 0) & (square > 0.01) & (square < REACH**2)
    return points[:count]


def is_planar(reading: Reading, returns: Floats) -> bool:
    """Whether a reading is of a 2D laser, which scan mergers publish as a cloud."""
    if isinstance(reading, DepthImage):
        return False
    return isinstance(reading, LaserSweep) or bool(len(returns) and np.ptp(returns[:, 2]) < 0.005)


def outline_of(frame: Frame, most: int = _MOST_POINTS) -> Outline:
    """A frame's upright surfaces. A 2D laser that is far from level gives none."""
    if isinstance(frame.reading, DepthImage):
        points, growth = (
            _image_returns(frame.reading, most, frame.pose),
            _CAMERA_NOISE_PER_SQUARE_METRE,
        )
        surfels = _surfels(_tallest_by_bearing(points, growth), growth)
        return Outline(surfels, is_clear=False, is_wide=False)
    returns = returns_of(frame.reading, most)
    points = returns @ frame.pose[:3, :3].T
    if not is_planar(frame.reading, returns):
        surfels = _surfels(_tallest_by_bearing(points, 0.0), 0.0)
        return Outline(surfels, is_clear=False, is_wide=sees_around(frame.reading))
    if abs(frame.pose[2, 2]) < _LEVEL:
        points = points[:0]
    elif not isinstance(frame.reading, LaserSweep):
        points = points[np.argsort(np.arctan2(points[:, 1], points[:, 0]))]
    return Outline(_surfels(np.ascontiguousarray(points[:, :2]), 0.0), is_clear=True)


@subroutine
def _noise(reach: float, growth: float) -> float:
    return _NOISE + reach * (_LASER_NOISE_PER_METRE + growth * reach)


@subroutine
def bearing_of(x: float, y: float) -> float:
    """A quick arc tangent, in turns from -x, to within a tenth of a degree."""
    slope = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-30)
    angle = slope * (math.pi / 4 + (1 - slope) * (0.2447 + 0.0663 * slope))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if x < 0 else angle, y) * (1 / math.tau) + 0.5


@compiled("f8[:,:] f8")
def _tallest_by_bearing(points: Floats, growth: float) -> Floats:
    """A sweep made of the tallest upright surface in each direction."""
    bearings, reaches = np.empty(len(points), np.uint32), np.empty(len(points), np.float32)
    flat = points.reshape(-1)
    for index in range(len(points)):
        x, y = flat[3 * index], flat[3 * index + 1]
        bearings[index] = np.int32(min(bearing_of(x, y) * _BEARINGS, _BEARINGS - 1))
        reaches[index] = math.sqrt(x * x + y * y)
    order, starts = counting_sort(bearings, _BEARINGS)
    ranges = reaches[order]
    sweep, count, near = np.empty((_BEARINGS, 2)), 0, np.empty(len(points) + 1, np.uint32)
    for bearing in range(_BEARINGS):
        first, end = np.int64(starts[bearing]), np.int64(starts[bearing + 1])
        tallest, seed = _LEAST_HEIGHT**2 / 4, first
        while seed < end:
            reach, members = ranges[np.uintp(seed)], 0
            band = np.float32(2 * _noise(reach, growth))
            for other in range(np.uintp(first), np.uintp(end)):
                near[np.uintp(members)] = order[other]
                members += abs(ranges[other] - reach) < band
            if members > 2:
                x = y = heights = squares = 0.0
                for member in range(members):
                    at = near[member]
                    x, y = x + points[at, 0], y + points[at, 1]
                    heights, squares = heights + points[at, 2], squares + points[at, 2] ** 2
                # A floor and a ceiling lie as far apart as a wall's ends, but give few points.
                height = (squares - heights**2 / members) * (members - 2) / members
                if height > tallest:
                    tallest, sweep[count, 0], sweep[count, 1] = height, x / members, y / members
            seed += 1 + members // 3
        if tallest > _LEAST_HEIGHT**2 / 4:
            count += 1
    return sweep[:count]


@compiled("f8[:,:] f8")
def _surfels(sweep: Floats, growth: float) -> Floats:
    """Evenly spaced pieces of a sweep. Each lies on a line through the beams beside it, if any."""
    surfels, count = np.empty((len(sweep), 6)), 0
    last_x = last_y = math.inf
    for index in range(len(sweep)):
        x, y = sweep[index, 0], sweep[index, 1]
        if (x - last_x) ** 2 + (y - last_y) ** 2 < SPACING**2:
            continue
        reach = max(math.hypot(x, y), 1e-6)
        noise = _noise(reach, growth)
        # Clutter has no line. It still holds the distance to it, loosely.
        surfel, nearest = (x, y, -x / reach, -y / reach, noise + _CLUTTER_NOISE, 0.0), math.inf
        for before, after in _WINDOWS:
            fitted = _fit_line(sweep, index, before, after, _LONGEST_LINK * reach)
            centre_x, centre_y, heading, across, along, nearest = fitted
            if across < min(2 * noise, _FLATNESS * along):
                normal_x, normal_y = -math.sin(heading), math.cos(heading)
                if normal_x * x + normal_y * y > 0:
                    normal_x, normal_y = -normal_x, -normal_y
                off = centre_x * normal_x + centre_y * normal_y
                place_x, place_y, extent = x + off * normal_x, y + off * normal_y, nearest / 2
                surfel = (place_x, place_y, normal_x, normal_y, max(noise, across), extent)
                nearest = 0.0
                break
        if nearest < 2 * SPACING:
            for column in range(6):
                surfels[count, column] = surfel[column]
            count, last_x, last_y = count + 1, x, y
    return surfels[:count]


@subroutine
def _fit_line(
    sweep: Floats, index: int, before: float, after: float, link: float
) -> tuple[float, float, float, float, float, float]:
    """The line through the beams within `before` and `after` metres of one, or its neighbours.

    It gives the centre from that beam, the heading, the spreads across and along, and the distance
    to the nearest beam.
    """
    members, sum_x, sum_y, xx, xy, yy, nearest = 1, 0.0, 0.0, 0.0, 0.0, 0.0, math.inf
    for side, radius in ((-1, before), (1, after)):
        linked = 0 if radius == 0 else 1 if min(before, after) > 0 else 3
        for step in range(1, min(len(sweep) // 2, 60)):
            other = (index + side * step) % len(sweep)
            x, y = sweep[other, 0] - sweep[index, 0], sweep[other, 1] - sweep[index, 1]
            apart = math.sqrt(x * x + y * y)
            if apart >= (max(radius, link * step) if step <= linked else radius):
                break
            members, sum_x, sum_y = members + 1, sum_x + x, sum_y + y
            xx, xy, yy, nearest = xx + x * x, xy + x * y, yy + y * y, min(nearest, apart)
    if members < (3 if min(before, after) > 0 else 4):
        return 0.0, 0.0, 0.0, math.inf, 0.0, nearest
    x, y = sum_x / members, sum_y / members
    xx, xy, yy = xx / members - x * x, xy / members - x * y, yy / members - y * y
    mean, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    across = math.sqrt(max(mean - spread, 0.0) * members / (members - 2))
    return x, y, math.atan2(2 * xy, xx - yy) / 2, across, math.sqrt(mean + spread), nearest
