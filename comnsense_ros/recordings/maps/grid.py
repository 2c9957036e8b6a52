"""An occupancy grid, and the tiles in which a device takes it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Bools, Pose2
from comnsense_ros.core.model.frames import MapTile
from comnsense_ros.recordings.limits import MAX_MAP_PIXELS

RESOLUTIONS = (0.005, 0.25)  # m; a coarser map shows no doors
TILE_SIDE = 12.0  # m, about as much as a walked scan sees
TILE_MARGIN = 1.0  # m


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
        """Tiles start at the free floor, so that the unknown border of a map changes nothing."""
        rows, columns = (np.flatnonzero(self.free.any(axis=axis)) for axis in (1, 0))
        if not len(rows):
            return
        side, margin = round(TILE_SIDE / self.resolution), math.ceil(TILE_MARGIN / self.resolution)
        for row in range(rows[0] - margin, rows[-1] + 2, side):
            for column in range(columns[0] - margin, columns[-1] + 2, side):
                free, occupied = (
                    _window(mask, row - margin, column - margin, side + 2 * margin)
                    for mask in (self.free, self.occupied)
                )
                if free[margin - 1 : 1 - margin, margin - 1 : 1 - margin].any():
                    x, y = ((at + side / 2) * self.resolution for at in (column, row))
                    pose, half_side = self.origin @ Pose2(x, y), side * self.resolution / 2
                    yield MapTile(
                        stamp, self.frame_id, pose, half_side, self.resolution, free, occupied
                    )


def _window(mask: Bools, row: int, column: int, size: int) -> Bools:
    """A square of the mask, which may reach past its edges."""
    part = mask[max(row, 0) : max(row + size, 0), max(column, 0) : max(column + size, 0)]
    window = np.zeros((size, size), bool)
    window[max(-row, 0) :, max(-column, 0) :][: len(part), : part.shape[1]] = part
    return window
