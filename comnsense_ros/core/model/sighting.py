"""What one scan saw, as cells and exact faces. Only here is it known what each sensor can tell."""

from __future__ import annotations

from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Bools, Floats, Pose2, moved
from comnsense_ros.core.geometry.raster import Grid, dilated, rasterise, splat
from comnsense_ros.core.geometry.segments import ends_of, lengths_of, points_along
from comnsense_ros.core.model.report import Face, Opening, OpeningKind, PlacedScan, wall_height

CELL = 0.1  # m
_FULL = 128  # a power of two, so that a whole cell weighs exactly 1
_HEADROOM = 1.5  # m; what begins above this is in nobody's way
_LONG_FACE = 1.0  # m; people and door leaves are narrower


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


def is_tall(face: Face, ceiling: float | None) -> bool:
    return face.high >= wall_height(ceiling, face.overlooked)


class Sighting:
    """One scan's evidence in a map's frame. Its cells are drawn when they are first needed."""

    def __init__(self, scan: PlacedScan, frame: Pose2) -> None:
        self.scan, report, pose = scan, scan.report, frame.inverse() @ scan.pose
        self._pose, trace = pose, pose.apply(report.trace)
        self.face_ends = pose.apply(ends_of(report.faces))
        self.obstacles = pose.apply(report.obstacles)
        self.steps: Floats = np.stack([trace[:-1], trace[1:]], axis=1)
        """The (n, 2, 2) legs of its trace."""
        self._rings = [pose.apply(ring) for ring in report.free]
        ends = np.concatenate([self.face_ends, pose.apply(ends_of(report.openings))]).reshape(-1, 2)
        points = np.concatenate([[(pose.x, pose.y)], ends, trace, self.obstacles, *self._rings])
        self.first_cell = first = np.floor(points.min(axis=0) / CELL).astype(np.intp) - 2
        columns, rows = (np.ceil(points.max(axis=0) / CELL).astype(np.intp) + 2 - first).tolist()
        self.grid = Grid(first * CELL, CELL, (rows, columns))

    @cached_property
    def faces(self) -> tuple[Face, ...]:
        return tuple(moved(face, self._pose) for face in self.scan.report.faces)

    @cached_property
    def openings(self) -> tuple[Opening, ...]:
        return tuple(moved(opening, self._pose) for opening in self.scan.report.openings)

    @cached_property
    def is_long(self) -> Bools:
        """The faces that other scans of the place should see too."""
        faces = self.scan.report.faces
        return np.array([one.length >= _LONG_FACE and not one.overlooked for one in faces], bool)

    @property
    def long_faces(self) -> Floats:
        return self.face_ends[self.is_long]

    def clear(self, margin: int = 0) -> Bools:
        """The cells that it saw free, with `margin` such cells all round them."""
        unseen: Bools = self._bytes[Layer.FREE] == 0
        for _ in range(margin):
            unseen = dilated(unseen)
        return ~unseen

    @cached_property
    def looks(self) -> Bools:
        """Two rasters: the cells that it saw at all, and those in or beside which rays ended."""
        struck = dilated(self.layers[[Layer.HITS, Layer.HIGH_HITS]].sum(axis=0) > 0.1)
        return np.stack([struck | self.clear(), struck])

    @property
    def layers(self) -> NDArray[np.float32]:
        return np.asarray(self._bytes * np.float32(self.scan.weight / _FULL))

    @cached_property
    def _bytes(self) -> NDArray[np.uint8]:
        """The unweighted layers, which are most of a server's memory."""
        report, grid, faces, openings = self.scan.report, self.grid, self.faces, self.openings

        def stroke(ends: Floats) -> Floats:
            spots, owners = points_along(ends, CELL / 2)
            shares = lengths_of(ends) / np.bincount(owners, minlength=len(ends)) / CELL
            return splat(grid, spots, shares[owners])

        is_shut = (OpeningKind.CLOSED, OpeningKind.WINDOW).__contains__
        shut = [one for one in openings if is_shut(one.kind)]
        tall = [face for face in faces if is_tall(face, report.ceiling_height)]
        tall_hits = stroke(ends_of([*tall, *(one for one in shut if not report.planar)]))
        hits = stroke(ends_of([*(face for face in faces if face.low < _HEADROOM), *shut]))
        hits += splat(grid, self.obstacles, np.ones(len(self.obstacles)))

        layers = np.zeros((len(Layer), *grid.shape), np.float32)
        window, inside = rasterise(self._rings, grid.corner, CELL, grid.shape)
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
        layers[Layer.WALKED][grid.cells(points_along(self.steps, CELL / 3)[0])] = 1
        if not len(report.trace):
            layers[Layer.MAPPED] = layers[Layer.FREE]
        return np.asarray(np.rint(layers.clip(max=1) * _FULL), np.uint8)
