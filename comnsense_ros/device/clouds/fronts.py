"""Each line of a cloud seen from the front. The space round it stands in for a camera's rays."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Floats, Ints, left_of
from comnsense_ros.core.model.report import WALL_HEIGHT
from comnsense_ros.device.clouds.seen_floor import SCALE, SeenFloor
from comnsense_ros.device.clouds.volume import CELL, Volume, band_of
from comnsense_ros.device.extraction.columns import LEVEL, NORMAL_X, NORMAL_Y, X, Y
from comnsense_ros.device.extraction.elevations import STRIP, Elevations, file_hits, strip_starts
from comnsense_ros.device.extraction.faces import FURNITURE_HEIGHT
from comnsense_ros.device.extraction.lines import FIRST
from comnsense_ros.device.extraction.strips import DOOR_HEIGHT, count_levels, top_level

# These spans are in metres before a line.
_IN_WALL = (-0.22, 0.1)
_BEFORE = (0.16, 0.6)
_BEHIND = (-0.6, -0.22)
_SHADOW = 1.5  # m that a desk's shadow reaches
_DESKS, _EYES = band_of(0.3, 1.3), band_of(1.3, DOOR_HEIGHT - LEVEL)
_SHORT_OF_TOP = 0.45  # m
_WALL_TOP = 2.6  # m; what reaches this high is a wall under any ceiling
_PIER, _NEIGHBOURHOOD = 5, 41  # strips
_DENSE = 0.5  # of a pier's cells; a sparser wall is full of holes that mean nothing


class Fronts:
    """Its arrays have a value for each strip of all lines, as those of `Elevations` have."""

    def __init__(self, volume: Volume, floor: SeenFloor, lines: Floats) -> None:
        self._volume, self._floor, self._lines = volume, floor, lines
        starts = self._starts = strip_starts(lines)
        line_of = np.repeat(np.arange(len(lines)), np.diff(starts))
        along = lines[line_of, FIRST] + (np.arange(starts[-1]) - starts[line_of] + 0.5) * STRIP
        self._normals = lines[line_of][:, [NORMAL_X, NORMAL_Y]]
        self._middles = lines[line_of][:, [X, Y]] - along[:, None] * left_of(self._normals)
        self._spaced = np.arange(starts[-1]) + line_of * _NEIGHBOURHOOD
        self._tops = volume.top_at(self._middles)
        self._body = band_of(0.2, np.minimum(DOOR_HEIGHT - LEVEL, self._tops))
        self._back = self._levels(volume.struck, *_BEHIND)
        self.struck = self._levels(volume.struck, *_IN_WALL)
        """The levels at which either face of a wall has a point."""
        self.solid = self._levels(volume.standing, *_IN_WALL)
        """The levels that the wall's surfels cover."""
        fill = count_levels(self.struck & self._body) / np.maximum(count_levels(self._body), 1)
        piers = self._along(ndimage.uniform_filter1d, fill, _PIER)
        self._is_dense = self._along(ndimage.maximum_filter1d, piers, _NEIGHBOURHOOD) > _DENSE
        front = self._front = self._levels(volume.filled, *_BEFORE)
        self.is_screened: Bools = count_levels(front & _EYES) >= 2
        """Whether tall furniture stands before each strip."""
        shadows = (1 << top_level(self._levels(volume.filled, _BEFORE[0], _SHADOW) & _DESKS)) - 1
        known = self.struck | front | self._back | shadows
        self.blank = np.where(self._is_dense, band_of(0.2, self._tops) & ~known, 0)
        """The levels at which a wall would have been seen, and nothing was."""

    def elevations(self, columns: Floats, masks: Ints, owners: Ints) -> tuple[Elevations, Bools]:
        """The lines' elevations, and the strips that may be a doorway."""
        hit, hits, moments, extent = file_hits(self._lines, self._starts, columns, masks, owners)
        # A lamp that hangs over a counter is no part of it, and is shorter than a lintel.
        is_lintel = self._along(ndimage.grey_opening, top_level(hit) * LEVEL, _PIER) >= DOOR_HEIGHT
        hit = np.where(is_lintel | (self.struck & _EYES > 0), hit, hit & band_of(0, 1.3))
        is_open = self._is_open(hit)
        through = (
            np.where(is_open, self._body | (band_of(0.3, self._tops) & ~self.struck), 0) & ~hit
        )
        through |= self._no_wall(hit) | self._seen_over(hit)
        recessed, passes, relief = 0 * hit, 0 * hits, np.zeros((len(hit), 2, 2))
        fields = hit, through, recessed, hits, passes, relief, moments, extent
        is_passable = count_levels(self._front & self._body) <= 2
        return Elevations(self._starts, *fields), is_open & self._is_dense & is_passable

    def _is_open(self, hit: Ints) -> Bools:
        """Whether each strip is empty although the floor was seen at its foot."""
        is_open = count_levels(self.struck & self._body) <= 1
        is_open &= self._floor.ground[self._cells(0.0, 0.3, SCALE)].any(axis=1)
        # Reveals and leaves stand in the wall's depth, at the sides of a doorway.
        is_bare = count_levels(hit & self._body) <= 1
        return np.asarray(ndimage.binary_dilation(is_open, iterations=2, mask=is_bare))

    def _no_wall(self, hit: Ints) -> Ints:
        """The levels that are open under a beam, or are only furniture."""
        is_beam = self._floor.free[self._cells(-_BEFORE[1], _BEFORE[1], SCALE)].mean(axis=1) > 0.85
        is_beam &= self._levels(self._volume.filled, -_BEFORE[1], _BEFORE[1]) & _EYES == 0
        # A wall that shows above or below a cabinet is hidden at the cabinet's own heights.
        below = np.where(hit & band_of(0, FURNITURE_HEIGHT), 0, (hit & -hit) - 1)
        shown = count_levels(self._back & ~self.struck & (below | -1 << top_level(hit)))
        is_cabinet = (shown > 2) & (3 * count_levels(self._back & hit) < count_levels(hit))
        return np.where(is_cabinet, self._body, np.where(is_beam, _EYES & self._body, 0))

    def _seen_over(self, hit: Ints) -> Ints:
        """The levels just above furniture, which has something higher behind it."""
        # A beam may be wider than the column under it.
        beam = np.where(hit > _EYES, self._levels(self._volume.standing, -0.1, 0.26), 0)
        top, tops = top_level(hit | beam) * LEVEL, self._tops
        # Under a low ceiling, cupboards and door leaves come close to it.
        wall_top = np.maximum(tops - _SHORT_OF_TOP, np.minimum(tops - 0.15, WALL_HEIGHT - LEVEL))
        is_low = (hit > 0) & (top < wall_top.clip(FURNITURE_HEIGHT, _WALL_TOP))
        behind = self._volume.highest(SCALE)[self._cells(2 * _BEHIND[0], _BEHIND[1], SCALE)]
        return np.where(is_low & (behind.max(axis=1) > top + 0.2), band_of(top + 0.2, top + 0.4), 0)

    def _cells(self, first: float, last: float, scale: int, aside: float = 0) -> tuple[Ints, Ints]:
        """A row of cells for each strip, between two distances before it."""
        middles = self._middles + aside * left_of(self._normals)
        offsets = np.arange(first, last, 0.8 * CELL)[:, None]
        return self._volume.cells(middles[:, None] + self._normals[:, None] * offsets, scale)

    def _levels(self, raster: Ints, first: float, last: float) -> Ints:
        left, right = (raster[self._cells(first, last, 1, way * STRIP / 4)] for way in (1, -1))
        return np.asarray(np.bitwise_or.reduce(left | right, axis=1))

    def _along(self, smooth: Callable[..., Floats], values: Floats, size: int) -> Floats:
        """Filter each line's values by themselves."""
        spaced = np.zeros(self._spaced.max(initial=0) + 1)
        spaced[self._spaced] = values
        return smooth(spaced, size, mode="constant")[self._spaced]
