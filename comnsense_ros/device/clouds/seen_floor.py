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
_AREA = (CELL * SCALE) ** 2
_BRIDGED = 4  # cells; gaps up to twice as wide, as between a lidar's rings, are floor
_WALLED = 0.35  # of the eye band
_BEARINGS = 96
_SIGHT = 25.0  # m
_DOORWAY = 6  # cells from its middle to a jamb
_SCRAP, _YARD = 7.0, 40.0  # m2; a larger patch may be a hall whose walls are out of sight
_OUTDOORS, _INDOORS, _ENCLOSED = 0.25, 0.5, 0.8  # of the horizon, filled with wall
_GLIMPSED = 0.25  # of the typical density of a wall
_SPARSEST = 0.22  # m of a surfel's reach, at about ten points a square metre


class SeenFloor:
    def __init__(self, volume: Volume, tile: CloudTile) -> None:
        surfels, heights = volume.surfels, volume.surfels.centres[:, 2]

        # A few stray returns from afar show that there is a floor, but not what stands on it.
        is_dense = surfels.reaches < _SPARSEST

        def marked(chosen: Bools) -> Bools:
            return volume.marked(surfels.centres[chosen & is_dense], SCALE)

        self.walls: Bools = volume.walled >= _WALLED
        self._horizon: Floats = ndimage.maximum_filter(volume.walled * self.walls, 2)
        is_ground = (np.abs(heights) < GROUND) & ~surfels.is_upright
        level_ground = marked(is_ground & surfels.is_level)
        self.was_seen = bool(level_ground.sum() > 0.3 * self.walls.sum())
        """Whether the floor has points. Otherwise its height is a guess, as are all above it."""
        # A ray that reached a desk or the ceiling crossed the room, as one to the floor did.
        by_wall = ndimage.binary_dilation(self.walls, iterations=_BRIDGED)
        covered = marked(surfels.is_level) | (marked(~surfels.is_flat) & ~by_wall)
        ceiling = marked(surfels.is_level & (heights > LOWEST)) & ~by_wall
        free = self._closed(covered | marked(is_ground))
        if len(tile.stations):
            free |= self._closed(
                self._in_sight(np.column_stack(volume.cells(tile.stations, SCALE)), _SIGHT)
            )
        else:
            free |= self._enclosed(volume, self._closed(level_ground))
        sparse = volume.marked(surfels.centres[~is_dense & ~surfels.is_upright], SCALE)
        free |= self._far_ends(free, sparse & ~by_wall)
        void = ndimage.binary_dilation(volume.marked(tile.void, SCALE), iterations=2)
        self.free = self._indoors(free & (~void | self._closed(marked(is_ground))), ceiling)
        self.ground = marked(is_ground) & ~self.walls if self.was_seen else self.free
        """Cells with a point on the floor itself."""

    def _closed(self, mask: Bools, reach: int = _BRIDGED) -> Bools:
        """A morphological closing that does not cross walls."""
        grown = ndimage.binary_dilation(mask & ~self.walls, iterations=reach, mask=~self.walls)
        beside = ndimage.binary_dilation(self.walls, iterations=reach, mask=~grown)
        kept = ndimage.binary_erosion(grown | beside, iterations=reach)
        return np.asarray((kept & grown | mask) & ~self.walls)

    def _far_ends(self, free: Bools, sparse: Bools) -> Bools:
        """Add the sparse, distant floor of rooms that were mostly seen well."""
        near = ndimage.binary_dilation(sparse, iterations=2 * _BRIDGED, mask=~self.walls)
        patches = _patches(free | (near & self._closed(free | sparse, 2 * _BRIDGED)))
        is_seen = np.bincount(patches.ravel(), free.ravel()) > 0.6 * np.bincount(patches.ravel())
        return np.asarray(is_seen[patches] & (patches > 0))

    def _indoors(self, free: Bools, ceiling: Bools) -> Bools:
        """Leave out ground with no ceiling and few walls, as is seen through a window."""
        patches = _patches(free)
        sizes, roofed = (
            np.bincount(patches.ravel(), mask.ravel())
            for mask in (free, free & ndimage.binary_dilation(ceiling))
        )
        is_small = (sizes > 0) & (sizes < min(sizes.max() / 4, _YARD / _AREA))
        for patch in np.flatnonzero(is_small & ((roofed < sizes / 10) | (sizes < _SCRAP / _AREA))):
            eyes = np.argwhere(patches == patch)[:: int(sizes[patch]) // 20 + 1].copy()
            least = _INDOORS if sizes[patch] < _SCRAP / _AREA else _OUTDOORS
            if _look(self._horizon, eyes, 0.0, np.zeros_like(free)).mean() < least:
                free = free & (patches != patch)
        return free

    def _enclosed(self, volume: Volume, ground: Bools) -> Bools:
        """The places with well-seen walls all round, for a scan with next to no floor."""
        clear = ~ndimage.binary_dilation(self.walls, iterations=2)
        eyes = np.argwhere(clear[::_BRIDGED, ::_BRIDGED]) * _BRIDGED
        horizon, nothing = self._horizon * _nearness(volume), np.zeros_like(clear)

        def enclosed(eyes: Ints, share: float) -> Ints:
            return np.compress(_look(horizon, eyes, 0.0, nothing) > share, eyes, 0)

        trials = enclosed(eyes[::11].copy(), _INDOORS)
        if not len(trials) or ground[tuple(trials.T)].mean() > 0.25:
            return np.zeros(clear.shape, bool)
        in_sight = self._closed(self._in_sight(enclosed(eyes, _ENCLOSED), 1.0), 2 * _BRIDGED)
        parts = ndimage.label(in_sight)[0]
        return np.asarray(in_sight & (np.bincount(parts.ravel()) * _AREA > _SCRAP)[parts])

    def _in_sight(self, eyes: Ints, reach: float) -> Bools:
        crossed = np.zeros_like(self.walls)
        _look(self._horizon, eyes, reach, crossed)
        return crossed


def _nearness(volume: Volume) -> Floats:
    """Each wall cell's density of points against the typical wall's, from 0 to 1."""
    cells = volume.cells(volume.surfels.centres[~volume.surfels.is_level], SCALE)
    counts = np.zeros(np.floor_divide(volume.shape, SCALE))
    np.add.at(counts, cells, 1)
    density = ndimage.uniform_filter(counts, 5)
    typical = np.median(density[cells]) if counts.any() else 1.0
    return np.asarray(np.clip(density / (_GLIMPSED * typical), 1e-3, 1.0))


def _patches(free: Bools) -> Ints:
    """Number the parts of the floor that are joined by more than a doorway."""
    patches, count = ndimage.label(ndimage.distance_transform_edt(free) > _DOORWAY)
    for _ in range(3 * _DOORWAY):
        patches = np.where(free & (patches == 0), ndimage.maximum_filter(patches, 3), patches)
    rest = ndimage.label(free & (patches == 0), np.ones((3, 3)))[0]
    return np.asarray(np.where(rest > 0, count + rest, patches))


@compiled("f8[:,:] i8[:,:] f8 &b1[:,:]")
def _look(walls: Floats, eyes: Ints, marked: float, crossed: Bools) -> Floats:
    """Give the share of each eye's horizon that is wall both ways, and mark the rays."""
    shares, size = np.zeros(len(eyes)), CELL * SCALE
    bearings = _BEARINGS * (4 if marked > 2 else 1)
    horizon = np.zeros(bearings)
    for index, eye in enumerate(eyes):
        for bearing in range(bearings):
            u, v = math.sin(math.tau * bearing / bearings), math.cos(math.tau * bearing / bearings)
            best, end = 0.0, 0
            for step in range(int(_SIGHT / size)):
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
