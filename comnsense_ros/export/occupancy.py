"""A level as an occupancy grid. Free means seen to be free, and only what was seen is occupied."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Polygon

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.geometry import Floats, Point, as_point
from comnsense_ros.core.geometry.raster import Grid
from comnsense_ros.core.model.free_floor import THINNEST, THRESHOLD, is_shut, is_surveyed
from comnsense_ros.core.model.plan import Fixture, Level
from comnsense_ros.export.bodies import bodies_of, measured_part, solid_walls, widened
from comnsense_ros.export.measures import corners_of

UNKNOWN, FREE, OCCUPIED = -1, 0, 100
MARGIN = 1.0
OBSTACLE_BLUR = 0.05
MOST_CELLS = 200e6
MOST_LIVE_CELLS = 4e6


@dataclass(frozen=True, eq=False)
class LevelOccupancy:
    cells: NDArray[np.int8]
    """As in nav_msgs/OccupancyGrid: row 0 has the lowest y."""
    origin: Point
    """The outer corner of the first cell."""
    resolution: float


def occupancy_of(
    level: Level, resolution: float = 0.05, coarsen: bool = False, walls_only: bool = False
) -> LevelOccupancy:
    """With `coarsen`, a large building gets larger cells, so that the grid suits a topic.

    With `walls_only`, measured spaces are free from wall to wall, as if they had been emptied.
    """
    seen = [] if walls_only else [level.seen_floor, *(one.outline for one in level.fixtures)]
    corners = np.concatenate([corners_of(level), shapely.get_coordinates(seen)])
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
    # Half a cell's diagonal: every cell that a wall touches is taken, so none leaks at any angle.
    for areas, value in _layers(level, resolution * math.sqrt(0.5), walls_only):
        cells[Grid(origin, resolution, (rows, columns)).fill(areas)] = value
    return LevelOccupancy(cells, as_point(origin), resolution)


def keep_out_mask(level: Level, resolution: float = 0.05) -> LevelOccupancy:
    """A grid of the map's shape, occupied where a keep-out zone touches it, and else free."""
    grid = occupancy_of(level, resolution)
    zones = [zone.outline for zone in level.zones if zone.kind == "keep_out"]
    touched = [zone.buffer(resolution * math.sqrt(0.5), quad_segs=2) for zone in zones]
    grid.cells[:] = FREE
    grid.cells[Grid(np.array(grid.origin), resolution, grid.cells.shape).fill(touched)] = OCCUPIED
    return grid


def _layers(level: Level, touch: float, walls_only: bool) -> Iterator[tuple[list[Polygon], int]]:
    """Each layer is painted over those before it."""
    as_seen = is_surveyed(level) and not walls_only
    if as_seen:
        # A thickness that is only assumed would let a localiser sink into the wall.
        faces = (replace(wall, thickness=wall.thickness or THINNEST) for wall in level.walls)
        level = replace(level, walls=tuple(faces))
    measured = measured_part(level)
    bodies = bodies_of(measured)
    if as_seen:
        drawn = np.array([door.edited or door.automatic for door in measured.doors], dtype=bool)
        yield [*level.seen_floor.geoms, *_areas(widened(bodies.doors[drawn], 0, THRESHOLD))], FREE
        # A wall that rays passed through may be glass.
        guessed = tuple(wall for wall in level.walls if wall.status == "inferred")
        yield [*solid_walls(bodies_of(replace(level, walls=guessed)), touch)], UNKNOWN
    else:
        known = {space.id for space in measured.spaces}
        through = np.array([len(known & {*door.connects}) == 2 for door in measured.doors], bool)
        yield _areas(bodies.doors) + _areas(widened(bodies.doors[through], 0, THRESHOLD)), FREE
        yield [space.outline for space in level.spaces if space.id not in known], UNKNOWN
        yield [space.outline for space in measured.spaces], FREE

    # Even among walls only, a closed door to nowhere known stays shut: it may be a window.
    shut = [
        is_shut(door) and not (walls_only and len(door.connects) > 1) for door in measured.doors
    ]
    leaves = widened(bodies.doors[np.array(shut, dtype=bool)], touch, touch)
    # No wheeled robot may plan across stairs.
    solids = [one for one in measured.fixtures if not (walls_only and one.kind == "obstacle")]
    yield [*solid_walls(bodies, touch), *_areas(leaves), *_coverings(solids, touch)], OCCUPIED


def _coverings(fixtures: Sequence[Fixture], touch: float) -> list[Polygon]:
    """Outlines grown to cover each cell that they touch. A wide obstacle grows less."""
    outlines = np.array([one.outline for one in fixtures], dtype=object)
    is_wide = np.array([one.kind == "obstacle" for one in fixtures], dtype=bool)
    # An area larger than a strip along its whole outline must have a core.
    unsure = is_wide & (shapely.area(outlines) <= touch * shapely.length(outlines))
    is_wide[unsure] = ~shapely.is_empty(shapely.buffer(outlines[unsure], -touch, quad_segs=2))
    margins = np.where(is_wide, touch - OBSTACLE_BLUR, touch)
    grows = margins > 0
    outlines[grows] = shapely.buffer(outlines[grows], margins[grows], quad_segs=2)
    return list(outlines)


def _areas(corners: Floats) -> list[Polygon]:
    return list(np.asarray(shapely.polygons(corners)))
