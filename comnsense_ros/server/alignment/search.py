"""Candidate poses, from the correlation of two coarse rasters at the headings that walls allow."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, Ints, Pose2
from comnsense_ros.core.geometry.raster import dilated
from comnsense_ros.core.model.report import OBSTACLE_CELL
from comnsense_ros.server.alignment.plane import Points, Poses, cut
from comnsense_ros.server.alignment.submap import SPACING, FaceKind, Neighbourhood
from comnsense_ros.server.store.anchor import Origin

CELL = 0.25  # m; drift moves a wall by about as much
SAME_PEAK = 0.75  # m
MOST_GRIDS = 3  # ways in which the walls of two maps may be made parallel, each with four headings
_DEGREES = 90
_SIDES = np.array([1, 1j, -1, -1j])
_DOORS, _FURNITURE, _WALLS, _FREE = range(4, 8)  # the layers after those of the four sides
_REGULAR = 25.0  # m of wall, beyond which more in common says less
_DOOR = 3.0  # m of wall that a metre of door is worth
_CROSSED, _MISSED = 6.0, 2.0  # what a metre of wall or furniture costs in free floor
_NEARBY = np.outer([0.8, 1, 0.8], [0.8, 1, 0.8]) - 1

Shape = tuple[int, ...]


class Window(NamedTuple):
    """The most that a search may move the middle of a map, and turn it."""

    reach: float
    turn: float


EVERYWHERE = Window(math.inf, math.pi)


class Peak(NamedTuple):
    score: float
    x: float
    y: float
    yaw: float

    def motion(self, rise: float = 0.0) -> Poses:
        return Poses.of([Origin(Pose2(self.x, self.y, self.yaw), rise)])


class Marks(NamedTuple):
    """Points on the faces, then the furniture and then the free floor of a map."""

    points: Points
    directions: Points
    """Of the points on faces. The length of each is the share of a cell that it fills."""
    layers: Floats
    """(4, n): how much each adds to the doors, furniture, long walls and free floor."""
    has_tiles: bool

    @classmethod
    def of(cls, local: Neighbourhood, furnished: bool = True) -> Marks:
        faces, points, lengths = cut(local.ends, SPACING)
        spans, kinds = np.diff(local.ends)[faces, 0], local.faces.kinds[faces]
        shares = lengths / CELL * local.faces.salience[faces]
        cells = local.laid([submap.furniture for submap in local.submaps])[0]
        floor = local.laid([submap.floor for submap in local.submaps])[0]
        layers = np.zeros((4, len(points) + len(cells) + len(floor)))
        layers[0, : len(points)] = shares * (kinds == FaceKind.DOOR)
        layers[2, : len(points)] = shares * local.faces.is_long_wall[faces]
        layers[1, len(points) : len(points) + len(cells)] = OBSTACLE_CELL / CELL if furnished else 0
        layers[3, len(points) + len(cells) :] = 1
        directions = spans / np.abs(spans) * shares * (kinds != FaceKind.DOOR)
        return cls(np.concatenate([points, cells, floor]), directions, layers, local.has_tiles)

    def part(self, kept: Bools) -> Marks:
        directions = self.directions[kept[: len(self.directions)]]
        return Marks(self.points[kept], directions, self.layers[:, kept], self.has_tiles)

    def drawn(self, middle: complex, turn: complex, margin: int) -> tuple[Floats, complex]:
        """The eight layers, when turned about `middle`, and the centre of their first cell."""
        cells = (self.points - middle) * turn / CELL
        columns, rows = np.rint(cells.real).astype(np.intp), np.rint(cells.imag).astype(np.intp)
        left, low = columns.min() - 1, rows.min() - 1
        shape = rows.max() - low + 2, columns.max() - left + 2
        index = (rows - low) * shape[1] + columns - left
        sides = (self.directions * (turn * _SIDES[:, None])).real
        raster = _summed(index, sides, self.layers, math.prod(shape)).reshape(-1, *shape)
        hits = raster[:_DOORS].any(axis=0) | (raster[_FURNITURE] > 0)
        for _ in range(margin):
            hits = dilated(hits)
        raster[_FREE] *= ~hits
        raster[_DOORS] *= raster[_WALLS] == 0
        return raster, complex(left, low) * CELL


@compiled("i8[:] f8[:,:] f8[:,:] i8")
def _summed(cells: Ints, sides: Floats, layers: Floats, size: int) -> Floats:
    """The marks' weights by layer and cell, up to 1. Only the first marks have `sides`."""
    sums = np.zeros((len(sides) + len(layers), size), np.float32)
    for layer in range(len(sums)):
        weights = sides[layer] if layer < len(sides) else layers[layer - len(sides)]
        for k, weight in enumerate(weights):
            if weight > 0:
                sums[layer, cells[k]] = min(sums[layer, cells[k]] + weight, 1)
    return sums


