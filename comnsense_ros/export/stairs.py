"""The treads of stairs. A survey sees where stairs go, so their steps are of a usual size."""

from __future__ import annotations

import numpy as np
import shapely
from shapely import LineString, Polygon

from comnsense_ros.core.geometry import Floats, left_of
from comnsense_ros.core.geometry.polygons import largest
from comnsense_ros.core.geometry.segments import directions_of
from comnsense_ros.core.model.plan import Fixture
from comnsense_ros.export.measures import extent_of

RISER, GOING = 0.175, 0.28  # m
_MOST_STEPS = 200


def way_of(stairs: Fixture) -> LineString:
    """From the bottom to the top. Stairs that nobody walked rise along their length."""
    if len(set(stairs.way)) > 1:
        return LineString(stairs.way)
    extent = extent_of(stairs.outline)
    return LineString(extent.frame.apply([(-extent.length / 2, 0), (extent.length / 2, 0)]))


def treads_of(stairs: Fixture, rise: float) -> list[Polygon]:
    """From the lowest up. Each is the part of the outline nearest its stretch of the way."""
    way = way_of(stairs)
    count = int(np.clip(round(abs(rise) / RISER if rise else way.length / GOING), 2, _MOST_STEPS))
    centres = shapely.line_interpolate_point(way, (np.arange(count) + 0.5) / count, normalized=True)
    # About a near origin, since the diagram loses precision far from it.
    origin = np.array(way.coords[0])
    centres = shapely.transform(centres, lambda at: at - origin)
    outline = shapely.transform(stairs.outline, lambda at: at - origin)
    cells = shapely.get_parts(
        shapely.voronoi_polygons(shapely.multipoints(centres), extend_to=outline)
    )
    own = cells[shapely.STRtree(cells).nearest(centres)]
    return [shapely.transform(largest(cell & outline), lambda at: at + origin) for cell in own]


def arrow_of(stairs: Fixture, rise: float) -> list[Floats]:
    """A shaft and a head, which lead away from the stairs' own level."""
    way = shapely.get_coordinates(way_of(stairs))[:: -1 if rise < 0 else 1]
    back = directions_of(way[:-3:-1]) * 0.25
    return [way, way[-1] + np.array([back + left_of(back) / 2, (0, 0), back - left_of(back) / 2])]
