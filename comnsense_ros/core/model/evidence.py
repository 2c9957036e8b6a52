"""All that was seen on a storey: weighted hits and misses in sparse chunks, and the exact faces."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Bools, Floats, Ints, Pose2, moved
from comnsense_ros.core.geometry.raster import Grid, dilated, rasterise, splat
from comnsense_ros.core.geometry.segments import ends_of, lengths_of, points_along
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.report import Face, Opening, OpeningKind, PlacedScan, wall_height

CELL = 0.1  # m
CHUNK = 64  # cells a side
MIN_TRUST = 0.3
"""A scan with less weight than this is no evidence of anything."""
OUTVOTED = 3.0
"""What this many scans saw through, for each one that struck it, has moved."""
_HEADROOM = 1.5  # m; what begins above this is in nobody's way


class Layer(IntEnum):
    """Each holds the summed weight of the scans that say so of a cell."""

    FREE = 0
    """Rays passed through or over it."""
    HITS = 1
    """Returns at the height of a body."""
    MISSES = 2
    """Rays passed through it in the plane of a laser's returns."""
    HIGH_HITS = 3
    """A face reaches as high as a wall."""
    HIGH_MISSES = 4
    """A sensor that measures heights saw through or over it."""
    LINTELS = 5
    WALKED = 6
    MAPPED = 7
    """A map or a registered cloud shows it free, and does not say where anybody walked."""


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


@dataclass(frozen=True, eq=False)
class Sighting:
    """One scan's evidence in a map's frame."""

    scan: PlacedScan
    faces: tuple[Face, ...]
    openings: tuple[Opening, ...]
    steps: Floats
    """The (n, 2, 2) legs of its trace."""
    first_cell: Ints
    layers: NDArray[np.float32]


class EvidenceMap:
    """Its coordinates are those of `frame`, a pose in the anchor's frame.

    A map of one visit's scans answers for that visit alone.
    """

    def __init__(self, scans: Iterable[PlacedScan] = (), frame: Pose2 | None = None) -> None:
        self.frame = frame or Pose2()
        self.sightings: list[Sighting] = []
        self._chunks: dict[tuple[int, int], list[Sighting]] = {}
        for scan in scans:
            self.add(scan)

    def add(self, scan: PlacedScan) -> None:
        if scan.weight < MIN_TRUST:
            return
        sighting = _sighting(scan, self.frame)
        self.sightings.append(sighting)
        for key in _chunk_keys(sighting.first_cell, sighting.layers.shape[1:]):
            self._chunks.setdefault(key, []).append(sighting)

    def bounds(self, border: int = 0) -> tuple[Ints, tuple[int, int]]:
        """The first cell, as x and y, and the rows and columns that hold all evidence."""
        firsts = np.array([one.first_cell for one in self.sightings])
        lasts = firsts + [one.layers.shape[:0:-1] for one in self.sightings]
        first = firsts.min(axis=0) - border
        columns, rows = (lasts.max(axis=0) + border - first).tolist()
        return first, (rows, columns)

    def patch(self, first: Ints, shape: tuple[int, int]) -> Patch:
        layers = np.zeros((len(Layer), *shape), np.float32)
        near = (one for key in _chunk_keys(first, shape) for one in self._chunks.get(key, ()))
        for one in sorted(set(near), key=lambda one: one.scan.report.key):
            x, y = (one.first_cell - first).tolist()
            part = one.layers[
                :, max(-y, 0) : max(shape[0] - y, 0), max(-x, 0) : max(shape[1] - x, 0)
            ]
            layers[:, max(y, 0) :, max(x, 0) :][:, : part.shape[1], : part.shape[2]] += part
        return Patch(Grid(first * CELL, CELL, shape), layers)


def _chunk_keys(first: Ints, shape: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    (x, y), (rows, columns) = first.tolist(), shape
    across = range(x // CHUNK, (x + columns - 1) // CHUNK + 1)
    return product(across, range(y // CHUNK, (y + rows - 1) // CHUNK + 1))


def is_tall(face: Face, ceiling: float | None) -> bool:
    return face.high >= wall_height(ceiling, face.overlooked)


@remembered
def _sighting(scan: PlacedScan, frame: Pose2) -> Sighting:
    """This is the one place that knows what each kind of sensor can tell."""
    report, pose = scan.report, frame.inverse() @ scan.pose
    faces = tuple(moved(face, pose) for face in report.faces)
    openings = tuple(moved(opening, pose) for opening in report.openings)
    rings = [pose.apply(ring) for ring in report.free]
    trace, obstacles = pose.apply(report.trace), pose.apply(report.obstacles)
    steps = np.stack([trace[:-1], trace[1:]], axis=1)
    ends = ends_of((*faces, *openings)).reshape(-1, 2)
    points = np.concatenate([[(pose.x, pose.y)], ends, trace, obstacles, *rings])
    first = np.floor(points.min(axis=0) / CELL).astype(np.intp) - 2
    columns, rows = (np.ceil(points.max(axis=0) / CELL).astype(np.intp) + 2 - first).tolist()
    grid = Grid(first * CELL, CELL, (rows, columns))

    def stroke(ends: Floats) -> Floats:
        spots, owners = points_along(ends, CELL / 2)
        shares = lengths_of(ends) / np.bincount(owners, minlength=len(ends)) / CELL
        return splat(grid, spots, shares[owners])

    is_shut = (OpeningKind.CLOSED, OpeningKind.WINDOW).__contains__
    shut = [one for one in openings if is_shut(one.kind)]
    tall = [face for face in faces if is_tall(face, report.ceiling_height)]
    tall_hits = stroke(ends_of([*tall, *(one for one in shut if not report.planar)]))
    hits = stroke(ends_of([*(face for face in faces if face.low < _HEADROOM), *shut]))
    hits += splat(grid, obstacles, np.ones(len(obstacles)))

    layers = np.zeros((len(Layer), rows, columns), np.float32)
    window, inside = rasterise(rings, grid.corner, CELL, grid.shape)
    layers[Layer.FREE][window] = inside
    layers[Layer.HITS], layers[Layer.HIGH_HITS] = hits, tall_hits
    # An outline of free floor is rough, so a scan never speaks against its own returns.
    if report.planar:
        layers[Layer.MISSES] = layers[Layer.FREE] * (hits < 0.05)
    else:
        opaque = stroke(ends_of(face for face in faces if not face.overlooked)) + tall_hits
        layers[Layer.HIGH_MISSES] = layers[Layer.FREE] * (opaque < 0.05)
    lintels = (one for one in openings if one.lintel and not is_shut(one.kind))
    layers[Layer.LINTELS] = stroke(ends_of(lintels))
    layers[Layer.WALKED][grid.cells(points_along(steps, CELL / 3)[0])] = 1
    if not len(trace):
        layers[Layer.MAPPED] = layers[Layer.FREE]
    weighted = layers.clip(max=1) * np.float32(scan.weight)
    return Sighting(scan, faces, openings, steps, first, weighted)
