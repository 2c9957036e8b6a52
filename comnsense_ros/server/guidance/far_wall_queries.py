"""Queries for walls that a 3D sensor saw from afar, with none of the floor before them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from comnsense_ros.core.model.plan import Level
from comnsense_ros.server.completion.rows import box
from comnsense_ros.server.guidance.queries import DOORLESS_GAIN, Floor, Need

SHORTEST = 1.2  # m of wall
LOWEST = 1.8  # m; what was not seen so high may be a fence or a car
DEPTHS = (2.0, 20.0)  # m from the wall to the plan: a room fits between, and a sensor sees so far


def far_wall_needs(
    level: Level, guesses: Sequence[shapely.Polygon], floor: Floor
) -> Iterator[Need]:
    """It asks for the place between each such wall and the measured space that the wall faces."""
    walls = [one for one in level.walls if one.length >= SHORTEST and one.height >= LOWEST]
    planned = shapely.STRtree([*floor.tree.geometries, *guesses])
    asked: list[shapely.Polygon] = []
    for wall in sorted(walls, key=lambda wall: -wall.length):
        middle = shapely.Point(wall.middle)
        if (
            len(planned.query(middle, "dwithin", DEPTHS[0]))
            or shapely.dwithin(asked, middle, 1).any()
        ):
            continue
        sight = shapely.LineString(wall.middle + np.outer([0, DEPTHS[1]], wall.normal))
        met = floor.tree.geometries[floor.tree.query(sight, "intersects")]
        if len(met):
            depth = float(shapely.distance(middle, shapely.intersection(met, sight)).min())
            asked.append(box(wall, 0.0, wall.length, 0.0, depth))
            yield Need(
                DOORLESS_GAIN / 2,
                asked[-1],
                "A wall was seen from afar, but not the floor before it: "
                "find the way in and scan it, unless it stands outdoors.",
                floor.stand_near(wall.middle + depth * wall.normal),
                "find_door",
                wall.middle,
            )
