"""All that was seen on a storey: weighted hits and misses in sparse chunks, and the exact faces."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Bools, Floats, Ints, Pose2
from comnsense_ros.core.geometry.proximity import SegmentIndex
from comnsense_ros.core.geometry.raster import Grid, dilated
from comnsense_ros.core.geometry.segments import (
    PARALLEL,
    directions_of,
    lengths_of,
    main_direction,
    points_along,
    relative,
)
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.sighting import CELL as CELL
from comnsense_ros.core.model.sighting import Layer as Layer
from comnsense_ros.core.model.sighting import Sighting

CHUNK = 64  # cells a side
MIN_TRUST = 0.3
"""A scan with less weight than this is no evidence of anything."""
OUTVOTED = 3.0
"""What this many scans saw through, for each one that struck it, has moved."""
WITNESSES = 2  # scans, so that one bad one changes nothing
_TURN = np.radians(0.25)  # a frame turns in such steps, so that one more scan seldom moves it

sighting_of = remembered(Sighting)


@dataclass(frozen=True, eq=False)
class Patch:
    """The layers over a rectangle of cells, and what they say of each cell."""

    grid: Grid
    layers: NDArray[np.float32]

    @cached_property
    def walked(self) -> Bools:
        return np.asarray(self.layers[Layer.WALKED] > 0)

    @cached_property
    def free(self) -> Bools:
        """The cells seen free. A camera looks over low obstacles, so some are struck too."""
        return np.asarray((self.layers[Layer.FREE] > 0) | dilated(self.walked))

    @cached_property
    def struck(self) -> Floats:
        """How much of each cell, from 0 to 1, holds something that stayed there."""
        return self._standing(Layer.HITS, Layer.MISSES)

    @cached_property
    def tall(self) -> Floats:
        """As `struck`, for what reaches as high as a wall."""
        return self._standing(Layer.HIGH_HITS, Layer.HIGH_MISSES)

    @cached_property
    def seen_through(self) -> Bools:
        """The cells that rays or a walk passed through, where no wall can stand."""
        passed = self.layers[Layer.MISSES] * (self.struck < 0.1) + self.layers[Layer.HIGH_MISSES]
        return np.asarray(((passed > 0) & (self.tall < 0.1)) | self.walked)

    def _standing(self, hits: Layer, misses: Layer) -> Floats:
        stays = self.layers[misses] <= OUTVOTED * dilated(self.layers[hits])
        return np.asarray(np.minimum(self.layers[hits], 1) * (stays & ~self.walked))


class Returns:
    """The exact faces and obstacles of some sightings."""

    def __init__(self, sightings: Sequence[Sighting]) -> None:
        self._sightings = sightings
        self.ends = np.concatenate([np.empty((0, 2, 2)), *(one.face_ends for one in sightings)])
        self.owners = np.repeat(np.arange(len(sightings)), [len(x.face_ends) for x in sightings])
        self.is_long = np.concatenate([np.empty(0, bool), *(one.is_long for one in sightings)])
        low = (one.is_overlooked & ~one.is_tall for one in sightings)
        self.is_furniture = np.concatenate([np.empty(0, bool), *low])
        """The sensor saw past the face's top."""
        self.index = SegmentIndex(self.ends)

    @cached_property
    def obstacles(self) -> tuple[SegmentIndex, SegmentIndex]:
        """Indexes of the obstacles that cameras saw, and of those that 2D lasers saw."""

        def index(planar: bool) -> SegmentIndex:
            own = (one.obstacles for one in self._sightings if one.scan.report.planar == planar)
            return SegmentIndex(np.concatenate([np.empty((0, 2)), *own]))

        return index(False), index(True)


class News(NamedTuple):
    """How a scan compares with a map."""

    floor: float
    """The square metres of its floor where too few scans looked."""
    wall: float
    """The same for the metres of its long faces."""
    agreement: float
    """The share of its long faces that other scans struck."""


