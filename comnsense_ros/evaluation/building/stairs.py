"""A stairwell with two flights a storey, built onto the outside of a plan."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import shapely
from shapely import Polygon

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.core.model.plan import Door, Level, Plan, Space
from comnsense_ros.evaluation.building.mesh import Mesh
from comnsense_ros.evaluation.building.shapes import edges_of

WALL = 0.2
HALF_WIDTH = 1.25
FIRST_STEP = 1.6
LAST_STEP = 4.0
LENGTH = 5.3
STEPS = 9
TREAD = 0.15
FAR = 1000.0


@dataclass(frozen=True)
class Stairs:
    pose: Pose2
    """It lies at the door, with x pointing into the stairwell."""
    name: str

    def space_id(self, level: Level) -> str:
        return f"{self.name}_{level.index + 1}"

    def area(self, near: float, far: float, right: float, left: float) -> Polygon:
        return Polygon(self.pose.apply([(near, right), (far, right), (far, left), (near, left)]))

    @property
    def outline(self) -> Polygon:
        return self.area(WALL, LENGTH, -HALF_WIDTH, HALF_WIDTH)

    @property
    def well(self) -> Polygon:
        """The floor is missing here."""
        return self.area(FIRST_STEP, LENGTH, -HALF_WIDTH, HALF_WIDTH)

    @property
    def landing(self) -> Floats:
        return self.pose.apply((0.9, 0.0))

    def slab(self) -> list[Polygon]:
        """These rectangles cover all but the well."""
        return [
            self.area(-FAR, FIRST_STEP, -FAR, FAR),
            self.area(LENGTH, FAR, -FAR, FAR),
            self.area(FIRST_STEP, LENGTH, HALF_WIDTH, FAR),
            self.area(FIRST_STEP, LENGTH, -FAR, -HALF_WIDTH),
        ]

    def climb(self, low: float, high: float) -> Floats:
        """It returns the (n, 3) way from the landing at one elevation to that at the next."""
        lane = HALF_WIDTH / 2
        turn = LAST_STEP + 0.6
        corners = [(0.9, 0), (FIRST_STEP, -lane), (LAST_STEP, -lane), (turn, -lane)]
        corners += [(x, -y) for x, y in reversed(corners)]
        heights = low + (high - low) * np.array([0, 0, 0.5, 0.5, 0.5, 0.5, 1, 1])
        return np.column_stack([self.pose.apply(corners), heights])

    def build(self, mesh: Mesh, low: float, high: float) -> None:
        rise = (high - low) / (2 * STEPS)
        for step, (near, far) in enumerate(pairwise(np.linspace(FIRST_STEP, LAST_STEP, STEPS + 1))):
            up, down = low + rise * (step + 1), high - rise * step
            mesh.box(self.area(near, far, -HALF_WIDTH, -0.05), up - rise - TREAD, up)
            mesh.box(self.area(near, far, 0.05, HALF_WIDTH), down - rise - TREAD, down)
        middle = (low + high) / 2
        mesh.box(self.area(LAST_STEP, LENGTH, -HALF_WIDTH, HALF_WIDTH), middle - TREAD, middle)


def attach_stairs(plan: Plan) -> tuple[Plan, Stairs]:
    """Add a stairwell and its doors at an outside wall that all storeys have in one place."""
    spaces = sorted(plan.levels[0].spaces, key=lambda space: space.kind != "hallway")
    built = shapely.union_all([space.outline for level in plan.levels for space in level.spaces])
    name = "stairwell"
    while any(space.id.startswith(name) for level in plan.levels for space in level.spaces):
        name = f"new_{name}"
    for space in spaces:
        for edge in sorted(edges_of(space.outline), key=lambda edge: round(edge.length, 2)):
            stairs = Stairs(Pose2(*as_point(edge.middle), math.atan2(*-edge.normal[::-1])), name)
            front = stairs.area(-0.8, -0.05, -0.55, 0.55)
            entries = [
                next((each for each in level.spaces if each.outline.contains(front)), None)
                for level in plan.levels
            ]
            if all(entries) and built.distance(stairs.outline) > WALL / 2:
                levels = (
                    _with_stairwell(level, stairs, entry)
                    for level, entry in zip(plan.levels, entries, strict=True)
                    if entry
                )
                return replace(plan, levels=tuple(levels)), stairs
    raise SettingsError("the storeys share no outside wall for stairs; simulate one at a time")


def _with_stairwell(level: Level, stairs: Stairs, entry: Space) -> Level:
    well = Space(stairs.space_id(level), "room", stairs.outline)
    start, end = stairs.pose.apply([(WALL / 2, -0.5), (WALL / 2, 0.5)])
    door = Door(as_point(start), as_point(end), f"{well.id}_door", (entry.id, well.id))
    return replace(level, spaces=(*level.spaces, well), doors=(*level.doors, door))
