"""The floors of a levelled cloud."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.model.surfels import Surfels

_BIN = 0.05  # m
_CELL = 0.3  # m
_LEAST_AREA = 3.0  # m2
_LEAST_STOREY = 2.1  # m
_HEADROOM = (0.08, 1.9)  # m above a floor, where no other level surface is
_TALLEST_DESK = 1.3  # m
_SLAB = (0.22, 1.2)  # m thick, the thickest with a false ceiling
_DESK = 0.75  # m


def floor_heights(surfels: Surfels) -> list[float]:
    """Large level surfaces with headroom and walls above them, a storey apart. Lowest first."""
    sides = surfels[surfels.is_upright]
    walls = sides.centres[:, 2] if len(sides) else surfels.centres[:, 2]
    foot = float(np.percentile(walls, 0.5))

    def wall_density(low: float, high: float) -> float:
        return np.count_nonzero((walls > low) & (walls < high)) / (high - low)

    fullest = max(wall_density(z, z + 0.5) for z in np.arange(foot, walls.max() + 0.1, 0.25))
    surfaces = _standing_room(surfels)
    candidates = [
        (height, area)
        for height, area, backed in surfaces
        if height < foot + 0.3
        or (
            wall_density(height + 1.0, height + 1.9) > 0.1 * fullest
            # Else it may be the ceiling of an annex, beside a hall's taller walls.
            and (backed > 0.3 or area > 0.4 * surfaces[0][1])
        )
    ]
    floors: list[float] = []
    for height, area in candidates:
        if area < 0.08 * candidates[0][1]:
            break
        rivals = [z for z, own in candidates if own > area / 3]
        # The widest surface may be the desks, or higher up the ceiling of the storey below.
        if height - foot < _TALLEST_DESK:
            floor = min((z for z in rivals if 0.3 < height - z < _TALLEST_DESK), default=height)
        else:
            floor = max(z for z in rivals if 0 <= z - height < _DESK - 0.15)
        if all(abs(floor - other) > _LEAST_STOREY for other in floors):
            floors.append(floor)
    floors.sort()
    # Many lidars never see the floor. It then lies at the foot of the walls, under the desks.
    if not floors:
        return [foot]
    lowest = floors[0]
    widest, area = surfaces[0][:2]
    own_area = next(own for height, own in candidates if height == lowest)
    if 0 < widest - lowest < _LEAST_STOREY and own_area < area / 4:
        return [min(foot, lowest - _DESK), *floors[1:]]
    if wall_density(lowest - 0.6, lowest - 0.2) > 0.3 * wall_density(lowest + 0.2, lowest + 0.6):
        floors = [foot, *(floor for floor in floors if floor - foot > _LEAST_STOREY)]
    return floors


def _standing_room(surfels: Surfels) -> list[tuple[float, float, float]]:
    """Each level surface that has headroom, largest first.

    It has a height, an area, and the share of it with a slab's underside below or a ceiling above.
    """
    centres = surfels.centres[surfels.is_level]
    if not len(centres):
        return []
    cells = np.floor(centres[:, :2] / _CELL).astype(np.int64) @ np.array([2**20, 1])
    order = np.lexsort((centres[:, 2], cells))
    cells, heights = cells[order], centres[order, 2]
    # One rising number for cell and height lets a search count what lies above a point.
    ranks = np.unique(cells, return_inverse=True)[1]
    places: Floats = ranks * (np.ptp(heights) + 10) + heights
    rises = (-_SLAB[1], -_SLAB[0], -_HEADROOM[0], _HEADROOM[0], _SLAB[0], _HEADROOM[1], 8.0)
    under, _, beside, near, within, over = np.diff(
        [np.searchsorted(places, places + z) for z in rises], axis=0
    )
    clear = (2 * near < beside) & (8 * within < beside)
    heights, ranks, backed = heights[clear], ranks[clear], (under + over > 0)[clear]
    if not len(heights):
        return []
    bins: Ints = ((heights - heights.min()) / _BIN).astype(np.int64) + 1
    spread = np.unique(np.concatenate([ranks * 2**20 + bins + step for step in (-1, 0, 1)]))
    areas = np.bincount(spread % 2**20) * _CELL**2
    peaks = np.flatnonzero((areas == ndimage.maximum_filter1d(areas, 7)) & (areas > _LEAST_AREA))
    return [
        (float(np.median(heights[own])), float(areas[peak]), float(backed[own].mean()))
        for peak in peaks[np.argsort(-areas[peaks], kind="stable")]
        for own in [np.abs(bins - peak) <= 2]
    ]
