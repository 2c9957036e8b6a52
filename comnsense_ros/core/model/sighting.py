"""What one scan saw, as cells and exact faces. Only here is it known what each sensor can tell."""

from __future__ import annotations

import math
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, Ints, Point, Pose2, moved
from comnsense_ros.core.geometry.raster import Grid, dilated, inside_rings
from comnsense_ros.core.geometry.segments import ends_of, lengths_of, points_along
from comnsense_ros.core.model.report import Face, Opening, OpeningKind, PlacedScan, wall_height

CELL = 0.1  # m
_FULL = 128  # a power of two, so that a whole cell weighs exactly 1
_HEADROOM = 1.5  # m; what begins above this is in nobody's way
_LONG_FACE = 1.0  # m; people and door leaves are narrower
_SHUT = (OpeningKind.CLOSED, OpeningKind.WINDOW)
_NO_POINTS = np.empty((0, 2))


class Layer(IntEnum):
    """The rasters of an evidence map. Each cell holds the summed weight of its scans."""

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


_FREE, _MISSES, _HIGH_MISSES, _WALKED, _MAPPED = (
    np.uint8(1 << layer)
    for layer in (Layer.FREE, Layer.MISSES, Layer.HIGH_MISSES, Layer.WALKED, Layer.MAPPED)
)


def is_tall(face: Face, ceiling: float | None) -> bool:
    return face.high >= wall_height(ceiling, face.overlooked)


class Sighting:
    """One scan's evidence in a map's frame. Its cells are drawn when they are first needed."""

    def __init__(self, scan: PlacedScan, frame: Pose2) -> None:
        self.scan, report, pose = scan, scan.report, frame.inverse() @ scan.pose
        self._pose, trace = pose, pose.apply(report.trace)
        self.face_ends = pose.apply(report.face_ends)
        self.opening_ends = pose.apply(ends_of(report.openings))
        self.steps: Floats = np.stack([trace[:-1], trace[1:]], axis=1)
        """The (n, 2, 2) legs of its trace."""
        self.is_tall = np.array([is_tall(x, report.ceiling_height) for x in report.faces], bool)
        self.is_overlooked = np.array([face.overlooked for face in report.faces], bool)
        self.is_long = (lengths_of(report.face_ends) >= _LONG_FACE) & ~self.is_overlooked
        """The faces that other scans of the place should see too."""

    @cached_property
    def openings(self) -> tuple[Opening, ...]:
        return tuple(moved(opening, self._pose) for opening in self.scan.report.openings)

    @property
    def obstacles(self) -> Floats:
        return self._pose.apply(self.scan.report.obstacles)

    @property
    def long_faces(self) -> Floats:
        return np.asarray(self.face_ends[self.is_long])

    @cached_property
    def grid(self) -> Grid:
        pose, report = self._pose, self.scan.report
        own = np.concatenate([[(0, 0)], report.trace, report.obstacles, *report.free])
        ends = np.concatenate([self.face_ends, self.opening_ends]).reshape(-1, 2)
        x, y = np.concatenate([pose.apply(own), ends]).T / CELL
        left, low = math.floor(x.min()) - 2, math.floor(y.min()) - 2
        shape = math.ceil(y.max()) + 2 - low, math.ceil(x.max()) + 2 - left
        return Grid(np.array([left, low]) * CELL, CELL, shape)

    @cached_property
    def first_cell(self) -> Ints:
        return np.asarray(np.rint(self.grid.corner / CELL), np.intp)

    def add_to(self, layers: NDArray[np.float32], first_cell: Ints) -> None:
        """Add its weight to the layers of a patch."""
        x, y = (self.first_cell - first_cell).tolist()
        _add(layers, *self._cells, y, x, self.scan.weight)

    def is_clear(self, points: Floats, margin: int) -> Bools:
        """Whether it saw each point's cell free, and `margin` cells all round that."""
        return _is_clear(self._cells[0], points, tuple(self.grid.corner), margin)

    @property
    def free(self) -> Bools:
        return np.asarray(self._cells[0] & _FREE > 0)

    @cached_property
    def looks(self) -> Bools:
        """Two rasters: the cells that it saw at all, and those in or beside which rays ended."""
        layers = np.zeros((len(Layer), *self.grid.shape), np.float32)
        self.add_to(layers, self.first_cell)
        struck = dilated(layers[Layer.HITS] + layers[Layer.HIGH_HITS] > 0.1)
        return np.stack([struck | self.free, struck])

    @cached_property
    def _cells(self) -> tuple[NDArray[np.uint8], NDArray[np.int32], NDArray[np.uint8]]:
        """A bit for each layer of whole cells, then the sparse layers' flat indices and shares."""
        report, grid, faces = self.scan.report, self.grid, self.face_ends

        def stroke(ends: Floats, points: Floats = _NO_POINTS) -> NDArray[np.float32]:
            spots, owners = points_along(ends, CELL / 2)
            shares = lengths_of(ends) / np.bincount(owners, minlength=len(ends)) / CELL
            weights = np.append(shares[owners], np.ones(len(points)))
            return _splat(np.concatenate([spots, points]), weights, tuple(grid.corner), grid.shape)

        is_shut = np.array([one.kind in _SHUT for one in report.openings], bool)
        has_lintel = np.array([one.lintel for one in report.openings], bool)
        is_low = np.array([face.low < _HEADROOM for face in report.faces], bool)
        shut, tall = self.opening_ends[is_shut], faces[self.is_tall]
        hits = stroke(np.concatenate([faces[is_low], shut]), self.obstacles)
        high_hits = stroke(tall if report.planar else np.concatenate([tall, shut]))
        lintels = stroke(self.opening_ends[has_lintel & ~is_shut])
        free = inside_rings([self._pose.apply(ring) for ring in report.free], grid)
        flags = free * (_FREE if len(report.trace) else _FREE | _MAPPED)
        # An outline of free floor is rough, so a scan never speaks against its own returns.
        if report.planar:
            flags |= (free & (hits < 0.05)) * _MISSES
        else:
            flags |= (free & (stroke(faces[~self.is_overlooked]) + high_hits < 0.05)) * _HIGH_MISSES
        flags[grid.cells(points_along(self.steps, CELL / 3)[0])] |= _WALKED
        sparse = {Layer.HITS: hits, Layer.HIGH_HITS: high_hits, Layer.LINTELS: lintels}
        places = {layer: np.flatnonzero(raster > 0) for layer, raster in sparse.items()}
        shares = np.concatenate([sparse[layer].take(own) for layer, own in places.items()])
        indices = np.concatenate([own + layer * flags.size for layer, own in places.items()])
        return flags, indices.astype(np.int32), np.rint(shares.clip(max=1) * _FULL).astype(np.uint8)


