"""The page's coordinates: metres, turned upright, with y pointing down."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.export.bodies import rings_of
from comnsense_ros.export.drawing.svg import path_data
from comnsense_ros.export.measures import corners_of, steady_turn

Json = dict[str, Any]
DECIMALS = 3
"""The page measures between these points, and states the result to a centimetre."""


@dataclass(frozen=True)
class PageFrame:
    pose: Pose2
    """From the plan's frame to the page's, before y is flipped."""

    @classmethod
    def of(cls, plan: Plan) -> PageFrame:
        corners = np.concatenate([*map(corners_of, plan.levels[:1]), np.zeros((1, 2))])
        # Browsers draw in single precision, so the page's origin is near the building.
        return cls(steady_turn(plan) @ Pose2(*np.round(corners[0], -2).tolist()).inverse())

    def points(self, points: ArrayLike) -> list[float]:
        """One point or several, as a flat list of coordinates."""
        placed: list[float] = np.round(self.pose.apply(points) * (1, -1), DECIMALS).ravel().tolist()
        return placed

    def path(self, lines: Iterable[Floats], closed: bool = False, decimals: int = DECIMALS) -> str:
        return path_data(lines, closed, decimals, self.pose)

    def shape(self, geometry: BaseGeometry | None, decimals: int = DECIMALS) -> str:
        """Any geometry as SVG path data. A point becomes a line of no length."""
        paths = []
        for part in shapely.get_parts(shapely.get_parts(np.array([geometry]))):
            if isinstance(part, Polygon):
                paths.append(self.path(rings_of(part), True, decimals))
            else:
                line = shapely.get_coordinates(part)
                paths.append(self.path([line.repeat(2, axis=0) if len(line) == 1 else line]))
        return "".join(paths)

    def bounds(self, corners: Floats) -> list[float]:
        """Left, top, right and bottom, with a metre to spare."""
        placed = self.pose.apply(corners) * (1, -1) if len(corners) else np.zeros((1, 2))
        return [*(placed.min(axis=0) - 1).tolist(), *(placed.max(axis=0) + 1).tolist()]
