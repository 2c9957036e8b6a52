"""What one scan saw, prepared for laying over other scans."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.raster import Grid, dilated, inside_rings
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.report import OBSTACLE_CELL, OpeningKind, Report
from comnsense_ros.server.alignment.plane import Points, Poses, as_points, cut

SAME_STOREY = 1.2  # m
ONE_VISIT = 12 * 3600.0  # s, after which a building may have changed
SHORTEST_WALL = 1.6  # m; a door leaf, a cupboard or a person is narrower
LOWEST_WALL = 1.3  # m; rays pass over what is lower
DOOR_BAR = 0.75  # m
SPACING = 0.25  # m between samples
SQUARE = 0.025  # rad, within which walls were meant to be parallel or square
_LEAST_SQUARE = 8.0  # m of wall
_SCRAP_LENGTHS = (0.3, 0.9)  # m
_SMEARED = 0.2  # the salience of a wall that its own scan saw through
_JAMB_MARGIN = 0.2  # m
_DOORWAY_DEPTH = 0.35  # m
_REACH, _CLEAR = 5, 8
"""A cell holds its nearness to a hit, up to `_REACH`, and a flag if well inside the free floor."""


class FaceKind(IntEnum):
    WALL = 0
    FURNISHING = 1
    DOOR = 2
    """A door is a bar through the middle of its doorway, so it holds a fit along its wall."""


_LAYERS = np.array([0.0, 0.0, 1e9])  # m by kind, so that a door matches only a door


class Faces(NamedTuple):
    ends: Points
    """(n, 2)."""
    kinds: Ints
    salience: Floats
    """From 0 to 1: how surely another scan would find it. Scraps come and go."""
    is_long_wall: Bools


class Submap:
    """Everything is in the scan's own frame."""

    def __init__(self, report: Report) -> None:
        self.recording, self.planar = report.key.recording, report.planar
        self.is_tile = not (len(report.trace) and report.faces)
        """Nobody walked it: it is a square of a map or a cloud, or a cloud's staircase."""
        self._date = math.nan if report.captured is None else report.captured
        faces = as_points(report.face_ends)
        openings = [one for one in report.openings if one.kind != OpeningKind.WINDOW]
        doors = as_points(ends_of(openings))
        is_open = np.array([one.kind != OpeningKind.CLOSED for one in openings], bool)
        self._cells = as_points(report.obstacles)
        on_faces = cut(faces, OBSTACLE_CELL)[1]
        rings = [*report.free, *_doorways(doors[is_open])]
        self._draw(rings, np.concatenate([self._cells, on_faces, faces.ravel()]))

        lengths = np.abs(faces[:, 1] - faces[:, 0])
        tall = [report.planar or (f.high > LOWEST_WALL and not f.overlooked) for f in report.faces]
        # The outline of the free floor closes over thin things, such as door leaves and screens.
        probes = faces[:, :1] + np.diff(faces) * np.array([0.2, 0.5, 0.8])
        stands_free = (self.grid[self._cell_of(probes)] >= _CLEAR).sum(axis=1) >= 2
        is_wall = np.array(tall, bool) & ~(
            stands_free & (report.planar | (lengths < SHORTEST_WALL))
        )
        salience = np.interp(lengths, _SCRAP_LENGTHS, (0.1, 1.0))
        salience[is_wall & stands_free] *= _SMEARED
        along = np.diff(doors) / np.abs(np.diff(doors))
        bars = doors.mean(axis=1, keepdims=True) + 0.5j * DOOR_BAR * along * np.array([-1, 1])
        self.faces = Faces(
            np.concatenate([faces, bars]),
            np.append(
                np.where(is_wall, FaceKind.WALL, FaceKind.FURNISHING), [FaceKind.DOOR] * len(bars)
            ).astype(np.intp),
            np.append(salience, np.ones(len(bars))),
            np.append(is_wall & (lengths > SHORTEST_WALL), np.zeros(len(bars), bool)),
        )
        self.long_walls: Ints = np.flatnonzero(self.faces.is_long_wall)
        """Their indices, which are those of the report's faces too."""
        spans = np.diff(faces[self.long_walls]).ravel()
        self.axis = _axis(spans)
        """The direction to which most of its walls are parallel or square, or 0 if none is."""
        self.length = float(lengths.sum())
        seen = on_faces if len(on_faces) else np.zeros(1, complex)
        self.centre = complex(seen.mean())
        self.radius = float(np.abs(seen - self.centre).max())

    @cached_property
    def furniture(self) -> Points:
        """The cells of obstacles and short faces that stand apart from the long walls."""
        short = np.delete(self.faces.ends[self.faces.kinds != FaceKind.DOOR], self.long_walls, 0)
        walls, things = np.zeros((2, *self.grid.shape), bool)
        walls[self._cell_of(cut(self.faces.ends[self.long_walls], OBSTACLE_CELL)[1])] = True
        things[self._cell_of(np.append(self._cells, cut(short, OBSTACLE_CELL)[1]))] = True
        return self._centres(things & ~dilated(dilated(walls)))

    @cached_property
    def floor(self) -> Points:
        """Points all over the free floor, which leave no cell of a coarse raster out."""
        return self._centres(self.grid[::2, ::2] >= _CLEAR, 2)

    def interval(self, other: Submap) -> float:
        """The seconds between two visits. It is 0 within one, or if a date is unknown."""
        seconds = abs(self._date - other._date)
        return seconds if seconds > ONE_VISIT else 0.0

    def _draw(self, rings: Sequence[Floats], hits: Points) -> None:
        everything = np.concatenate([[0j], hits, *map(as_points, rings)]) / OBSTACLE_CELL
        low = np.floor([everything.real.min(), everything.imag.min()]) - _REACH
        rows, columns = int(everything.imag.max() - low[1]), int(everything.real.max() - low[0])
        shape = rows + _REACH + 1, columns + _REACH + 1
        self.corner = complex(*low) * OBSTACLE_CELL
        free = inside_rings(rings, Grid(low * OBSTACLE_CELL, OBSTACLE_CELL, shape))
        self.grid = ~dilated(~free) * np.uint8(_CLEAR) + _nearness(*self._cell_of(hits), shape)

    def _cell_of(self, points: Points) -> tuple[Ints, Ints]:
        cells = (points - self.corner) / OBSTACLE_CELL
        return cells.imag.astype(np.intp), cells.real.astype(np.intp)

    def _centres(self, cells: Bools, stride: int = 1) -> Points:
        rows, columns = np.nonzero(cells)
        centres: Points = (stride * (columns + 1j * rows) + 0.5 + 0.5j) * OBSTACLE_CELL
        return self.corner + centres


