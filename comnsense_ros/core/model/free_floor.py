"""Where a wheeled robot can be on a level."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry.segments import ends_of, lines_of
from comnsense_ros.core.model.plan import Door, Level

THRESHOLD = 0.25
"""A doorway's floor reaches this far to each side, to meet the spaces that it joins."""
DEEPEST = 1.0  # m from a door to its space
SEAM = 0.04
"""Spaces that come within twice this, with no wall between them, are open to each other."""
SLIT = 0.1
"""Unseen floor up to twice this wide is a gap between rays, or the rim of an obstacle."""
THINNEST = 0.005  # m on each side of a face
_DETAIL = 0.01  # m, well under the cells in which floor is seen


def is_surveyed(level: Level) -> bool:
    """A plan that was drawn by hand, or by release 0.1.0, does not say which floor was seen."""
    return not level.seen_floor.is_empty


def is_shut(door: Door) -> bool:
    """An automatic door opens for a robot, however it was found."""
    return door.closed and not door.automatic


def known_floors(level: Level) -> list[shapely.Polygon]:
    """They are the seen floor, or else the measured spaces, and the doorways that these lack."""
    passable = [door for door in level.doors if door.status == "measured" and not is_shut(door)]
    spaces = {space.id: space.outline for space in level.spaces if space.status == "measured"}
    if is_surveyed(level):
        drawn = (_doorway(door, spaces) for door in passable if door.edited or door.automatic)
        return [*shapely.get_parts(level.seen_floor), *drawn]
    grown = shapely.union_all([one.buffer(SEAM, join_style="mitre") for one in spaces.values()])
    inner = (door for door in passable if len(spaces.keys() & door.connects) == 2)
    joined = shapely.get_parts(grown.buffer(-SEAM, join_style="mitre"))
    return [*(one for one in joined if one.area), *(_doorway(door, spaces) for door in inner)]


def free_floor(level: Level) -> BaseGeometry:
    """It is the known floor, less all that may stand in the way.

    A wall that is only inferred stands in the way too, since it may be glass. So do
    keep-out zones and lifts.
    """
    if is_surveyed(level):
        grown = shapely.GeometryCollection(known_floors(level)).buffer(SLIT, quad_segs=2)
        parts = shapely.buffer(shapely.get_parts(grown), -SLIT, quad_segs=2)
        parts = shapely.get_parts(shapely.simplify(parts, _DETAIL, preserve_topology=False))
        floor: BaseGeometry = shapely.MultiPolygon(list(parts))
        # Seen floor stops a cell short of a wall, but a doorway's jambs were measured.
        ways = ends_of(one for one in level.doors if one.status == "measured" and not is_shut(one))
        floor |= grown & shapely.union_all(
            shapely.buffer(lines_of(ways), THRESHOLD, cap_style="flat")
        )
    else:
        floor = shapely.union_all(known_floors(level))
    shut = [door for door in level.doors if is_shut(door)]
    halves = np.array([wall.thickness / 2 for wall in level.walls] + [0.0] * len(shut))
    lines = lines_of(ends_of((*level.walls, *shut)))
    solids = list(shapely.buffer(lines, halves.clip(THINNEST), cap_style="flat"))
    solids += [fixture.outline for fixture in level.fixtures]
    solids += [zone.outline for zone in level.zones]
    return floor - shapely.union_all(solids)


def _doorway(door: Door, spaces: Mapping[str, shapely.Polygon]) -> shapely.Polygon:
    """It is as deep as the wall between its spaces."""
    middle = shapely.Point(door.middle)
    gaps = (spaces[name].distance(middle) for name in door.connects if name in spaces)
    depth = max(THRESHOLD, min(max(gaps, default=0.0), DEEPEST) + 2 * SEAM)
    return shapely.LineString(door.ends).buffer(depth, cap_style="flat")