@compiled("f8[:,:] f8[:] f8*2 i8*2")
def _splat(
    points: Floats, weights: Floats, corner: Point, shape: tuple[int, int]
) -> NDArray[np.float32]:
    """Share each point's weight bilinearly among the four cells round it, all in the grid."""
    raster = np.zeros(shape, np.float32)
    for k in range(len(points)):
        x, y = (points[k, 0] - corner[0]) / CELL - 0.5, (points[k, 1] - corner[1]) / CELL - 0.5
        for row in range(int(y), int(y) + 2):
            for column in range(int(x), int(x) + 2):
                raster[row, column] += weights[k] * (1 - abs(y - row)) * (1 - abs(x - column))
    return raster


@compiled("&f4[:,:,:] u1[:,:] i4[:] u1[:] i8 i8 f8")
def _add(
    layers: Floats, flags: Ints, indices: Ints, shares: Ints, top: int, left: int, weight: float
) -> None:
    (count, rows, columns), (height, width) = layers.shape, flags.shape
    for row in range(max(-top, 0), min(height, rows - top)):
        for column in range(max(-left, 0), min(width, columns - left)):
            for layer in range(count if flags[row, column] else 0):
                if flags[row, column] >> layer & 1:
                    layers[layer, row + top, column + left] += np.float32(weight)
    for k in range(len(indices)):
        layer, cell = divmod(indices[k], flags.size)
        row, column = cell // width + top, cell % width + left
        if 0 <= row < rows and 0 <= column < columns:
            layers[layer, row, column] += np.float32(shares[k] * weight / _FULL)


@compiled("u1[:,:] f8[:,:] f8*2 i8")
def _is_clear(flags: Ints, points: Floats, corner: Point, margin: int) -> Bools:
    is_clear = np.zeros(len(points), np.bool_)
    for k in range(len(points)):
        x, y = (points[k, 0] - corner[0]) / CELL, (points[k, 1] - corner[1]) / CELL
        if margin <= x < flags.shape[1] - margin and margin <= y < flags.shape[0] - margin:
            every = flags[int(y), int(x)] & _FREE
            for row in range(int(y) - margin, int(y) + margin + 1 if every else 0):
                for column in range(int(x) - margin, int(x) + margin + 1):
                    every &= flags[row, column]
            is_clear[k] = every
    return is_clear