class Neighbourhood:
    """Some submaps lie at poses in one frame, with their faces in one list."""

    def __init__(self, submaps: Sequence[Submap], poses: Poses) -> None:
        self.submaps, self.poses = submaps, poses
        self.faces = submaps[0].faces
        if len(submaps) > 1:
            columns = zip(*(submap.faces for submap in submaps), strict=True)
            self.faces = Faces._make(map(np.concatenate, columns))
        self.owners = np.arange(len(submaps)).repeat([len(s.faces.kinds) for s in submaps])
        self.planar = np.array([submap.planar for submap in submaps])
        self.has_tiles = any(submap.is_tile and submap.length for submap in submaps)
        self.ends = poses.apply(self.faces.ends, self.owners[:, None])
        self.layers = poses.heights[self.owners] + _LAYERS[self.faces.kinds]
        """Faces can be one another only where these are close."""

    @property
    def clutter(self) -> float:
        """The furniture's area as a share of the free floor's, whose points are two cells apart."""
        floor = sum(len(submap.floor) for submap in self.submaps)
        return sum(len(submap.furniture) for submap in self.submaps) / max(4 * floor, 1)

    def at(self, poses: Poses) -> Neighbourhood:
        moved = copy.copy(self)
        moved.poses, moved.ends = poses, poses.apply(self.faces.ends, self.owners[:, None])
        return moved

    def laid(self, points: Sequence[Points]) -> tuple[Points, Ints]:
        """Each submap's own points in the common frame, and whose they are."""
        owners = np.arange(len(points)).repeat([len(own) for own in points])
        return self.poses.apply(np.concatenate(points), owners), owners

    def look_up(self, points: Points, heights: Floats, reach: int = 1) -> tuple[Ints, Ints]:
        """How many scans saw each point well inside the free floor, and how many near a hit.

        Each is (2, n), for cameras and for lasers. Near is within `reach` cells.
        """
        counts, poses = np.zeros((2, 2, len(points)), np.int16), self.poses
        columns = poses.positions.tolist(), poses.headings.tolist(), poses.heights.tolist()
        for submap, position, heading, height in zip(self.submaps, *columns, strict=True):
            corner, own = position + heading * submap.corner, counts[int(submap.planar)]
            _count(submap.grid, corner, heading, height, points, heights, reach, own)
        return counts[:, 0], counts[:, 1]


