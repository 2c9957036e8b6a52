"""All that was seen on a storey: weighted hits and misses in sparse chunks, and the exact faces."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from comnsense_ros.core.geometry import Bools, Floats, Ints, Pose2
from comnsense_ros.core.geometry.raster import Grid, dilated
from comnsense_ros.core.geometry.segments import (
    PARALLEL,
    directions_of,
    ends_of,
    lengths_of,
    lines_of,
    main_direction,
    points_along,
    relative,
)
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.sighting import CELL as CELL
from comnsense_ros.core.model.sighting import Layer as Layer
from comnsense_ros.core.model.sighting import Sighting
from comnsense_ros.core.model.sighting import is_tall as is_tall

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
        """A camera also looks over low obstacles, so a cell can be both free and struck."""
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
        """No wall can stand in these cells."""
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
        reports = [one.scan.report for one in sightings]
        self.is_furniture = np.array(
            [x.overlooked and not is_tall(x, r.ceiling_height) for r in reports for x in r.faces],
            bool,
        )
        """The sensor saw past the face's top."""
        self.tree = shapely.STRtree(lines_of(self.ends) if len(self.ends) else [])

    @cached_property
    def obstacles(self) -> tuple[KDTree, KDTree]:
        """Those that sensors of heights saw, and those of unknown height."""

        def tree(planar: bool) -> KDTree:
            own = (one.obstacles for one in self._sightings if one.scan.report.planar == planar)
            return KDTree(np.concatenate([np.empty((0, 2)), *own]), balanced_tree=False)

        return tree(False), tree(True)


class News(NamedTuple):
    """How a scan compares with a map."""

    floor: float
    """The square metres of its floor where too few scans looked."""
    wall: float
    """The same for the metres of its long faces."""
    agreement: float
    """The share of its long faces that other scans struck."""


class EvidenceMap:
    """Its coordinates are those of `frame`, a pose in the anchor's frame.

    A map of one visit's scans answers for that visit alone.
    """

    def __init__(self, scans: Iterable[PlacedScan] = (), frame: Pose2 | None = None) -> None:
        self.frame = frame or Pose2()
        self.sightings: list[Sighting] = []
        self._chunks: dict[tuple[int, int], list[Sighting]] = {}
        self._returns: Returns | None = None
        for scan in scans:
            self.add(scan)

    def add(self, scan: PlacedScan) -> None:
        if scan.weight < MIN_TRUST:
            return
        sighting, self._returns = sighting_of(scan, self.frame), None
        self.sightings.append(sighting)
        for key in _chunk_keys(sighting.first_cell, sighting.grid.shape):
            self._chunks.setdefault(key, []).append(sighting)

    def bounds(self, border: int = 0) -> tuple[Ints, tuple[int, int]]:
        """The first cell, as x and y, and the rows and columns that hold all evidence."""
        firsts = np.array([one.first_cell for one in self.sightings])
        lasts = firsts + [one.grid.shape[::-1] for one in self.sightings]
        first = firsts.min(axis=0) - border
        columns, rows = (lasts.max(axis=0) + border - first).tolist()
        return first, (rows, columns)

    def patch(self, first: Ints, shape: tuple[int, int]) -> Patch:
        layers = self._summed(first, (len(Layer), *shape), lambda one: one.layers)
        return Patch(Grid(first * CELL, CELL, shape), layers)

    def _summed(
        self, first: Ints, shape: tuple[int, int, int], rasters: Callable[[Sighting], NDArray[Any]]
    ) -> NDArray[np.float32]:
        sums, (_, rows, columns) = np.zeros(shape, np.float32), shape
        near = (one for key in _chunk_keys(first, shape[1:]) for one in self._chunks.get(key, ()))
        for one in sorted(set(near), key=lambda one: one.scan.report.key):
            x, y = (one.first_cell - first).tolist()
            part = rasters(one)[:, max(-y, 0) : max(rows - y, 0), max(-x, 0) : max(columns - x, 0)]
            sums[:, max(y, 0) :, max(x, 0) :][:, : part.shape[1], : part.shape[2]] += part
        return sums

    @property
    def returns(self) -> Returns:
        self._returns = self._returns or Returns(self.sightings)
        return self._returns

    def faces_at(self, points: Floats, directions: Floats, reach: float) -> tuple[Ints, Ints]:
        """Pairs of a point and a face of `returns` that passes it in its direction, or against."""
        point, face = self.returns.tree.query(shapely.points(points), "dwithin", reach)
        ends = self.returns.ends[face]
        along = relative(ends, points[point, None])[0][:, 0]
        passes = (along > -CELL / 2) & (along < lengths_of(ends) + CELL / 2)
        passes &= np.abs((directions_of(ends) * directions[point]).sum(axis=1)) > PARALLEL
        return point[passes], face[passes]

    def is_struck(self, points: Floats, reach: float, high: Bools | bool = False) -> Bools:
        """Whether rays ended near each point. One that is `high` lies above the furniture."""
        returns, is_high = self.returns, np.broadcast_to(high, len(points))
        low, unknown = (np.isfinite(x.query(points, 1, 0, 2, reach)[0]) for x in returns.obstacles)
        struck: Bools = (low & ~is_high) | unknown
        point, face = returns.tree.query(shapely.points(points), "dwithin", reach)
        struck[point[~(returns.is_furniture[face] & is_high[point])]] = True
        return struck

    def seen_free(self, points: Floats, margin: int = 0) -> tuple[Ints, Ints]:
        """Pairs of a point and a sighting that saw it free, and `margin` cells round it."""
        order = np.argsort(points[:, 0], kind="stable")
        xs, pairs = points[order, 0], [np.empty((2, 0), np.intp)]
        for number, one in enumerate(self.sightings):
            low, high = one.grid.corner + np.outer([0, CELL], one.grid.shape[::-1])
            near = order[slice(*np.searchsorted(xs, (low[0], high[0])))]
            near = near[(low[1] < points[near, 1]) & (points[near, 1] < high[1])]
            if len(near):
                near = near[one.clear(margin)[one.grid.cells(points[near])]]
                pairs.append(np.stack([near, np.full(len(near), number)]))
        point, sighting = np.concatenate(pairs, axis=1)
        return point, sighting

    def news_in(self, scan: PlacedScan) -> News:
        """What a scan would add. Where a wall has come or gone since, both looked at its place."""
        own = sighting_of(scan, self.frame)
        looked, struck = self._summed(own.first_cell, (2, *own.grid.shape), lambda one: one.looks)
        walls = own.grid.cells(points_along(own.long_faces, CELL)[0])
        return News(
            float(np.sum(looked[own.clear(1)] < WITNESSES)) * CELL**2,
            float(np.sum(looked[walls] < WITNESSES)) * CELL,
            float(np.mean(struck[walls] > 0)) if len(walls[0]) else 1.0,
        )


def square_frame(scans: Sequence[PlacedScan]) -> Pose2:
    """A frame square to the walls. It hangs on the first scan, so it turns with the world."""
    first = scans[0].pose
    seen = np.concatenate(
        [(first.inverse() @ s.pose).apply(ends_of(s.report.faces)) for s in scans]
    )
    return first @ Pose2(yaw=_TURN * round(main_direction(seen, lengths_of(seen) ** 2) / _TURN))


def _chunk_keys(first: Ints, shape: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    (x, y), (rows, columns) = first.tolist(), shape
    across = range(x // CHUNK, (x + columns - 1) // CHUNK + 1)
    return product(across, range(y // CHUNK, (y + rows - 1) // CHUNK + 1))
