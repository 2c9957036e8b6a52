"""An occupancy grid, and the tiles in which a device takes it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Bools, Pose2
from comnsense_ros.core.geometry.raster import dilated
from comnsense_ros.core.model.frames import MapTile, leaning
from comnsense_ros.recordings.limits import MAX_MAP_PIXELS

RESOLUTIONS = (0.005, 0.25)  # m; a coarser map shows no doors
TILE_SIDE = 12.0  # m, about as much as a walked scan sees
TILE_MARGIN = 1.0  # m
WIDEST_GAP = 2.0  # m in the outer walls of a map on a white backdrop
_BACKDROP = 0.75  # of such a map's border is free


def require_usable(width: int, height: int, resolution: float) -> None:
    if width * height > MAX_MAP_PIXELS:
        raise RecordingError(
            f"the map has {width}x{height} pixels; the limit is {MAX_MAP_PIXELS:,}"
        )
    if not RESOLUTIONS[0] <= resolution <= RESOLUTIONS[1]:
        raise RecordingError(
            f"the map's resolution is {resolution:g} m a pixel, and must lie between "
            f"{RESOLUTIONS[0]} and {RESOLUTIONS[1]}"
        )


def without_backdrop(free: Bools, occupied: Bools, resolution: float) -> Bools:
    """Take away the free pixels that a disc reaches from outside, where no gap lets it in."""
    from scipy import ndimage

    radius = WIDEST_GAP / 2 / resolution
    border = math.ceil(radius) + 1
    open_air = ndimage.label(ndimage.distance_transform_edt(~np.pad(occupied, border)) > radius)[0]
    inside: Bools = ndimage.distance_transform_edt(open_air != open_air[0, 0]) > radius + 1
    return free & inside[border:-border, border:-border]


@dataclass(frozen=True, eq=False)
class OccupancyGrid:
    """Row 0 has the lowest y. What is neither free nor occupied is unknown."""

    frame_id: str
    origin: Pose2
    """The pose of the first pixel's outer corner."""
    resolution: float
    free: Bools
    occupied: Bools

    def tiles(self, stamp: float = 0.0) -> Iterator[MapTile]:
        """The grid's tiles, which are the same however the map was padded, mirrored or turned."""
        if not self.free.any():
            return
        free, occupied, middle = self._upright
        side = 2 * round(TILE_SIDE / self.resolution / 2)
        margin = math.ceil(TILE_MARGIN / self.resolution)
        counts = np.array(free.shape) // side + 1
        firsts = (free.shape - counts * side + np.array([leaning(free.T) < 0, 0])) // 2
        tiles = []
        for row, column in (firsts + side * np.argwhere(np.ones(counts))).tolist():
            own_free, own_occupied = (
                _window(mask, row - margin, column - margin, *[side + 2 * margin] * 2)
                for mask in (free, occupied)
            )
            if own_free[margin - 1 : 1 - margin, margin - 1 : 1 - margin].any():
                y, x = (
                    np.add((row, column), side / 2) - np.divide(free.shape, 2)
                ) * self.resolution
                pose, half_side = middle @ Pose2(x, y), side * self.resolution / 2
                own = self.resolution, own_free, own_occupied
                tiles.append(MapTile(stamp, self.frame_id, pose, half_side, *own))
        yield from sorted(tiles, key=lambda tile: -np.count_nonzero(tile.free))

    @cached_property
    def _upright(self) -> tuple[Bools, Bools, Pose2]:
        """The free and occupied pixels round the floor, in a turn that they alone decide.

        With them comes the pose of their middle.
        """
        free, occupied = self._as_meant()
        border = math.ceil(TILE_MARGIN / self.resolution)
        spans = [np.flatnonzero(free.any(axis=axis)) for axis in (1, 0)]
        low, high = np.array([(own[0], own[-1] + 1) if len(own) else (0, 1) for own in spans]).T
        masks = [_window(m, *(low - border), *(high - low + 2 * border)) for m in (free, occupied)]
        y, x = (low + high) / 2 * self.resolution
        turns = max(range(4), key=lambda k: leaning(np.rot90(masks[0], k)))
        free, occupied = (np.rot90(mask, turns) for mask in masks)
        return free, occupied, self.origin @ Pose2(x, y, turns * math.pi / 2)

    def _as_meant(self) -> tuple[Bools, Bools]:
        """Mend maps whose saver wrote walls as unknown, and drawings that have no unknown."""
        free, occupied = self.free, self.occupied
        if not occupied.any():
            return free, dilated(free) & ~free
        if np.concatenate([free[0], free[-1], free[:, 0], free[:, -1]]).mean() > _BACKDROP:
            inside = without_backdrop(free, occupied, self.resolution)
            free = inside if inside.any() else free
        return free, occupied


def _window(mask: Bools, row: int, column: int, rows: int, columns: int) -> Bools:
    """A rectangle of the mask, which may reach past its edges."""
    part = mask[max(row, 0) : max(row + rows, 0), max(column, 0) : max(column + columns, 0)]
    window = np.zeros((rows, columns), bool)
    window[max(-row, 0) :, max(-column, 0) :][: len(part), : part.shape[1]] = part
    return window
