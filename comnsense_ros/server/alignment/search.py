"""Candidate poses, from the correlation of two coarse rasters at the headings that walls allow."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats
from comnsense_ros.core.model.report import OBSTACLE_CELL
from comnsense_ros.server.alignment.plane import Points, Poses, cut
from comnsense_ros.server.alignment.submap import SPACING, FaceKind, Neighbourhood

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


class Window(NamedTuple):
    """A search moves the middle of a map at most so far, and turns it at most so much."""

    reach: float
    turn: float


EVERYWHERE = Window(math.inf, math.pi)


class Peak(NamedTuple):
    score: float
    motion: Poses


class Marks(NamedTuple):
    """Points on the faces, then the furniture and then the free floor of a map."""

    points: Points
    directions: Points
    """Those on faces have the face's, and as their length the share of a cell that they fill."""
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
        directions = np.zeros(layers.shape[1], complex)
        directions[: len(points)] = spans / np.abs(spans) * shares * (kinds != FaceKind.DOOR)
        return cls(np.concatenate([points, cells, floor]), directions, layers, local.has_tiles)

    def part(self, kept: Bools) -> Marks:
        return Marks(self.points[kept], self.directions[kept], self.layers[:, kept], self.has_tiles)

    def drawn(self, middle: complex, turn: complex, margin: int) -> tuple[Floats, complex]:
        """The eight layers, when turned about `middle`, and the centre of their first cell."""
        cells = (self.points - middle) * turn / CELL
        columns, rows = np.rint(cells.real).astype(np.intp), np.rint(cells.imag).astype(np.intp)
        left, low = columns.min() - 1, rows.min() - 1
        shape = rows.max() - low + 2, columns.max() - left + 2
        index = (rows - low) * shape[1] + columns - left
        sides = (self.directions * turn * _SIDES[:, None]).real.clip(0)
        layers = [np.bincount(index, one, math.prod(shape)) for one in (*sides, *self.layers)]
        raster = np.minimum(layers, 1, dtype=np.float32).reshape(-1, *shape)
        hits = raster[:_DOORS].any(axis=0) | (raster[_FURNITURE] > 0)
        from scipy import ndimage

        raster[_FREE] *= ~ndimage.maximum_filter(hits, 2 * margin + 1)
        raster[_DOORS] *= raster[_WALLS] == 0
        return raster, complex(left, low) * CELL


def peaks(mine: Marks, theirs: Marks, most: int, window: Window = EVERYWHERE) -> list[Peak]:
    """The best motions that lay my marks on theirs."""
    from scipy import ndimage

    if not (mine.directions.any() and theirs.directions.any()):
        return []
    middle, their_middle = complex(mine.points.mean()), complex(theirs.points.mean())
    axis, margin = _axis(theirs), 2 if mine.has_tiles or theirs.has_tiles else 1
    fixed, their_corner = theirs.drawn(their_middle, 1 / axis, margin)
    blurred = ndimage.grey_dilation(fixed[:_WALLS], structure=_NEARBY[None])
    fixed = np.concatenate([fixed, blurred])
    turns = [turn for turn in _turns(mine, theirs) if abs(np.angle(turn)) <= window.turn]
    found = []
    for turn in turns:
        moving, corner = mine.drawn(middle, turn / axis, margin)
        scores = _scores(moving, fixed)
        is_peak = (scores > 0) & (scores == ndimage.maximum_filter(scores, 2 * SAME_PEAK / CELL))
        rows, columns = np.nonzero(is_peak)
        shifts = (columns + 1 - moving.shape[2] + 1j * (rows + 1 - moving.shape[1])) * CELL
        lands = their_middle + axis * (their_corner + shifts - corner)
        ranked = np.argsort(-scores[is_peak], kind="stable")
        for at in ranked[np.abs(lands[ranked] - middle) <= window.reach][:most]:
            motion = Poses(*np.atleast_1d(lands[at] - middle * turn, turn, 0.0))
            found.append(Peak(float(scores[rows[at], columns[at]]), motion))
    return sorted(found, key=lambda peak: -peak.score)[:most]


def _scores(moving: Floats, fixed: Floats) -> Floats:
    """What agrees, less what stands in the other's free floor, for every shift.

    `fixed` has its eight layers, and then a blurred copy of those that can agree.
    """
    from scipy import fft

    height, width = np.add(moving.shape[1:], fixed.shape[1:]) - 1
    shape = fft.next_fast_len(height, True), fft.next_fast_len(width, True)
    mine, theirs = fft.rfft2(moving[:, ::-1, ::-1], shape), fft.rfft2(fixed, shape)
    agreed = mine[:_WALLS] * theirs[_FREE + 1 :]
    in_free = mine[_FURNITURE:_FREE] * theirs[_FREE] + theirs[_FURNITURE:_FREE] * mine[_FREE]
    # The jambs leave nothing of a doorway's free floor, though it tells hallways apart.
    in_free[1] += 2 * (mine[_WALLS] * theirs[_DOORS] + theirs[_WALLS] * mine[_DOORS])
    walls = agreed[:_DOORS].sum(axis=0) + _DOOR * agreed[_DOORS] - _CROSSED * in_free[1]
    furniture = agreed[_FURNITURE] / 2 - _MISSED * in_free[0]
    nets = CELL * fft.irfft2([walls, furniture], shape)
    scores: Floats = (_REGULAR * np.arcsinh(nets / _REGULAR)).sum(axis=0)
    return scores[:height, :width].round(3)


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
