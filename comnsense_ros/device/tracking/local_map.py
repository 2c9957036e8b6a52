"""The surfaces and the free floor that a tracker saw over its last few dozen metres."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats
from comnsense_ros.device.tracking.outlines import REACH, Outline

CELL = 0.1  # m
UNKNOWN, FREE = -0.5, -2.0
"""The log-likelihood of a return in such a cell, against one on a known surface."""

_MEMORY = 60.0  # m of travel; over more, drift would double the walls
_MOST_VIEWS = 300
_REBUILD_EVERY = 3.0  # m
_MARGIN = 5.0
_SIZE = round(2 * (REACH + _REBUILD_EVERY + _MARGIN) / CELL)
_MOST_SURFELS = 60_000
_BLUR = 0.12
_SETTLED_WEIGHT = 6 / 0.025**2
"""A surfel with this much evidence stops moving, or the map would follow the drift."""


class _View(NamedTuple):
    outline: Outline
    place: Floats
    travel: float


class LocalMap:
    """A square of cells around the sensor, drawn again from the recent views as it moves on."""

    def __init__(self) -> None:
        self.corner: Floats = np.zeros(2)
        self.field = np.empty((_SIZE, _SIZE), np.float32)
        """The log-likelihood of a return in each cell."""
        self.index = np.empty((_SIZE, _SIZE, 4), np.int32)
        """The row of the surfel in each cell that faces each way, or -1."""
        self.surfels: Floats = np.empty((_MOST_SURFELS, 5))
        """Places from the corner, normals and weights."""
        self._nearness = np.empty((_SIZE, _SIZE), np.float32)
        self._views: deque[_View] = deque(maxlen=_MOST_VIEWS)
        self._count = 0
        self._built_at = -math.inf

    def __len__(self) -> int:
        return len(self._views)

    def clear(self) -> None:
        self._views.clear()
        self._built_at = -math.inf

    def add(self, outline: Outline, place: Floats, travel: float) -> None:
        """Add an outline at a pose. `travel` is the distance travelled so far."""
        self._views.append(_View(outline, place, travel))
        if travel - self._built_at < _REBUILD_EVERY:
            self._draw(self._views[-1])
            return
        while self._views[0].travel < travel - _MEMORY:
            self._views.popleft()
        self.corner = np.floor(place / CELL - _SIZE / 2) * CELL
        self.field.fill(UNKNOWN)
        self._nearness.fill(0)
        self.index.fill(-1)
        self._count, self._built_at = 0, travel
        for view in self._views:
            self._draw(view)

    def _draw(self, view: _View) -> None:
        x, y = (view.place - self.corner).tolist()
        surfels = view.outline.surfels
        if view.outline.is_clear:
            _clear_rays(self.field, self._nearness, surfels, x, y)
        self._count = _add_surfels(
            self.field, self._nearness, self.index, self.surfels, self._count, surfels, x, y
        )


@compiled("&f4[:,:] &f4[:,:] f8[:,:] f8 f8")
def _clear_rays(
    field: NDArray[np.float32], nearness: NDArray[np.float32], seen: Floats, x: float, y: float
) -> None:
    for row in range(len(seen)):
        reach = math.hypot(seen[row, 0], seen[row, 1])
        step_x, step_y = seen[row, 0] / reach, seen[row, 1] / reach
        # A grazing ray runs beside its wall for a long way, where the wall may well go on.
        facing = max(abs(step_x * seen[row, 2] + step_y * seen[row, 3]), 0.05)
        for step in range(int((reach - 2 * CELL / facing) / CELL)):
            i, j = int(x / CELL + step * step_x), int(y / CELL + step * step_y)
            if 0 <= i < _SIZE and 0 <= j < _SIZE:
                field[i, j] = FREE * (1 - nearness[i, j])


@compiled("&f4[:,:] &f4[:,:] &i4[:,:,:] &f8[:,:] i8 f8[:,:] f8 f8")
def _add_surfels(
    field: NDArray[np.float32],
    nearness: NDArray[np.float32],
    index: NDArray[np.int32],
    known: Floats,
    count: int,
    seen: Floats,
    origin_x: float,
    origin_y: float,
) -> int:
    for row in range(len(seen)):
        normal_x, normal_y, weight = seen[row, 2], seen[row, 3], 1 / seen[row, 4] ** 2
        side = int(normal_x > normal_y) + 2 * int(normal_x > -normal_y)
        steps = int(seen[row, 5] / CELL + 0.4)
        for step in range(-steps, steps + 1):
            x = origin_x + seen[row, 0] - step * CELL * normal_y
            y = origin_y + seen[row, 1] + step * CELL * normal_x
            i, j = int(x / CELL), int(y / CELL)
            if not (2 <= i < _SIZE - 2 and 2 <= j < _SIZE - 2):
                continue
            at = index[i, j, side]
            if at < 0 and count < len(known):
                at, index[i, j, side], count = count, count, count + 1
                known[at] = 0.0
                _blur(field, nearness, x, y)
            if at >= 0 and known[at, 4] < _SETTLED_WEIGHT:
                known[at, 4] += weight
                for column, value in enumerate((x, y, normal_x, normal_y)):
                    known[at, column] += (value - known[at, column]) * weight / known[at, 4]
    return count


@subroutine
def _blur(field: NDArray[np.float32], nearness: NDArray[np.float32], x: float, y: float) -> None:
    for i in range(int(x / CELL) - 2, int(x / CELL) + 3):
        for j in range(int(y / CELL) - 2, int(y / CELL) + 3):
            square = ((i + 0.5) * CELL - x) ** 2 + ((j + 0.5) * CELL - y) ** 2
            near = min(1.15 * math.exp(-square / (2 * _BLUR**2)), 1.0)
            if near > nearness[i, j]:
                field[i, j] *= (1 - near) / (1 - nearness[i, j])
                nearness[i, j] = near