def _axis(spans: Points) -> complex:
    lengths = np.abs(spans)
    folded = (spans / lengths) ** 4
    alike = np.abs(folded[:, None] - folded) < 4 * SQUARE
    if not len(spans) or (support := alike @ lengths).max() < _LEAST_SQUARE:
        return 0j
    return complex(np.exp(0.25j * np.angle((alike[support.argmax()] * lengths**2) @ folded)))


@compiled("i8[:] i8[:] i8*2")
def _nearness(rows: Ints, columns: Ints, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """`_REACH` in and beside the given cells, and one less for each cell farther off."""
    nearness, is_done = np.zeros(shape, np.uint8), np.zeros(shape, np.bool_)
    for k in range(len(rows)):
        row, column = rows[k], columns[k]
        if not is_done[row, column]:
            is_done[row, column] = True
            for y in range(max(row - _REACH, 0), min(row + _REACH + 1, shape[0])):
                for x in range(max(column - _REACH, 0), min(column + _REACH + 1, shape[1])):
                    own = _REACH + 1 - max(abs(y - row), abs(x - column), 1)
                    nearness[y, x] = max(nearness[y, x], own)
    return nearness


def _doorways(doors: Points) -> list[Floats]:
    """In a hallway they are all that tells one stretch from the next."""
    starts, ends = doors[np.abs(doors[:, 1] - doors[:, 0]) > 2.5 * _JAMB_MARGIN].T
    along = (ends - starts) / np.abs(ends - starts)
    inset, out = (_JAMB_MARGIN - OBSTACLE_CELL) * along, 1j * _DOORWAY_DEPTH * along
    first, last = starts + inset, ends - inset
    boxes = np.column_stack([first - out, last - out, last + out, first + out])
    return list(np.stack([boxes.real, boxes.imag], axis=-1))


@compiled("u1[:,:] c16 c16 f8 c16[:] f8[:] i8 &i2[:,:]")
def _count(
    grid: NDArray[np.uint8],
    corner: complex,
    heading: complex,
    height: float,
    points: Points,
    heights: Floats,
    reach: int,
    counts: Ints,
) -> None:
    scale = 1 / (heading * OBSTACLE_CELL)
    for index in range(len(points)):
        cell = (points[index] - corner) * scale
        inside = 0 <= cell.imag < grid.shape[0] and 0 <= cell.real < grid.shape[1]
        if inside and abs(heights[index] - height) < SAME_STOREY:
            state = grid[int(cell.imag), int(cell.real)]
            counts[0, index] += state >= _CLEAR
            counts[1, index] += state % _CLEAR > _REACH - reach