class _Target:
    """A map's raster, on which other maps are laid."""

    def __init__(self, marks: Marks, has_tiles: bool) -> None:
        from scipy import fft, ndimage

        self._marks, self._margin = marks, 2 if has_tiles or marks.has_tiles else 1
        self._middle, self._axis = complex(marks.points.mean()), _axis(marks)
        layers, self._corner = marks.drawn(self._middle, 1 / self._axis, self._margin)
        blurred = ndimage.grey_dilation(layers[:_WALLS], structure=_NEARBY[None])
        self._size = layers.shape[1:]
        self._spectra = lru_cache(4)(partial(fft.rfft2, np.concatenate([layers, blurred])))

    def peaks(self, mine: Marks, most: int, window: Window) -> tuple[Peak, ...]:
        middle, axis, found = complex(mine.points.mean()), self._axis, []
        for turn in _turns(mine, self._marks):
            if abs(cmath.phase(turn)) > window.turn:
                continue
            moving, corner = mine.drawn(middle, turn / axis, self._margin)
            highest = scores = _scores(moving, self._spectra, self._size)
            for _ in range(round(SAME_PEAK / CELL)):
                highest = dilated(highest)
            rows, columns = np.nonzero(is_peak := (scores > 0) & (scores == highest))
            shifts = (columns + 1 - moving.shape[2] + 1j * (rows + 1 - moving.shape[1])) * CELL
            lands = self._middle + axis * (self._corner + shifts - corner)
            ranked = np.argsort(-scores[is_peak], kind="stable")
            for at in ranked[np.abs(lands[ranked] - middle) <= window.reach][:most]:
                shift = complex(lands[at]) - middle * turn
                score = float(scores[rows[at], columns[at]])
                found.append(Peak(score, shift.real, shift.imag, cmath.phase(turn)))
        return tuple(sorted(found, key=lambda peak: -peak.score)[:most])


def peaks(
    pieces: Sequence[Marks], theirs: Marks, most: int, window: Window = EVERYWHERE
) -> tuple[tuple[Peak, ...], ...]:
    """For each piece of my map, the best motions that lay its marks on theirs."""
    if not theirs.directions.any():
        return ((),) * len(pieces)
    target = _Target(theirs, any(mine.has_tiles for mine in pieces))
    return tuple(target.peaks(x, most, window) if x.directions.any() else () for x in pieces)


def _scores(moving: Floats, spectra: Callable[[Shape], Points], size: Shape) -> Floats:
    """What agrees, less what stands in the other's free floor, for every shift.

    `spectra` transforms the other's eight layers, and a blurred copy of those that can agree.
    """
    from scipy import fft

    height, width = np.add(moving.shape[1:], size) - 1
    shape = _padded(int(height)), _padded(int(width))
    # The rows that only pad the smaller raster need no transform.
    mine = fft.fft(fft.rfft(moving[:, ::-1, ::-1], shape[1]), shape[0], axis=1, overwrite_x=True)
    theirs = spectra(shape)
    agreed = mine[:_WALLS] * theirs[_FREE + 1 :]
    in_free = mine[_FURNITURE:_FREE] * theirs[_FREE] + theirs[_FURNITURE:_FREE] * mine[_FREE]
    # The jambs leave nothing of a doorway's free floor, though it tells hallways apart.
    in_free[1] += 2 * (mine[_WALLS] * theirs[_DOORS] + theirs[_WALLS] * mine[_DOORS])
    walls = agreed[:_DOORS].sum(axis=0) + _DOOR * agreed[_DOORS] - _CROSSED * in_free[1]
    furniture = agreed[_FURNITURE] / 2 - _MISSED * in_free[0]
    nets = CELL * fft.irfft2([walls, furniture], shape)
    scores: Floats = (_REGULAR * np.arcsinh(nets / _REGULAR)).sum(axis=0)
    return scores[:height, :width].round(3)


def _padded(length: int) -> int:
    """There are few such lengths, so that most pieces and turns share the other's spectra."""
    step = 1 << max(length.bit_length() - 3, 0)
    return -(-length // step) * step


def _axis(marks: Marks) -> complex:
    """The faces' mean direction within a quarter turn, so that no frame's axes matter."""
    directions = marks.directions[marks.directions != 0]
    return complex(np.exp(0.25j * np.angle((directions**4 / np.abs(directions) ** 3).sum())))


def _turns(mine: Marks, theirs: Marks) -> list[complex]:
    """The turns that make most walls parallel or square to each other."""
    from scipy import fft, ndimage

    axes = _axis(mine), _axis(theirs)
    spectra = []
    for marks, axis in zip((mine, theirs), axes, strict=True):
        degrees = np.rint(np.angle(marks.directions / axis, deg=True)).astype(np.intp) % _DEGREES
        lengths = np.bincount(degrees, np.abs(marks.directions), _DEGREES)
        spectra.append(fft.rfft(ndimage.gaussian_filter1d(lengths, 1.5, mode="wrap")))
    fine = 4 * _DEGREES
    votes = fft.irfft(spectra[0].conj() * spectra[1], fine)
    is_peak = (votes > np.roll(votes, 1)) & (votes >= np.roll(votes, -1))
    best = np.flatnonzero(is_peak & (votes > votes.max() / 5))
    best = best[np.argsort(-votes[best], kind="stable")[:MOST_GRIDS]]
    turns = axes[1] / axes[0] * np.exp(0.5j * math.pi * best / fine)
    return [complex(turn) for turn in np.outer(turns, _SIDES).ravel()]
