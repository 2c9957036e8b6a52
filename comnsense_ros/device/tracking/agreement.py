"""How well frames that were taken from different places agree on where the surfaces are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.model.frames import Frame
from comnsense_ros.device.tracking.outlines import outline_of

SHARP, SOUND, SMEARED = 0.93, 0.7, 0.55
"""Good poses give a share above the first, and real ones amid clutter above the second."""

_VIEWS, _RETURNS = 32, 2500
_BASELINE = 0.5  # m between two sensors, below which they share their faults
_SAME_SURFACE, _BESIDE, _PARALLEL = 0.5, 0.12, math.cos(math.radians(25))
_FEWEST_COMPARED = 150


class Agreement(NamedTuple):
    share: float
    """Of the sightings of one surface from two places, those that agree within their noise."""
    compared: int
    """This many surfels were seen from two places."""

    @property
    def is_known(self) -> bool:
        return self.compared >= _FEWEST_COMPARED


def spread_over(frames: Sequence[Frame]) -> list[Frame]:
    """A few frames that stand for all."""
    picks = np.linspace(0, len(frames) - 1, min(len(frames), _VIEWS)).round().astype(int)
    return [frames[index] for index in picks]


class Sightings:
    """The flat surfaces that some frames saw."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        outlines = [outline_of(frame, _RETURNS).surfels for frame in frames]
        flat = [surfels[surfels[:, 5] > 0] for surfels in outlines]
        self._surfels = np.concatenate(flat)
        self._views = np.repeat(np.arange(len(frames)), [len(each) for each in flat])
        self._places = np.array([frame.pose[:2, 3] - frames[0].pose[:2, 3] for frame in frames])

    def agreement(self, pose_scale: float = 1.0) -> Agreement:
        surfels = self._surfels.copy()
        surfels[:, :2] += pose_scale * self._places[self._views]
        order = np.argsort(surfels[:, 0])
        shares = _agreeing(surfels[order], self._views[order], self._places)
        return Agreement(float(shares.mean()) if len(shares) else 0.0, len(shares))


def agreement_of(frames: Sequence[Frame]) -> Agreement:
    return Sightings(spread_over(frames)).agreement()


@compiled
def _agreeing(surfels: Floats, views: Ints, places: Floats) -> Floats:
    """For each surfel that others saw too, the share of them that agree. They are sorted by x."""
    shares, count, first = np.empty(len(surfels)), 0, 0
    misses = np.empty(len(places))
    for own in range(len(surfels)):
        x, y, normal_x, normal_y, noise = surfels[own, :5]
        while surfels[first, 0] < x - _SAME_SURFACE:
            first += 1
        misses[:] = np.inf
        for other in range(first, len(surfels)):
            dx, dy = surfels[other, 0] - x, surfels[other, 1] - y
            if dx > _SAME_SURFACE:
                break
            across, along = dx * normal_x + dy * normal_y, dx * normal_y - dy * normal_x
            if abs(along) > _BESIDE or abs(across) > _SAME_SURFACE:
                continue
            if surfels[other, 2] * normal_x + surfels[other, 3] * normal_y > _PARALLEL:
                miss = across**2 / (noise**2 + surfels[other, 4] ** 2)
                misses[views[other]] = min(misses[views[other]], miss)
        seen = agreeing = 0.0
        for view in range(len(places)):
            dx = places[view, 0] - places[views[own], 0]
            dy = places[view, 1] - places[views[own], 1]
            if misses[view] < np.inf and dx * dx + dy * dy > _BASELINE**2:
                seen, agreeing = seen + 1, agreeing + math.exp(-((misses[view] / 4) ** 2))
        if seen:
            shares[count], count = agreeing / seen, count + 1
    return shares[:count]
