"""Places on a registered cloud's free floor from which to look at it."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from comnsense_ros.core.geometry import Bools, Floats
from comnsense_ros.recordings.clouds.surfels import Surfels

EYE_HEIGHT = 1.5
_BIN = 0.1
_LEAST_FLOOR_AREA = 2.0
_LEAST_STOREY = 2.1
_THICKEST_SLAB = 12
"""Bins."""
_GRID = 0.25
_CLEARANCE = 0.35
_APART = 0.8
_LINTEL = 2.4
_SCAN_SPAN = 4.0


def _is_level(surfels: Surfels) -> Bools:
    return surfels.is_flat & (np.abs(surfels.normals[:, 2]) > 0.9)


def has_floor_or_ceiling(surfels: Surfels) -> bool:
    """False if only the walls were kept."""
    return bool(_is_level(surfels).mean() > 0.05)


def floor_heights(surfels: Surfels) -> list[float]:
    """Large level surfaces with walls above them, a storey apart."""
    heights, level = surfels.centres[:, 2], _is_level(surfels)
    areas = 1.2 * surfels.reaches**2
    bottom = float(np.percentile(heights, 0.5))
    bins = ((heights - heights.min()) / _BIN).astype(np.intp)
    flats = np.convolve(np.bincount(bins, areas * level), np.ones(3))[1:-1]
    upright = surfels.is_flat & (np.abs(surfels.normals[:, 2]) < 0.3)
    walls = np.bincount(bins, areas * upright)
    floors: list[float] = []
    first = 0
    for index in np.flatnonzero(flats > max(_LEAST_FLOOR_AREA, 0.15 * flats.max())):
        height = float(heights.min() + (index + 0.5) * _BIN)
        is_peak = flats[index] == flats[max(index - 2, 0) : index + 3].max()
        has_walls = walls[index + 12 : index + 19].sum() > 0.7 * walls.max()
        if not (is_peak and has_walls):
            continue
        if not floors or height - floors[-1] > _LEAST_STOREY:
            floors.append(height)
            first = int(index)
        elif (
            len(floors) > 1 and index - first <= _THICKEST_SLAB and 2 * flats[index] > flats[first]
        ):
            floors[-1] = height  # The first was the ceiling of the storey below.
    return floors or [bottom]


def spread_over(surfels: Surfels, floor: float) -> Floats:
    """(n, 3) eyes clear of everything, over floor or under ceiling, the roomiest places first."""
    above, level = surfels.centres[:, 2] - floor, _is_level(surfels)
    ground = surfels.centres[level & (above > -0.3) & (above < 1.0), :2]
    ceiling = surfels.centres[level & (above > _LEAST_STOREY - 0.1) & (above < 4.0), :2]
    cover = np.r_[ground, ceiling]
    # Lintels count too, which keeps eyes out of doorways and windows.
    lintels = (np.abs(surfels.normals[:, 2]) < 0.3) & (above > EYE_HEIGHT) & (above < _LINTEL)
    obstacles = surfels.centres[(np.abs(above - EYE_HEIGHT) < 0.35) | lintels, :2]
    if not len(obstacles):
        return np.empty((0, 3))
    if not has_floor_or_ceiling(surfels):
        steps = np.mgrid[-1:1.1:0.5, -1:1.1:0.5].reshape(2, -1).T
        cover = (np.unique((obstacles / _GRID).round(), axis=0)[:, None] * _GRID + steps).reshape(
            -1, 2
        )
    places = np.unique((cover / _GRID).round(), axis=0) * _GRID
    # The third nearest, so that a speck of dust blocks nothing.
    clearances = KDTree(obstacles).query(places, [3])[0][:, 0]
    places = places[np.argsort(-np.minimum(clearances, 1.0), kind="stable")]
    places = places[: np.count_nonzero(clearances > _CLEARANCE)]
    tree, taken, free = KDTree(places), [], np.ones(len(places), bool)
    for index, place in enumerate(places):
        if free[index]:
            taken.append(index)
            free[tree.query_ball_point(place, _APART - 1e-6)] = False
    return np.column_stack([places[taken], np.full(len(taken), floor + EYE_HEIGHT)])


def in_visiting_order(eyes: Floats, tile: float) -> Floats:
    """Tile by tile, and within one in squares of about a scan, up one column and down the next."""
    tiles, squares = np.floor(eyes[:, :2] / tile), np.floor(eyes[:, :2] / _SCAN_SPAN)
    row = np.where(squares[:, 0] % 2, -squares[:, 1], squares[:, 1])
    ordered: Floats = eyes[np.lexsort((*eyes[:, :2].T, row, squares[:, 0], *tiles.T))]
    return ordered
