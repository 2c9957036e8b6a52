"""The heights that models are built with: measured where they were seen, and else assumed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely

from comnsense_ros.core.model.plan import Door, Fixture, Level, Plan, Window

ASSUMED_DOOR_HEIGHT = 2.05
ASSUMED_WINDOW = (0.9, 2.1)
"""The sill and the head."""
HIGHEST_BALUSTRADE = 1.3
_LEAST_PANE = 0.3
_LEAST_LINTEL = 0.02


class Span(NamedTuple):
    """Heights above the floor."""

    bottom: float
    top: float
    is_measured: bool

    @property
    def height(self) -> float:
        return self.top - self.bottom


def span_of(opening: Door | Window, wall_height: float) -> Span:
    if isinstance(opening, Door):
        bottom, top = 0.0, opening.head or ASSUMED_DOOR_HEIGHT
        is_measured = opening.head is not None
    else:
        bottom = ASSUMED_WINDOW[0] if opening.sill is None else opening.sill
        top = opening.head or max(ASSUMED_WINDOW[1], bottom + _LEAST_PANE)
        is_measured = None not in (opening.sill, opening.head)
    top = min(top, wall_height - _LEAST_LINTEL)
    return Span(min(bottom, top - _LEAST_LINTEL), top, is_measured and opening.status == "measured")


def low_walls(level: Level) -> dict[str, float]:
    """The heights of balustrades and half walls, by id.

    A wall that was seen only low down ends there if the ceiling over it was seen too.
    """
    low = [wall for wall in level.walls if 0 < wall.height <= HIGHEST_BALUSTRADE]
    roofed = shapely.STRtree([space.outline for space in level.spaces if space.ceiling_height])
    middles = shapely.points(np.reshape([wall.middle for wall in low], (-1, 2)))
    under = roofed.query(middles, "dwithin", [wall.thickness / 2 + 0.1 for wall in low])[0]
    return {low[k].id: low[k].height for k in under if low[k].status == "measured"}


def rise_of(stairs: Fixture, level: Level, plan: Plan) -> float:
    """How far stairs lead up, or below zero down; zero if the plan lacks their other level."""
    others = (other.elevation for other in plan.levels if other.index == stairs.leads_to)
    return next(others, level.elevation) - level.elevation