class EvidenceMap:
    """The summed evidence of some scans, in `frame`, which is a pose in the anchor's frame.

    A map of one visit's scans answers for that visit alone.
    """

    def __init__(self, scans: Iterable[PlacedScan] = (), frame: Pose2 | None = None) -> None:
        self.frame = frame or Pose2()
        self.sightings: list[Sighting] = []
        self._chunks: dict[tuple[int, int], list[Sighting]] = {}
        self._filed = 0
        self._returns: Returns | None = None
        for scan in scans:
            self.add(scan)

    def add(self, scan: PlacedScan) -> None:
        if scan.weight < MIN_TRUST:
            return
        self.sightings.append(sighting_of(scan, self.frame))
        self._returns = None

    def bounds(self, border: int = 0) -> tuple[Ints, tuple[int, int]]:
        """The first cell, as x and y, and the rows and columns that hold all evidence."""
        firsts = np.array([one.first_cell for one in self.sightings])
        lasts = firsts + [one.grid.shape[::-1] for one in self.sightings]
        first = firsts.min(axis=0) - border
        columns, rows = (lasts.max(axis=0) + border - first).tolist()
        return first, (rows, columns)

    def patch(self, first: Ints, shape: tuple[int, int]) -> Patch:
        layers = np.zeros((len(Layer), *shape), np.float32)
        for one in self._within(first, shape):
            one.add_to(layers, first)
        return Patch(Grid(first * CELL, CELL, shape), layers)

    def _within(self, first: Ints, shape: tuple[int, int]) -> list[Sighting]:
        """The sightings in the chunks of a rectangle, in the order of their scans."""
        for one in self.sightings[self._filed :]:
            for key in _chunk_keys(one.first_cell, one.grid.shape):
                self._chunks.setdefault(key, []).append(one)
        self._filed = len(self.sightings)
        near = {one for key in _chunk_keys(first, shape) for one in self._chunks.get(key, ())}
        return sorted(near, key=lambda one: one.scan.report.key)

    @property
    def returns(self) -> Returns:
        self._returns = self._returns or Returns(self.sightings)
        return self._returns

    def faces_at(self, points: Floats, directions: Floats, reach: float) -> tuple[Ints, Ints]:
        """Pairs of a point and a face of `returns` that passes it in its direction, or against."""
        point, face = self.returns.index.near(points, reach)
        ends = self.returns.ends[face]
        along = relative(ends, points[point, None])[0][:, 0]
        passes = (along > -CELL / 2) & (along < lengths_of(ends) + CELL / 2)
        passes &= np.abs((directions_of(ends) * directions[point]).sum(axis=1)) > PARALLEL
        return point[passes], face[passes]

    def is_struck(self, points: Floats, reach: float, high: Bools | bool = False) -> Bools:
        """Whether rays ended near each point. One that is `high` lies above the furniture."""
        returns, is_high = self.returns, np.broadcast_to(high, len(points))
        low, unknown = (one.near(points, reach)[0] for one in returns.obstacles)
        struck = np.zeros(len(points), bool)
        struck[low[~is_high[low]]] = struck[unknown] = True
        point, face = returns.index.near(points, reach)
        struck[point[~(returns.is_furniture[face] & is_high[point])]] = True
        return struck

    def seen_free(self, points: Floats, margin: int = 0) -> tuple[Ints, Ints]:
        """Pairs of a point and a sighting that saw it free, and `margin` cells round it."""
        order = np.argsort(points[:, 0], kind="stable")
        along = points[order]
        xs, found = along[:, 0].copy(), [np.empty(0, np.intp)]
        for one in self.sightings:
            left = one.grid.corner[0]
            own = slice(*xs.searchsorted((left, left + CELL * one.grid.shape[1])))
            is_near = own.stop > own.start
            found.append(order[own][one.is_clear(along[own], margin)] if is_near else found[0])
        return np.concatenate(found), np.arange(len(found) - 1).repeat([*map(len, found[1:])])

    def news_in(self, scan: PlacedScan) -> News:
        """What a scan would add to the map. A wall that has come or gone is no news."""
        own = sighting_of(scan, self.frame)
        looked, struck = sums = np.zeros((2, *own.grid.shape), np.int32)
        for one in self._within(own.first_cell, own.grid.shape):
            (x, y), (rows, columns) = (one.first_cell - own.first_cell).tolist(), own.grid.shape
            part = one.looks[:, max(-y, 0) : max(rows - y, 0), max(-x, 0) : max(columns - x, 0)]
            sums[:, max(y, 0) :, max(x, 0) :][:, : part.shape[1], : part.shape[2]] += part
        walls = own.grid.cells(points_along(own.long_faces, CELL)[0])
        return News(
            float(np.sum(looked[~dilated(~own.free)] < WITNESSES)) * CELL**2,
            float(np.sum(looked[walls] < WITNESSES)) * CELL,
            float(np.mean(struck[walls] > 0)) if len(walls[0]) else 1.0,
        )


def square_frame(scans: Sequence[PlacedScan]) -> Pose2:
    """A frame square to the walls. It hangs on the first scan, so it turns with the world."""
    first = scans[0].pose
    seen = np.concatenate([(first.inverse() @ s.pose).apply(s.report.face_ends) for s in scans])
    return first @ Pose2(yaw=_TURN * round(main_direction(seen, lengths_of(seen) ** 2) / _TURN))


def _chunk_keys(first: Ints, shape: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    (x, y), (rows, columns) = first.tolist(), shape
    across = range(x // CHUNK, (x + columns - 1) // CHUNK + 1)
    return product(across, range(y // CHUNK, (y + rows - 1) // CHUNK + 1))
