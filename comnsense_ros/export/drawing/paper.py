"""Choosing a sheet and a scale for a plan."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.export.drawing.title_block import BLOCK_HEIGHT, BLOCK_WIDTH
from comnsense_ros.export.formats.options import PAPERS
from comnsense_ros.export.measures import corners_of, steady_turn, upright_turn

SCALES = (
    *(10, 20, 25, 30, 40, 50, 60, 75, 100, 125, 150, 200, 250, 300, 400, 500, 750),
    *(1000, 1250, 1500, 2000, 2500, 5000, 10_000, 20_000, 50_000),
)
LEGIBLE = 125
"""At a smaller scale, an office has no room for its label."""
MARGIN = 32.0
"""Millimetres around the building, for its dimensions."""


@dataclass(frozen=True, eq=False)
class PaperView:
    """Where the plan lies on the paper. All storeys share it, so that their sheets overlay."""

    turn: Pose2
    scale: int
    shift: Floats
    size: tuple[float, float]

    @property
    def mm_per_metre(self) -> float:
        return 1000 / self.scale

    def __call__(self, points: ArrayLike) -> NDArray[np.float64]:
        return self.turn.apply(points) * self.mm_per_metre + self.shift


def paper_view(
    plan: Plan, scale: int | None = None, paper: str | None = None, also: ArrayLike = ()
) -> PaperView:
    """By default, the smallest sheet on which the plan is legible, and the scale that fills it."""
    middle, span = _bounds(plan, turn := upright_turn(plan), also)
    needed = {
        name: 1000 * float((span / (np.array(size) - 2 * MARGIN - (0, BLOCK_HEIGHT))).max())
        for name, size in PAPERS.items()
    }
    limits = dict.fromkeys(PAPERS, LEGIBLE) | {"A4": 50}  # it is for a room or two
    fitting = (name for name in PAPERS if needed[name] <= (scale or limits[name]))
    paper = paper or next(fitting, "A0")
    largest = next((one for one in SCALES if one >= needed[paper]), int(needed[paper]) + 1)
    if scale and scale < needed[paper]:
        raise SettingsError(
            f"at 1:{scale} the plan does not fit on {paper}; give --scale {largest} or more"
        )
    return _centred(turn, middle, scale or largest, PAPERS[paper])


def screen_view(plan: Plan, also: ArrayLike = ()) -> PaperView:
    """A sheet that is cut to the plan, and `also` holds these points."""
    middle, span = _bounds(plan, turn := steady_turn(plan), also)
    # In whole metres, so that a small change on one storey leaves the others where they are.
    low, high = np.floor(middle - span / 2 + 0.25), np.ceil(middle + span / 2 - 0.25)
    middle, span = (low + high) / 2, high - low
    widest = PAPERS["A3"][0] - 2 * MARGIN
    scale = next((one for one in (50, 75) if 1000 * span.max() / one <= widest), 100)
    width, height = span * 1000 / scale + 2 * MARGIN + (0, BLOCK_HEIGHT)
    return _centred(turn, middle, scale, (max(width, BLOCK_WIDTH), height))


def _bounds(plan: Plan, turn: Pose2, also: ArrayLike) -> tuple[Floats, Floats]:
    corners = np.concatenate([*map(corners_of, plan.levels), np.reshape(also, (-1, 2))])
    corners = turn.apply(corners if len(corners) else np.zeros((1, 2)))
    return (corners.min(axis=0) + corners.max(axis=0)) / 2, np.ptp(corners, axis=0)


def _centred(turn: Pose2, middle: Floats, scale: int, size: tuple[float, float]) -> PaperView:
    centre = np.add(size, (0, BLOCK_HEIGHT - 6)) / 2
    return PaperView(turn, scale, centre - middle * 1000 / scale, size)
