"""Where a wheeled robot can be on a level."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Bools, Floats
from comnsense_ros.core.geometry.polygons import polygons_in
from comnsense_ros.core.geometry.segments import edges_along, ends_of, lines_of
from comnsense_ros.core.geometry.tiles import clipped, tiles_of
from comnsense_ros.core.model.plan import Door, Level

THRESHOLD = 0.25
"""A doorway's floor reaches this far to each side, to meet the spaces that it joins."""
DEEPEST = 1.0  # m from a door to its space
SEAM = 0.04
"""Spaces that come within twice this, with no wall between them, are open to each other."""
SLIT = 0.1
"""Unseen floor up to twice this wide is a gap between rays, or the rim of an obstacle."""
THINNEST = 0.005  # m on each side of a face
_SCRAP = 0.03  # m² of floor, on which no robot stands
_DETAIL = 0.01  # m, well under the cells in which floor is seen


def is_surveyed(level: Level) -> bool:
    """Whether it has seen floor. Plans drawn by hand or by release 0.1.0 have none."""
    return not level.seen_floor.is_empty


def is_shut(door: Door) -> bool:
    """An automatic door opens for a robot, however it was found."""
    return door.closed and not door.automatic


def known_floors(level: Level) -> list[shapely.Polygon]:
    """The seen floor, or else the measured spaces, and the doorways that these lack."""
    passable = [door for door in level.doors if door.status == "measured" and not is_shut(door)]
    spaces = {space.id: space.outline for space in level.spaces if space.status == "measured"}
    if is_surveyed(level):
        drawn = (_doorway(door, spaces) for door in passable if door.edited or door.automatic)
        return [*shapely.get_parts(level.seen_floor), *drawn]
    grown = shapely.union_all([one.buffer(SEAM, join_style="mitre") for one in spaces.values()])
    inner = (door for door in passable if len(spaces.keys() & door.connects) == 2)
    joined = shapely.get_parts(grown.buffer(-SEAM, join_style="mitre"))
    return [*(one for one in joined if one.area), *(_doorway(door, spaces) for door in inner)]


class FreeFloor:
    """The known floor, less all that may stand in the way.

    A wall that is only inferred stands in the way too, since it may be glass. So do keep-out zones
    and lifts.
    """

    def __init__(self, level: Level) -> None:
        shut = [door for door in level.doors if is_shut(door)]
        halves = np.array([wall.thickness / 2 for wall in level.walls] + [0.0] * len(shut))
        lines = lines_of(ends_of((*level.walls, *shut)))
        bodies = shapely.buffer(lines, halves.clip(THINNEST), cap_style="flat")
        solids = shapely.STRtree([*bodies, *(one.outline for one in level.fixtures + level.zones)])
        ways = ends_of(one for one in level.doors if one.status == "measured" and not is_shut(one))
        doorways = shapely.STRtree(shapely.buffer(lines_of(ways), THRESHOLD, cap_style="flat"))
        tiles, rims = [], []
        for box, known in tiles_of(shapely.GeometryCollection(known_floors(level)), 4 * SLIT):
            floor = _closed(known, doorways) if is_surveyed(level) else known.buffer(0)
            floor = shapely.MultiPolygon(polygons_in(floor, _SCRAP))
            tiles.append(clipped(floor, box))
            rims.append(clipped(floor.boundary, box))
        self._tiles = np.array(tiles, object)
        self._solids = solids.geometries[np.unique(solids.query(self._tiles, "intersects")[1])]
        rims += list(shapely.boundary(self._solids))
        self.edges = edges_along(shapely.get_parts(rims))[0]
        """(n, 2, 2): the outlines of the known floor, and of the solids on it."""

    def holds(self, points: Floats) -> Bools:
        tree, inside = (
            shapely.STRtree(np.asarray(shapely.points(points))),
            np.zeros(len(points), bool),
        )
        inside[tree.query(self._tiles, "intersects")[1]] = True
        inside[tree.query(self._solids, "intersects")[1]] = False
        return inside


def _closed(seen: BaseGeometry, doorways: shapely.STRtree) -> BaseGeometry:
    """The seen floor with its slits closed, and grown in doorways, whose jambs were measured."""
    grown = seen.buffer(SLIT, quad_segs=2)
    floor = grown.buffer(-SLIT, quad_segs=2).simplify(_DETAIL, preserve_topology=False)
    return floor | grown & shapely.union_all(doorways.geometries[doorways.query(grown)])


def _doorway(door: Door, spaces: Mapping[str, shapely.Polygon]) -> shapely.Polygon:
    """A door's floor, as deep as the wall between its spaces."""
    middle = shapely.Point(door.middle)
    gaps = (spaces[name].distance(middle) for name in door.connects if name in spaces)
    depth = max(THRESHOLD, min(max(gaps, default=0.0), DEEPEST) + 2 * SEAM)
    return shapely.LineString(door.ends).buffer(depth, cap_style="flat")
