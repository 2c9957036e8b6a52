"""Which way is up in a registered cloud, told from the scene alone."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import ndimage

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.surfaces import UP_VECTORS, turn_to_z
from comnsense_ros.core.model.surfels import Surfels
from comnsense_ros.recordings.clouds.surfels import COARSE

_ALONG, _ACROSS = math.cos(math.radians(15)), math.sin(math.radians(15))
_FEWEST_NORMALS = 30
_STOREY = 2.6  # m
_UNLIKE_STOREY = math.log(3)  # past this, a span says no more about an axis
_FURNITURE = (0.5, 1.3)  # m above a floor. Beams and lamps hang nearer to the ceiling.
_CLEAR_WEIGHT = 0.025
_CUSTOM = 0.5  # of score, for the axis that the file's format calls up
_CLEAR_LEAD = 0.1
_NEAR_CUSTOM = math.cos(math.radians(44))


@dataclass(frozen=True, eq=False)
class _Axis:
    direction: Floats
    score: float
    weight: float
    """The share of the scene at furniture's height above its low end, less that at its high end."""


def find_up(surfels: Surfels, customary: str, given: str) -> Floats:
    """The unit vector that walls run along, floors face, and furniture stands at the foot of."""
    surfels = surfels[:: len(surfels) // 40_000 + 1]
    hint = np.array(UP_VECTORS[customary if given == "auto" else given])
    axes = [_judged(surfels, direction, hint) for direction in _directions(surfels)]
    if given != "auto":
        near = [axis for axis in axes if axis.direction @ hint > 0.5]
        return max(near, key=lambda axis: axis.direction @ hint).direction if near else hint
    if not axes:
        return hint
    best, *others = sorted(axes, key=lambda axis: -axis.score)
    is_customary = best.direction @ hint > _NEAR_CUSTOM
    rivals = [axis for axis in others if best.score - axis.score < _CLEAR_LEAD]
    is_clear = all(abs(best.weight) > 2 * abs(axis.weight) for axis in rivals)
    if abs(best.weight) > _CLEAR_WEIGHT and (is_clear or is_customary):
        return best.direction * math.copysign(1, best.weight)
    if is_customary:
        return best.direction
    likeliest = "xyz"[int(np.abs(best.direction).argmax())]
    raise RecordingError(
        f"does not show which way is up; give --up, most likely {likeliest} or --up=-{likeliest}"
    )


def _directions(surfels: Surfels) -> list[Floats]:
    """The axes that most flat surfaces face or run along."""
    normals = surfels.normals[surfels.is_flat].astype(np.float64)
    normals = rest = normals[:: len(normals) // 8000 + 1]
    faced: list[Floats] = []
    while len(faced) < 4 and len(rest) >= _FEWEST_NORMALS:
        trials = rest[:: len(rest) // 200 + 1]
        faced.append(trials[(np.abs(trials @ rest.T) > _ALONG).sum(axis=1).argmax()])
        rest = rest[np.abs(rest @ faced[-1]) < 0.87]
    found: list[Floats] = []
    for guess in (*faced, *(np.cross(*pair) for pair in combinations(faced[:3], 2))):
        direction = _settled(normals, guess / np.linalg.norm(guess))
        if all(abs(direction @ other) < _ALONG for other in found):
            found.append(direction)
    cosines = np.abs(np.reshape(found, (-1, 3)) @ normals.T)
    fits = ((cosines > _ALONG) | (cosines < _ACROSS)).sum(axis=1)
    return [each for each, fit in zip(found, fits, strict=True) if fit > 0.85 * fits.max()]


def _settled(normals: Floats, direction: Floats) -> Floats:
    for tolerance in np.radians([15, 10, 6, 4]):
        cosines = np.abs(normals @ direction)
        walls, floors = normals[cosines < np.sin(tolerance)], normals[cosines > np.cos(tolerance)]
        # The last term holds the direction still where a single wall leaves it free to roll.
        cost = walls.T @ walls - floors.T @ floors - np.outer(direction, direction)
        direction = np.linalg.eigh(cost)[1][:, 0]
    return direction


def _judged(surfels: Surfels, direction: Floats, hint: Floats) -> _Axis:
    """Score an axis as the vertical, by the span along it, level area and clutter at one end."""
    direction = direction * math.copysign(1, direction @ hint)
    upright = surfels.turned(turn_to_z(direction))
    heights = upright.centres[:, 2]
    cells = tuple((upright.centres[:, :2] - upright.centres[:, :2].min(axis=0)).astype(np.intp).T)
    low = np.full([each.max() + 1 for each in cells], np.inf)
    high = -low
    np.minimum.at(low, cells, heights)
    np.maximum.at(high, cells, heights)
    above = heights - ndimage.minimum_filter(low, 3)[cells]
    below = ndimage.maximum_filter(high, 3)[cells] - heights
    # With sharp edges, one band might hold a layer of the walls' surfels more than the other.
    band = np.repeat(_FURNITURE, 2) + COARSE / 2 * np.array([-1, 1, -1, 1]), (0, 1, 1, 0)
    sides = np.clip((below - above) / COARSE, -1, 1) * np.interp(np.minimum(above, below), *band)
    span = max(float(np.ptp(np.percentile(heights, [2, 98]))), 0.1)
    clutter = np.mean(sides * ~upright.is_upright)
    score = upright.is_level.sum() / upright.is_flat.sum() + 6 * abs(clutter)
    score -= min(abs(math.log(span / _STOREY)), _UNLIKE_STOREY)
    score += _CUSTOM * float(direction @ hint) ** 8
    # Level surfaces count least, as a false ceiling hangs as far from the top as a desk stands.
    return _Axis(direction, float(score), float(np.mean(sides * ~upright.is_level) + clutter / 2))
