"""How well frames that were taken from different places agree on where the surfaces are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.geometry.vectors import counting_sort
from comnsense_ros.core.model.frames import Frame
from comnsense_ros.device.tracking.outlines import outline_of

SHARP, SOUND, SMEARED = 0.93, 0.7, 0.55
"""Limits of agreement. Good poses exceed the first, and real ones amid clutter the second."""

_VIEWS, _RETURNS = 32, 2500
_BASELINE = 0.5  # m between two sensors, below which they share their faults
_SAME_SURFACE, _BESIDE, _PARALLEL = 0.5, 0.12, math.cos(math.radians(25))
_FEWEST_COMPARED = 150
_REFITS = 6
_CELL, _SIDE = 0.25, 128  # m and cells, of a grid that repeats
_DRIFT_PRIOR = np.diag(1 / np.repeat([0.3, 0.3, 0.05], 2) ** 2)  # m, m and rad over half a scan


class Agreement(NamedTuple):
    share: float
    """Of the sightings of one surface from two places, those that agree within their noise."""
    compared: int
    """The number of surfels that were seen from two places."""

    @property
    def is_known(self) -> bool:
        return self.compared >= _FEWEST_COMPARED


def spread_over(frames: Sequence[Frame]) -> list[Frame]:
    """An evenly spaced subset of the frames."""
    picks = np.linspace(0, len(frames) - 1, min(len(frames), _VIEWS)).round().astype(int)
    return [frames[index] for index in picks]


class Sightings:
    """The flat surfaces that some frames saw."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        outlines = [outline_of(frame, _RETURNS).surfels for frame in frames]
        surfels = np.concatenate(outlines)
        is_flat = surfels[:, 5] > 0
        self._surfels = surfels.compress(is_flat, axis=0)
        self._views = np.repeat(np.arange(len(frames)), [*map(len, outlines)])[is_flat]
        self._places = np.array([frame.pose for frame in frames])[:, :2, 3] - frames[0].pose[:2, 3]

    def agreement(self, pose_scale: float = 1.0) -> Agreement:
        own, other, across = self._matches(pose_scale)
        return self._agreement(own, other, across)

    def steady_drift(self) -> tuple[float, float]:
        """Fit a correction of the poses that grows steadily along the way.

        It gives how many metres the correction spans, and the share that would then agree.
        """
        own, other, across = self._matches(1.0)
        travel = np.r_[0, np.cumsum(np.hypot(*np.diff(self._places, axis=0).T) + 1e-3)]
        growth = (2 * travel[:, None] / travel[-1] - 1) ** np.array([1, 2])
        normals = self._surfels[own, 2:4]

        def pushes(surfels: Ints) -> Floats:
            """Say how each term of the shift and the turn moves surfels along the normals."""
            x, y = self._surfels[surfels, :2].T
            moves = np.c_[normals, x * normals[:, 1] - y * normals[:, 0]]
            return np.reshape(moves[:, :, None] * growth[self._views[surfels], None], (-1, 6))

        effects, terms = pushes(other) - pushes(own), np.zeros(6)
        variances = self._surfels[own, 4] ** 2 + self._surfels[other, 4] ** 2
        for _ in range(_REFITS):
            weighted = effects.T / (variances + (across + effects @ terms) ** 2)
            terms = np.linalg.solve(weighted @ effects + _DRIFT_PRIOR, -weighted @ across)
        span = np.hypot(*np.ptp(growth @ terms.reshape(3, 2)[:2].T, axis=0))
        return float(span), self._agreement(own, other, across + effects @ terms).share

    def _matches(self, pose_scale: float) -> tuple[Ints, Ints, Floats]:
        surfels = self._surfels.copy()
        surfels[:, :2] += pose_scale * self._places[self._views]
        return _nearest(surfels, self._views, self._places)

    def _agreement(self, own: Ints, other: Ints, across: Floats) -> Agreement:
        misses = across**2 / (self._surfels[own, 4] ** 2 + self._surfels[other, 4] ** 2)
        seen, agreeing = np.bincount(own), np.bincount(own, np.exp(-((misses / 4) ** 2)))
        shares = agreeing[seen > 0] / seen[seen > 0]
        return Agreement(float(shares.mean()) if len(shares) else 0.0, len(shares))


def sightings_in(frames: Sequence[Frame]) -> Sightings:
    return Sightings(spread_over(frames))


def agreement_of(frames: Sequence[Frame]) -> Agreement:
    return sightings_in(frames).agreement()


@subroutine
def _cell_of(place: float) -> int:
    return math.floor(place * (1 / _CELL))


@compiled("f8[:,:] i8[:] f8[:,:]")
def _nearest(surfels: Floats, views: Ints, places: Floats) -> tuple[Ints, Ints, Floats]:
    """Pair each surfel with the best of its surface in each view from elsewhere.

    It gives both indices, and the distance along the first's normal.
    """
    most, count, cells = len(surfels) * len(places), 0, np.empty(len(surfels), np.uint32)
    for k in range(len(surfels)):
        cells[k] = _cell_of(surfels[k, 0]) % _SIDE * _SIDE + _cell_of(surfels[k, 1]) % _SIDE
    order, starts = counting_sort(cells, _SIDE * _SIDE)
    owns, others, offsets = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most)
    misses, slots = np.empty(len(places)), np.full(len(places), -1)
    near = np.empty(len(surfels) + 1, np.uint32)
    for own in order:
        x, y, u, v = surfels[own, 0], surfels[own, 1], surfels[own, 2], surfels[own, 3]
        wide, tall = (
            _SAME_SURFACE * abs(u) + _BESIDE * abs(v),
            _SAME_SURFACE * abs(v) + _BESIDE * abs(u),
        )
        begun, found = count, 0
        for column in range(_cell_of(x - wide), _cell_of(x + wide) + 1):
            for row in range(_cell_of(y - tall), _cell_of(y + tall) + 1):
                cell = np.uintp(column % _SIDE * _SIDE + row % _SIDE)
                for at in range(starts[cell], starts[cell + np.uintp(1)]):
                    other = near[np.uintp(found)] = order[np.uintp(at)]
                    dx, dy = surfels[other, 0] - x, surfels[other, 1] - y
                    found += (
                        (abs(dx * v - dy * u) <= _BESIDE)
                        & (abs(dx * u + dy * v) <= _SAME_SURFACE)
                        & (surfels[other, 2] * u + surfels[other, 3] * v > _PARALLEL)
                    )
        for k in range(found):
            other, view = near[k], views[near[k]]
            dx, dy = (
                places[view, 0] - places[views[own], 0],
                places[view, 1] - places[views[own], 1],
            )
            if dx * dx + dy * dy > _BASELINE**2:
                across = (surfels[other, 0] - x) * u + (surfels[other, 1] - y) * v
                miss = across**2 / (surfels[own, 4] ** 2 + surfels[other, 4] ** 2)
                if slots[view] < begun:
                    slots[view], misses[view], count = count, np.inf, count + 1
                if miss < misses[view]:
                    slot, misses[view] = slots[view], miss
                    owns[slot], others[slot], offsets[slot] = own, other, across
    return owns[:count], others[:count], offsets[:count]
