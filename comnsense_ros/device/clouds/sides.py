"""The columns of a cloud's upright surfaces, each turned to the side that it was seen from."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.device.clouds import volume as sums_of
from comnsense_ros.device.clouds.seen_floor import SCALE, SeenFloor
from comnsense_ros.device.clouds.volume import CELL, Volume
from comnsense_ros.device.extraction.columns import COUNT, NORMAL_X, NORMAL_Y, RANGE, WEIGHT, X, Y
from comnsense_ros.device.extraction.strips import count_levels, top_level

_SCREEN = np.arange(0.075, 0.42, 0.04)  # m before a column, where a wall's other face would be
_PARTITION = 0.25  # m
_AHEAD = 0.45  # m
_NORMAL_NOISE = 0.4  # rad, on a rough wall; lines that began so askew would cut its corners
_BLOCK = 20  # cells
_ROUGH_AS_RANGE = 12.0  # m from which a camera blurs a wall as a rough cloud does


def oriented_columns(volume: Volume, floor: SeenFloor) -> tuple[Floats, Ints]:
    """Rows and masks as `gather_columns` gives them. A thin screen gives one for each side."""
    fullness = count_levels(volume.standing)
    cells = np.nonzero(fullness)
    sums = volume.sums[cells]
    counts = sums[:, sums_of.COUNT]
    places = sums[:, [sums_of.SUM_X, sums_of.SUM_Y]] / counts[:, None]
    doubled = sums[:, [sums_of.COS, sums_of.SIN]] / counts[:, None]
    flatness = np.hypot(*doubled.T)
    doubled = np.where(flatness[:, None] > 0.4, doubled, _ridges(fullness)[cells])
    angles = np.arctan2(doubled[:, 1], doubled[:, 0]) / 2
    noise = 2 * _ROUGH_AS_RANGE * max(0.7 - float(volume.surfels.is_flat.mean()), 0.0)
    is_crisp = (flatness > 0.7) & (noise == 0)
    skews = _skews(angles, fullness[cells] ** 2 * counts, cells, volume.shape)
    angles -= skews * (np.abs(skews) < _NORMAL_NOISE) * ~is_crisp
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    # A sheet that straddles two cells is as full as both together.
    screen_masks = np.zeros_like(fullness)
    screen_masks[cells] = _across(volume, places, normals)
    own = screen_masks[cells][:, None]
    widened, tops = count_levels(own), top_level(own)
    # A wall may show under a cabinet, which is deeper than a partition.
    hidden = np.where(_SCREEN > _PARTITION, own, -1)
    away = ndimage.distance_transform_edt(~floor.free) * CELL * SCALE
    rows, masks = [], []
    for facing in (normals, -normals):
        before = places[:, None] + facing[:, None] * _SCREEN[:, None]
        screens = screen_masks[volume.cells(before)]
        # A wall's other face may be seen less well, but reaches as high, which furniture does not.
        crisp = (count_levels(screens & hidden) >= 0.3 * widened) & (top_level(screens) >= tops - 1)
        is_screen = np.where(is_crisp[:, None], crisp, count_levels(screens) >= 0.8 * widened)
        ahead, behind = (
            away[volume.cells(places + way * facing, SCALE)] for way in (_AHEAD, -_AHEAD)
        )
        # A wall with no floor seen beside it was glimpsed from where the floor was seen.
        kept = (ahead < 0.15) | (ahead < behind - 0.3)
        kept &= ~is_screen.any(axis=1) & (np.hypot(*doubled.T) > 0.4)
        columns = np.empty((np.count_nonzero(kept), 7))
        columns[:, [X, Y]], columns[:, [NORMAL_X, NORMAL_Y]] = places[kept], facing[kept]
        columns[:, WEIGHT], columns[:, COUNT] = counts[kept] * widened[kept, 0] / 20, counts[kept]
        columns[:, RANGE] = _ROUGH_AS_RANGE * (1 - flatness[kept]) + noise
        rows.append(columns)
        masks.append(volume.standing[cells][kept])
    return np.concatenate(rows), np.concatenate(masks)


def _skews(
    angles: Floats, weights: Floats, cells: tuple[Ints, ...], shape: tuple[int, int]
) -> Floats:
    """Give how far each normal is from being square to the walls within a few metres."""
    blocks = tuple(index // _BLOCK for index in cells)
    turns = np.zeros(np.floor_divide(shape, _BLOCK) + 1, complex)
    np.add.at(turns, blocks, weights * np.exp(4j * angles))
    turns = ndimage.uniform_filter(turns, 7)
    return np.asarray(np.angle(np.exp(4j * angles) * turns[blocks].conj()) / 4)


def _across(volume: Volume, places: Floats, normals: Floats) -> Ints:
    spots = places[:, None] + normals[:, None] * np.array([[-0.03], [0], [0.03]])
    return np.asarray(np.bitwise_or.reduce(volume.standing[volume.cells(spots)], axis=1))


def _ridges(fullness: Ints) -> Floats:
    """Each cell's doubled normal, from the slopes round it; short if they disagree.

    It serves where a wall is so thick or noisy that no few points of it lie in a plane.
    """
    image = fullness.astype(np.float32)
    y, x = (ndimage.gaussian_filter(image, 1.5, order=order) for order in ((1, 0), (0, 1)))
    cos, sin, total = (
        ndimage.uniform_filter(each, 9) for each in (x * x - y * y, 2 * x * y, x * x + y * y)
    )
    return np.asarray(np.dstack([cos, sin]) / (total[..., None] + 1e-6))
