"""What one frame shows of the upright surfaces around it, seen from above."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.model.frames import DepthImage, Frame, LaserSweep, Reading, sees_around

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
"""Of the range. Beams that graze a wall land this far apart."""
_LEVEL = math.cos(math.radians(20))
_SPREAD = np.arange(_MOST_POINTS) * (math.sqrt(5) - 1) / 2 % 1
"""Falls into step with no image width or beam count."""


@dataclass(frozen=True, eq=False)
class Outline:
    surfels: Floats
    """Each of the (n, 6) rows is a place, a normal towards the sensor, a noise and a half-length.

    Places count from the sensor, along the axes of the world. Clutter has no length.
    """
    is_clear: bool
    """Nothing stands between the sensor and the surfels. A 3D sensor also looks over things."""
    is_wide: bool = True
    """It shows enough to be searched for. A camera's narrow view fits in too many places."""

    def turned(self, yaw: float) -> Outline:
        surfels, turn = self.surfels.copy(), Pose2(yaw=yaw)
        surfels[:, :2], surfels[:, 2:4] = turn.rotate(surfels[:, :2]), turn.rotate(surfels[:, 2:4])
        return replace(self, surfels=surfels)


def returns_of(reading: Reading, most: int = _MOST_POINTS) -> Floats:
    """(n, 3) finite returns in the sensor's frame. A sweep's keep their order."""
    if isinstance(reading, DepthImage):
        step = math.ceil(math.sqrt(reading.depth.size / most))
        depths = reading.depth[::step, ::step].ravel() * float(reading.scale)
        points = np.ones((len(depths), 3))
        points[:, :2] = reading.rays[::step, ::step].reshape(-1, 2)
        with np.errstate(invalid="ignore"):
            points *= np.maximum(depths, 0)[:, None]
    elif isinstance(reading, LaserSweep) or len(reading.points) <= most:
        points = reading.points[:: len(reading.points) // most + 1].astype(float)
    else:
        points = reading.points[(_SPREAD[:most] * len(reading.points)).astype(int)].astype(float)
    squares = np.einsum("ij,ij->i", points, points)
    usable: Floats = points[(squares > 0.01) & (squares < REACH**2)]
    return usable


def is_planar(reading: Reading, returns: Floats) -> bool:
    """Scan mergers publish a 2D laser as a cloud."""
    if isinstance(reading, DepthImage):
        return False
    return isinstance(reading, LaserSweep) or bool(len(returns) and np.ptp(returns[:, 2]) < 0.005)


def outline_of(frame: Frame, most: int = _MOST_POINTS) -> Outline:
    """A 2D laser that is far from level shows nothing."""
    returns = returns_of(frame.reading, most)
    points = returns @ frame.pose[:3, :3].T
    if not is_planar(frame.reading, returns):
        growth = _CAMERA_NOISE_PER_SQUARE_METRE if isinstance(frame.reading, DepthImage) else 0.0
        surfels = _surfels(_tallest_by_bearing(points, growth), growth)
        return Outline(surfels, is_clear=False, is_wide=sees_around(frame.reading))
    if abs(frame.pose[2, 2]) < _LEVEL:
        points = points[:0]
    elif not isinstance(frame.reading, LaserSweep):
        points = points[np.argsort(np.arctan2(points[:, 1], points[:, 0]))]
    return Outline(_surfels(np.ascontiguousarray(points[:, :2]), 0.0), is_clear=True)


@compiled
def _noise(reach: float, growth: float) -> float:
    return _NOISE + reach * (_LASER_NOISE_PER_METRE + growth * reach)


@compiled
def _tallest_by_bearing(points: Floats, growth: float) -> Floats:
    """A sweep made of the tallest upright surface in each direction."""
    ranges, following = np.empty(len(points)), np.empty(len(points), np.int64)
    first = np.full(_BEARINGS, -1)
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        bearing = int((math.atan2(y, x) / math.tau + 0.5) * _BEARINGS) % _BEARINGS
        ranges[index], following[index] = math.sqrt(x * x + y * y), first[bearing]
        first[bearing] = index
    sweep, count = np.empty((_BEARINGS, 2)), 0
    for start in first:
        tallest, seed = _LEAST_HEIGHT**2 / 4, start
        while seed >= 0:
            band = 2 * _noise(ranges[seed], growth)
            members = x = y = heights = squares = 0.0
            other = start
            while other >= 0:
                if abs(ranges[other] - ranges[seed]) < band:
                    members, x, y = members + 1, x + points[other, 0], y + points[other, 1]
                    heights, squares = heights + points[other, 2], squares + points[other, 2] ** 2
                other = following[other]
            # A floor and a ceiling lie as far apart as a wall's ends, but give few points.
            height = (squares - heights**2 / members) * (members - 2) / members
            if height > tallest and members > 2:
                tallest, sweep[count, 0], sweep[count, 1] = height, x / members, y / members
            for _ in range(1 + int(members) // 3):
                seed = following[seed] if seed >= 0 else seed
        if tallest > _LEAST_HEIGHT**2 / 4:
            count += 1
    return sweep[:count]


@compiled
def _surfels(sweep: Floats, growth: float) -> Floats:
    """Evenly spaced pieces of a sweep. Each lies on a line through the beams beside it, if any."""
    surfels, count = np.empty((len(sweep), 6)), 0
    last_x = last_y = math.inf
    for index in range(len(sweep)):
        x, y = sweep[index, 0], sweep[index, 1]
        if math.hypot(x - last_x, y - last_y) < SPACING:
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


@compiled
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
