"""A level as an occupancy grid. Only what was measured is free or occupied."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.geometry import Floats, Point, as_point
from comnsense_ros.core.geometry.raster import rasterise
from comnsense_ros.core.model.plan import Level
from comnsense_ros.export.bodies import bodies_of, measured_part, rings_of, solid_walls, widened
from comnsense_ros.export.measures import corners_of

UNKNOWN, FREE, OCCUPIED = -1, 0, 100
MARGIN = 1.0
THRESHOLD = 0.25
"""A doorway's floor reaches this far to each side, to meet the measured spaces that it joins."""
MOST_CELLS = 200e6
MOST_LIVE_CELLS = 4e6


@dataclass(frozen=True, eq=False)
class LevelOccupancy:
    cells: NDArray[np.int8]
    """As in nav_msgs/OccupancyGrid: row 0 has the lowest y."""
    origin: Point
    """The outer corner of the first cell."""
    resolution: float


def occupancy_of(level: Level, resolution: float = 0.05, coarsen: bool = False) -> LevelOccupancy:
    """With `coarsen`, a large building gets larger cells, so that the grid suits a topic."""
    corners = corners_of(level)
    corners = corners if len(corners) else np.zeros((1, 2))
    low, high = corners.min(axis=0) - MARGIN, corners.max(axis=0) + MARGIN
    area = float(np.prod(high - low))
    if coarsen:
        resolution *= math.ceil(math.sqrt(area / MOST_LIVE_CELLS) / resolution)
    elif area / resolution**2 > MOST_CELLS:
        enough = math.ceil(100 * math.sqrt(area / MOST_CELLS)) / 100
        raise SettingsError(
            f"level {level.index} needs over {MOST_CELLS / 1e6:.0f} million cells of "
            f"{resolution:g} m; give --resolution {enough:g} or more"
        )
    origin = np.round(np.floor(low / resolution) * resolution, 6)
    columns, rows = np.ceil((high - origin) / resolution).astype(int)

    cells = np.full((rows, columns), UNKNOWN, dtype=np.int8)

    def paint(rings: Iterable[Floats], value: int) -> None:
        window, inside = rasterise(rings, origin, resolution, (rows, columns))
        cells[window][inside] = value

    def floor(status: str) -> list[Floats]:
        return [ring for s in level.spaces if s.status == status for ring in rings_of(s.outline)]

    measured = measured_part(level)
    bodies = bodies_of(measured)
    known = {space.id for space in measured.spaces}
    through = np.array([len(known & {*door.connects}) == 2 for door in measured.doors], dtype=bool)
    # A closed door to nowhere known may be a window, and no route needs it.
    blind = np.array([door.closed and len(door.connects) < 2 for door in measured.doors], bool)
    # Half a cell's diagonal: every cell that a wall touches is taken, so none leaks at any angle.
    touch = resolution * math.sqrt(0.5)
    paint([*bodies.doors, *widened(bodies.doors[through], 0, THRESHOLD)], FREE)
    paint(floor("inferred"), UNKNOWN)
    paint(floor("measured"), FREE)
    walls = [ring for wall in solid_walls(bodies, touch) for ring in rings_of(wall)]
    paint([*walls, *widened(bodies.doors[blind], touch, touch)], OCCUPIED)
    # No wheeled robot may plan across stairs.
    solids = (one.outline.buffer(touch) for one in measured.fixtures if one.kind != "obstacle")
    paint([ring for solid in solids for ring in rings_of(solid)], OCCUPIED)
    return LevelOccupancy(cells, as_point(origin), resolution)
