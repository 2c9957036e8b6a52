"""The floor that a cloud shows to be open."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.model.surfels import CloudTile
from comnsense_ros.device.clouds.volume import CELL, GROUND, Volume
from comnsense_ros.device.heights.ceiling import LOWEST

SCALE = 2  # the rasters here have cells this many times as wide as the volume's
_BRIDGED = 4  # cells; gaps up to twice as wide, as between a lidar's rings, are floor
_BLIND_SPOT = 4.0  # m2, under a tripod or behind a chair
_WALLED = 0.35  # of the eye band
_BEARINGS = 96
_SIGHT = 25.0  # m
_DOORWAY = 6  # cells from its middle to a jamb
_YARD = 40.0  # m2; a larger patch may be a hall whose walls are out of sight
_SCRAP = 7.0  # m2
_ROOFED = 0.1  # of a patch
_OUTDOORS, _INDOORS, _ENCLOSED = 0.25, 0.5, 0.8  # of the horizon, filled with wall
_GLIMPSED = 0.25  # of the typical density of a wall
_EYES_APART = 4  # cells
_SPARSEST = 0.22  # m of a surfel's reach, at about ten points a square metre
_MOSTLY = 0.6


class SeenFloor:
    def __init__(self, volume: Volume, tile: CloudTile) -> None:
        surfels = volume.surfels
        self.walls: Bools = volume.walled >= _WALLED
        # A few stray returns from afar show that there is a floor, but not what stands on it.
        is_dense = surfels.reaches < _SPARSEST
        sparse = volume.marked(surfels.centres[~is_dense & ~surfels.is_upright], SCALE)
        surfels = surfels[is_dense]
        is_ground = (np.abs(surfels.centres[:, 2]) < GROUND) & ~surfels.is_upright
        self.ground = volume.marked(surfels.centres[is_ground], SCALE) & ~self.walls
        """Cells with a point on the floor itself."""
        self._level_ground = volume.marked(surfels.centres[is_ground & surfels.is_level], SCALE)
        self.was_seen = bool(self._level_ground.sum() > 0.3 * self.walls.sum())
        """Else the floor's height is a guess, and so is every height above it."""
        void = ndimage.binary_dilation(volume.marked(tile.void, SCALE), iterations=2)
        # A ray that reached a desk or the ceiling crossed the room, as one to the floor did.
        covered = volume.marked(surfels.centres[surfels.is_level], SCALE)
        clutter = volume.marked(surfels.centres[~surfels.is_flat], SCALE)
        by_wall = ndimage.binary_dilation(self.walls, iterations=4)
        covered = (covered | (clutter & ~by_wall)) & ~void
        free = self._closed(self.ground | covered)
        if len(tile.stations):
            eyes = np.column_stack(volume.cells(tile.stations, SCALE))
            free |= self._closed(self._in_sight(volume, eyes, _SIGHT) & ~void)
        else:
            free |= self._enclosed(volume) & ~void
        free |= self._far_ends(free, sparse & ~by_wall & ~void) & ~void
        is_ceiling = surfels.is_level & (surfels.centres[:, 2] > LOWEST)
        overhead = volume.marked(surfels.centres[is_ceiling], SCALE) & ~by_wall
        self.free: Bools = self._indoors(volume, self._without_blind_spots(free, void), overhead)

    def without_scraps(self) -> Bools:
        """A small patch that fades out on most sides would pass for a room of its own."""
        patches = _patches(self.free)
        rim = self.free & ~ndimage.binary_erosion(self.free)
        sizes, rims, faded = (
            np.bincount(patches[mask], minlength=patches.max() + 1)
            for mask in (self.free, rim, rim & ~ndimage.binary_dilation(self.walls, iterations=3))
        )
        is_small = sizes < min(_SCRAP / (CELL * SCALE) ** 2, sizes.max())
        return np.asarray(self.free & ~(is_small & (faded > (1 - _MOSTLY) * rims))[patches])

    def _far_ends(self, free: Bools, sparse: Bools) -> Bools:
        """Returns thin out with range, so sparse ones count in a room that was mostly seen well."""
        near = ndimage.binary_dilation(sparse, iterations=2 * _BRIDGED, mask=~self.walls)
        patches = _patches(free | (near & self._closed(free | sparse, 2 * _BRIDGED)))
        is_seen = np.bincount(patches.ravel(), free.ravel()) > _MOSTLY * np.bincount(
            patches.ravel()
        )
        return np.asarray(is_seen[patches] & (patches > 0))

    def _indoors(self, volume: Volume, free: Bools, overhead: Bools) -> Bools:
        """Ground seen through a window or a gate is a patch with no ceiling and few walls."""
        patches = _patches(free)
        sizes, horizon = np.bincount(patches[free]), self._horizon(volume)
        roofed = np.bincount(
            patches[ndimage.binary_dilation(overhead) & free], minlength=len(sizes)
        )
        is_small = (sizes > 0) & (
            sizes < min(sizes.max(initial=0) / 4, _YARD / (CELL * SCALE) ** 2)
        )
        for patch in np.flatnonzero(is_small & (roofed < _ROOFED * sizes)):
            eyes = np.argwhere(patches == patch)[:: sizes[patch] // 20 + 1].copy()
            if _look(horizon, eyes, _SIGHT, 0.0, np.zeros_like(free)).mean() < _OUTDOORS:
                free = free & (patches != patch)
        return free

    def _closed(self, mask: Bools, reach: int = _BRIDGED) -> Bools:
        """Gaps are bridged, but never through a wall."""
        grown = ndimage.binary_dilation(mask & ~self.walls, iterations=reach, mask=~self.walls)
        beside = ndimage.binary_dilation(self.walls, iterations=reach, mask=~grown)
        kept = ndimage.binary_erosion(grown | beside, iterations=reach)
        return np.asarray((kept & grown | mask) & ~self.walls)

    def _enclosed(self, volume: Volume) -> Bools:
        """If the scanner saw next to no floor: the places that have well-seen walls all round."""
        clear = ~ndimage.binary_dilation(self.walls, iterations=2)
        eyes = np.argwhere(clear[::_EYES_APART, ::_EYES_APART]) * _EYES_APART
        horizon, nothing = self._horizon(volume) * self._nearness(volume), np.zeros_like(clear)

        def enclosed(eyes: Ints, share: float) -> Ints:
            return np.compress(_look(horizon, eyes, _SIGHT, 0.0, nothing) > share, eyes, 0)

        trials = enclosed(eyes[::11].copy(), _INDOORS)
        if not len(trials) or self._closed(self._level_ground)[tuple(trials.T)].mean() > 0.25:
            return np.zeros(clear.shape, bool)
        in_sight = self._in_sight(volume, enclosed(eyes, _ENCLOSED), 1.0)
        parts = ndimage.label(self._closed(in_sight, 2 * _BRIDGED))[0]
        is_room = np.bincount(parts.ravel()) * (CELL * SCALE) ** 2 > _BLIND_SPOT
        return np.asarray(is_room[parts] & (parts > 0))

    def _nearness(self, volume: Volume) -> Floats:
        """From 0 to 1. A wall that was only glimpsed has far fewer points than the typical one."""
        sides = volume.surfels.centres[~volume.surfels.is_level]
        counts = np.zeros(self.walls.shape)
        np.add.at(counts, volume.cells(sides, SCALE), 1)
        density = ndimage.uniform_filter(counts, 5)
        typical = np.median(density[volume.cells(sides, SCALE)]) if len(sides) else 1.0
        return np.asarray(np.clip(density / (_GLIMPSED * typical), 1e-3, 1.0))

    def _horizon(self, volume: Volume) -> Floats:
        return np.asarray(ndimage.maximum_filter(volume.walled * self.walls, 2))

    def _in_sight(self, volume: Volume, eyes: Ints, reach: float) -> Bools:
        crossed = np.zeros_like(self.walls)
        _look(self._horizon(volume), eyes, _SIGHT, reach, crossed)
        return crossed

    def _without_blind_spots(self, free: Bools, void: Bools) -> Bools:
        """A small hole is filled if floor surrounds it. One with walls all round is a shaft."""
        holes, count = ndimage.label(~free & ~self.walls)
        areas = np.bincount(holes.ravel()) * (CELL * SCALE) ** 2
        by_floor, by_wall = (
            np.bincount(holes[ndimage.binary_dilation(mask)], minlength=count + 1)
            for mask in (free, self.walls | void)
        )
        filled = (areas < _BLIND_SPOT) & (by_floor > by_wall)
        return np.asarray(free | (filled[holes] & (holes > 0) & ~void))


def _patches(free: Bools) -> Ints:
    """Number the parts of the floor that are joined by more than a doorway."""
    patches, count = ndimage.label(ndimage.distance_transform_edt(free) > _DOORWAY)
    for _ in range(3 * _DOORWAY):
        patches = np.where(free & (patches == 0), ndimage.maximum_filter(patches, 3), patches)
    rest = ndimage.label(free & (patches == 0), np.ones((3, 3)))[0]
    return np.asarray(np.where(rest > 0, count + rest, patches))


@compiled
def _look(walls: Floats, eyes: Ints, sight: float, marked: float, crossed: Bools) -> Floats:
    """It gives the share of each eye's horizon that is wall both ways, and marks the rays."""
    shares, size = np.zeros(len(eyes)), CELL * SCALE
    bearings = _BEARINGS * (4 if marked > 2 else 1)
    horizon = np.zeros(bearings)
    for index, eye in enumerate(eyes):
        for bearing in range(bearings):
            u, v = math.sin(math.tau * bearing / bearings), math.cos(math.tau * bearing / bearings)
            best, end = 0.0, 0
            for step in range(int(sight / size)):
                row, column = int(eye[0] + 0.5 + step * u), int(eye[1] + 0.5 + step * v)
                if best >= 1 or not (0 < row < walls.shape[0] and 0 < column < walls.shape[1]):
                    break
                if walls[row, column] > 0:
                    best, end = max(best, min(1.5 * walls[row, column], 1.0)), end or step + 1
            horizon[bearing] = best
            for step in range(min(end - 1, int(marked / size))):
                crossed[int(eye[0] + 0.5 + step * u), int(eye[1] + 0.5 + step * v)] = True
        # Beside a dense wall, half of the horizon is wall on either side of it.
        shares[index] = np.minimum(horizon[: bearings // 2], horizon[bearings // 2 :]).mean()
    return shares
