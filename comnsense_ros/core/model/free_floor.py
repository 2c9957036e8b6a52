"""Where a wheeled robot can be on a level."""

from __future__ import annotations

import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.model.plan import Door, Level

ROBOT_RADIUS = 0.2  # m, unless the user gives one
THRESHOLD = 0.25
"""A doorway's floor reaches this far to each side, to meet the spaces that it joins."""
SEAM = 0.04
"""Spaces that come within twice this, with no wall between them, are open to each other."""
SLIT = 0.1
"""Unseen floor up to twice this wide is a gap between rays, or the rim of an obstacle."""
THINNEST = 0.005  # m on each side of a face


def is_surveyed(level: Level) -> bool:
    """A plan that was drawn by hand, or by release 0.1.0, does not say which floor was seen."""
    return not level.seen_floor.is_empty


def free_floor(level: Level) -> BaseGeometry:
    """It is the seen floor, or else the measured spaces, less all that may stand in the way.

    A wall that is only inferred stands in the way too, since it may be glass.
    """
    passable = [door for door in level.doors if door.status == "measured" and not door.closed]
    if is_surveyed(level):
        seen = level.seen_floor.buffer(SLIT, quad_segs=2).buffer(-SLIT, quad_segs=2)
        floors = [seen, *(_doorway(door) for door in passable if door.edited)]
    else:
        spaces = {space.id: space.outline for space in level.spaces if space.status == "measured"}
        grown = shapely.union_all([one.buffer(SEAM, join_style="mitre") for one in spaces.values()])
        floors = [grown.buffer(-SEAM, join_style="mitre")]
        floors += [_doorway(door) for door in passable if len(spaces.keys() & door.connects) == 2]
    lines = [(wall, wall.thickness / 2) for wall in level.walls]
    shut = [(door, 0.0) for door in level.doors if door.closed]
    solids = [
        shapely.LineString(line.ends).buffer(max(half, THINNEST), cap_style="flat")
        for line, half in (*lines, *shut)
    ]
    solids += [fixture.outline for fixture in level.fixtures]
    return shapely.union_all(floors) - shapely.union_all(solids)


def _doorway(door: Door) -> BaseGeometry:
    return shapely.LineString(door.ends).buffer(THRESHOLD, cap_style="flat")
