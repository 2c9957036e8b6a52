"""Cutting a levelled cloud into the tiles in which a device takes it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints, Pose2, as_point
from comnsense_ros.core.model.surfels import CloudTile, Surfels
from comnsense_ros.recordings.clouds.flights import flights_between

_SIDE = 24.0  # m
_MARGIN = 8.0  # m, so that a tile knows the room that its edge cuts
_FEWEST = 100  # surfels
_UNDER_FLOOR = 0.3  # m that a floor sags or a map drifts
_SLAB = 1.0  # m from a floor down to the ceiling under it
_VOID_CELL = 0.2  # m


@dataclass(frozen=True, eq=False)
class LevelledCloud:
    """A cloud with z up, and its main walls along x and y."""

    surfels: Surfels
    floors: list[float]
    pose: Pose2
    elevation: float
    """With `pose`, where the cloud's own origin lies in the file's levelled frame."""
    stations: Floats
    """(n, 3) places where the scanner is known to have been."""
    is_walk: bool
    """The stations follow each other along a path."""

    def tiles(self) -> Iterator[CloudTile]:
        for storey in range(len(self.floors)):
            surfels, void = self._storey(storey)
            for middle in _middles(surfels.centres):
                near = surfels[_within(surfels.centres, middle)]
                yield self._tile(storey, middle, near, void[_within(void, middle)])
        for flight in self.flights:
            foot, nothing = flight[0], np.empty((0, 2))
            pose, floor_z = self.pose @ Pose2(*as_point(foot)), float(foot[2]) + self.elevation
            yield CloudTile(
                "map",
                pose,
                0.0,
                floor_z,
                self.surfels[:0],
                nothing,
                nothing,
                nothing,
                flight - foot,
            )

    @cached_property
    def flights(self) -> list[Floats]:
        storeys = pairwise(self.floors)
        return [way for low, high in storeys for way in flights_between(self.surfels, low, high)]

    def tile_count(self) -> int:
        storeys = (self._storey(storey)[0] for storey in range(len(self.floors)))
        return sum(len(_middles(surfels.centres)) for surfels in storeys) + len(self.flights)

    def _storey_of(self, heights: Floats) -> Ints:
        return np.searchsorted(np.subtract(self.floors[1:], _UNDER_FLOOR / 2), heights)

    def _storey(self, storey: int) -> tuple[Surfels, Floats]:
        """Its surfels, with the ceiling over a void above it, and the void in its own floor."""
        surfels = self.surfels
        heights, floor = surfels.centres[:, 2], self.floors[storey]
        storeys = self._storey_of(heights)
        own = (storeys == storey) & (heights > floor - _UNDER_FLOOR)
        if storey + 1 < len(self.floors):
            high = np.flatnonzero((storeys == storey + 1) & surfels.is_level)
            high = high[heights[high] > self.floors[storey + 1] + 2.0]
            own[high] = np.isin(_cells(surfels.centres[high]), _cells(self._void(storey + 1)))
        return surfels[own], self._void(storey) if storey else np.empty((0, 2))

    def _void(self, storey: int) -> Floats:
        """Places where what lies below was seen, and no slab between."""
        level = self.surfels.centres[self.surfels.is_level]
        drops = self.floors[storey] - level[:, 2]
        slab = level[(drops > -_UNDER_FLOOR) & (drops < _SLAB)]
        height = self.floors[storey] - self.floors[storey - 1]
        below = level[(drops >= _SLAB) & (drops < height + _UNDER_FLOOR)]
        shifts = _VOID_CELL * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
        return below[~np.isin(_cells(below), _cells(slab[:, None, :2] + shifts)), :2]

    def _tile(self, storey: int, middle: Floats, surfels: Surfels, void: Floats) -> CloudTile:
        floor = self.floors[storey]
        level = surfels.centres[surfels.is_level]
        is_inside = np.abs(level[:, :2] - middle).max(axis=1) < _SIDE / 2
        ground = level[is_inside & (np.abs(level[:, 2] - floor) < _UNDER_FLOOR / 2), 2]
        floor = float(np.median(ground)) if len(ground) > _FEWEST else floor
        stations = self.stations[self._storey_of(self.stations[:, 2] + 0.2) == storey, :2]
        return CloudTile(
            frame_id="map",
            pose=self.pose @ Pose2(*as_point(middle)),
            half_side=_SIDE / 2,
            floor_z=floor + self.elevation,
            surfels=replace(surfels, centres=surfels.centres - (*middle, floor)),
            void=void - middle,
            stations=stations[_within(stations, middle)] - middle,
            trajectory=stations[: None if self.is_walk else 0] - middle,
        )


def _middles(centres: Floats) -> Floats:
    """The centres of the tiles that hold something, placed so that few edges cut the bulk."""
    if len(centres) < _FEWEST:
        return np.empty((0, 2))
    low, high = np.percentile(centres[:, :2], [0.5, 99.5], axis=0)
    corner = ((low + high - _SIDE * np.ceil((high - low + 1) / _SIDE)) / 2).round(1)
    places = np.floor((centres[:, :2] - corner) / _SIDE) @ np.array([1, 1j])
    tiles, counts = np.unique(places, return_counts=True)
    tiles = tiles[counts >= _FEWEST]
    return np.asarray(corner + (np.column_stack([tiles.real, tiles.imag]) + 0.5) * _SIDE)


def _within(places: Floats, middle: Floats) -> Ints:
    reach = _SIDE / 2 + _MARGIN
    near = np.flatnonzero(np.abs(places[:, 0] - middle[0]) < reach)
    return np.compress(np.abs(places[near, 1] - middle[1]) < reach, near)


def _cells(places: Floats) -> Ints:
    cells = np.floor(places[..., :2] / _VOID_CELL).astype(np.int64)
    return np.asarray(cells[..., 0] * 2**20 + cells[..., 1])
