"""Where a registered cloud has any points. Elsewhere nothing is known, not even that it is free."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Floats

_CELL = 0.2
_BRIDGED = 4
"""Cells. Holes up to twice as wide, such as a tripod's blind spot, count as covered."""
_BEARINGS = 720


class Coverage:
    def __init__(self, points: Floats, middle: Floats, radius: float) -> None:
        """Of the square that reaches `radius` from `middle`."""
        self._corner = middle[:2] - radius
        side = math.ceil(2 * radius / _CELL)
        cells = ((points[:, :2] - self._corner) / _CELL).astype(np.intp).clip(0, side - 1)
        covered = np.zeros((side, side), bool)
        covered[cells[:, 0], cells[:, 1]] = True
        closed = ndimage.minimum_filter(
            ndimage.maximum_filter(covered, 2 * _BRIDGED + 1), 2 * _BRIDGED - 1
        )
        self._covered = closed

    def limits(self, eye: Floats, directions: Floats, reach: float) -> Floats:
        """How far each ray runs before it leaves the covered floor."""
        angles = (np.arange(_BEARINGS) + 0.5) * math.tau / _BEARINGS
        steps = np.arange(0, reach, _CELL / 2)
        places = eye[:2] + steps[:, None, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        cells = ((places - self._corner) / _CELL).astype(np.intp).clip(0, len(self._covered) - 1)
        inside = self._covered[cells[..., 0], cells[..., 1]]
        runs = np.where(inside.all(axis=0), reach, steps[inside.argmin(axis=0)])
        bearings = np.arctan2(directions[:, 1], directions[:, 0]) % math.tau * _BEARINGS / math.tau
        limits: Floats = runs[bearings.astype(np.intp) % _BEARINGS] / np.hypot(*directions.T[:2])
        return limits
