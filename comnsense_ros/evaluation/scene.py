"""A furnished building."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import shapely

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.model.plan import Level, Plan, Space
from comnsense_ros.evaluation.building.mesh import Mesh, RayCaster
from comnsense_ros.evaluation.building.stairs import Stairs, attach_stairs
from comnsense_ros.evaluation.building.storey import FurnishedStorey

MAX_FLOOR = 50_000
MAX_SPAN = 400_000
"""They bound the square metres of a storey, and of the rectangle around it."""


class Scene:
    """Only the plan's spaces and doors count. Several storeys get a stairwell.

    `closed` names doors, or spaces whose doors are all closed. A `clutter` of 1 is an ordinary
    office, and 0 leaves only the door leaves. An `untidy` building has alcoves, open fronts,
    mirrors and more awkward furniture; `plan` then holds its spaces as altered.
    """

    def __init__(
        self,
        plan: Plan,
        *,
        closed: Collection[str] = (),
        clutter: float = 1.0,
        untidy: bool = False,
        ceiling: float = 2.7,
        seed: int = 0,
    ) -> None:
        if not plan.levels or not all(level.spaces for level in plan.levels):
            raise SettingsError("the plan has a storey with no rooms or hallways to walk through")
        for level in plan.levels:
            _check_size(level)
        if any(b.elevation - a.elevation <= ceiling for a, b in pairwise(plan.levels)):
            raise SettingsError(f"the storeys lie too close for a ceiling of {ceiling} m; lower it")
        self.stairs: Stairs | None = None
        if len(plan.levels) > 1:
            plan, self.stairs = attach_stairs(plan)
        self.ceiling = ceiling
        rng = np.random.default_rng(seed)
        self.storeys = [
            FurnishedStorey(level, self.stairs, closed, clutter, untidy, rng)
            for level in plan.levels
        ]
        self.plan = replace(plan, levels=tuple(storey.level for storey in self.storeys))
        self._spaces = {
            space.id: (index, space)
            for index, level in enumerate(self.plan.levels)
            for space in level.spaces
        }

    def locate(self, space_id: str) -> tuple[int, Space]:
        """It returns a space with its storey."""
        if space_id not in self._spaces:
            known = ", ".join(list(self._spaces)[:4])
            raise SettingsError(f"the plan has no space {space_id}; its ids begin with {known}")
        return self._spaces[space_id]

    @cached_property
    def caster(self) -> RayCaster:
        mesh = Mesh()
        floors = [level.elevation for level in self.plan.levels]
        tops = [*floors[1:], floors[-1] + self.ceiling]
        for storey, top in zip(self.storeys, tops, strict=True):
            storey.build(mesh, self.ceiling, top)
        if self.stairs:
            mesh.flat(self.stairs.well, floors[0])
            mesh.flat(self.stairs.well, tops[-1])
            for low, high in pairwise(floors):
                self.stairs.build(mesh, low, high)
        return RayCaster(mesh)


def _check_size(level: Level) -> None:
    outlines = shapely.GeometryCollection([space.outline for space in level.spaces])
    if outlines.area > MAX_FLOOR or outlines.envelope.area > MAX_SPAN:
        raise SettingsError(
            f"a storey has {outlines.area:,.0f} square metres of floor over a span of "
            f"{outlines.envelope.area:,.0f}, and the limits are {MAX_FLOOR:,} and {MAX_SPAN:,}; "
            "check that the plan is in metres, or simulate a part"
        )
