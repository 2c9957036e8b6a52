"""The way that a walker takes through a list of stops."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.evaluation.scene import Scene

VIEWPOINT_SPACING = {"room": 2.4, "hallway": 3.0}
LEAD_IN = 2.0
"""A route starts this far along the hallway from its first door."""


class Spot(NamedTuple):
    x: float
    y: float
    level: int = 0


Stop = str | Spot
"""A stop is a space to look around in, by its id, or a place to go to."""


def route(scene: Scene, stops: Sequence[Stop]) -> Floats:
    """Its (n, 3) points on the floor lead from a hallway through the stops to a hallway."""
    if not stops:
        raise SettingsError("a walk needs at least one room to visit")
    walker = _Walker(scene, stops[0])
    for stop in stops:
        walker.visit(stop)
    walker.leave()
    return np.concatenate(walker.legs)


class _Walker:
    def __init__(self, scene: Scene, first: Stop) -> None:
        self._scene = scene
        self._storey = self._storey_of(first)
        self._navigator = scene.storeys[self._storey].navigator
        self._cell = self._goals(first)[0]
        self.legs: list[Floats] = []
        if isinstance(first, str):
            self.leave()
            self.legs.clear()

    def visit(self, stop: Stop) -> None:
        self._climb_to(self._storey_of(stop))
        self._go(self._goals(stop))
        if isinstance(stop, str):
            spacing = VIEWPOINT_SPACING[self._scene.locate(stop)[1].kind]
            waiting = self._navigator.viewpoints(stop, spacing, self._navigator.points[self._cell])
            while waiting:
                self._go(waiting)
                waiting.remove(self._cell)

    def leave(self) -> None:
        level = self._scene.plan.levels[self._storey]
        cells = [int(cell) for each in level.hallways for cell in self._navigator.cells_in(each.id)]
        if cells:
            self._go(cells)
            here = self._navigator.points[self._cell]
            distances = np.hypot(*(self._navigator.points[cells] - here).T)
            self._go(
                [cell for cell, far in zip(cells, distances > LEAD_IN, strict=True) if far] or cells
            )

    def _storey_of(self, stop: Stop) -> int:
        if isinstance(stop, str):
            return self._scene.locate(stop)[0]
        return [level.index for level in self._scene.plan.levels].index(stop.level)

    def _goals(self, stop: Stop) -> list[int]:
        if isinstance(stop, Spot):
            return [self._navigator.nearest(np.array(stop[:2]))]
        if not len(cells := self._navigator.cells_in(stop)):
            raise SettingsError(f"no open door leads from the hallway to {stop}; leave it out")
        return [int(cell) for cell in cells]

    def _go(self, goals: Sequence[int]) -> None:
        way = self._navigator.way(self._cell, goals)
        floor = np.full(len(way), self._scene.plan.levels[self._storey].elevation)
        self.legs.append(np.column_stack([self._navigator.points[way], floor]))
        self._cell = way[-1]

    def _climb_to(self, storey: int) -> None:
        stairs = self._scene.stairs
        if storey == self._storey or stairs is None:
            return
        self._go([self._navigator.nearest(stairs.landing)])
        low, high = sorted((self._storey, storey))
        floors = [level.elevation for level in self._scene.plan.levels[low : high + 1]]
        flights = np.concatenate([stairs.climb(*pair) for pair in pairwise(floors)])
        self.legs.append(flights if storey > self._storey else flights[::-1])
        self._storey = storey
        self._navigator = self._scene.storeys[storey].navigator
        self._cell = self._navigator.nearest(stairs.landing)
