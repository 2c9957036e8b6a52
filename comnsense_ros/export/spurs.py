"""The straight lanes that join automatic doors, stations and lifts to a roadmap."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, product

import numpy as np
import shapely
from shapely import LineString, Point
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats, left_of
from comnsense_ros.core.geometry.segments import ends_of, lines_of
from comnsense_ros.core.model.free_floor import FreeFloor
from comnsense_ros.core.model.plan import Door, Level, Station, Zone
from comnsense_ros.export.bodies import doorways_of
from comnsense_ros.export.door_symbols import hangings_of
from comnsense_ros.export.measures import extent_of

SPARE = 0.05  # m more than its radius between a waiting robot and a leaf
REACH = 3.0
"""A spur goes at most this far past the nearest middle line."""
AT_A_LIFT = 0.5
"""A door this near a cabin is the lift's own."""
_STEPS = np.arange(0.0, 2.5, 0.1)


def automatic_doors(level: Level) -> list[Door]:
    """The automatic doors, except those of lifts, which the lift opens."""
    cabins = [zone.outline for zone in level.zones if zone.kind == "lift"]
    doors = (door for door in level.doors if door.automatic)
    return [one for one in doors if not shapely.dwithin(cabins, Point(one.middle), AT_A_LIFT).any()]


class Spurs:
    """A level's spurs. Their nodes are numbered on from the roadmap's own."""

    def __init__(
        self,
        level: Level,
        floor: FreeFloor,
        edge: shapely.STRtree,
        nodes: shapely.STRtree,
        radius: float,
    ) -> None:
        self._level, self._floor, self._edge, self._radius = level, floor, edge, radius
        self._nodes, doors = nodes, automatic_doors(level)
        self._leaves = shapely.STRtree(lines_of(ends_of(doors)))
        self.points: list[Floats] = []
        self.links: list[tuple[int, int]] = []
        self.places: dict[str, int] = {}
        """The node of each station and lift that a robot can get to."""
        if doors:
            doorways = doorways_of(level)
            hung = zip(level.doors, doorways, hangings_of(level, doorways), strict=True)
            for door, doorway, hanging in hung:
                if door in doors:
                    swept = [
                        shapely.MultiPoint(one).convex_hull for one in (doorway, *hanging.lines)
                    ]
                    self._gate(door, shapely.union_all(swept))
        for station in level.stations:
            self._station(station)
        for zone in level.zones:
            if zone.kind == "lift":
                self._lift(zone)

    def _gate(self, door: Door, swept: BaseGeometry) -> None:
        """Add the lane through a door. Open-RMF holds a robot at either end while it opens."""
        sides = [islice(self._waits(door, way, swept), 40) for way in (door.normal, -door.normal)]
        for (first, before), (second, after) in product(*sides):
            lane = LineString([first, second])
            if lane.crosses(LineString(door.ends)) and self._is_clear(lane, self._radius):
                self.links.append((self._add(first, before), self._add(second, after)))
                return

    def _waits(self, door: Door, way: Floats, swept: BaseGeometry) -> Iterator[tuple[Floats, int]]:
        """Places clear of the leaf, the nearest in line with the door first, and their nodes."""
        for aside, ahead in product((0.0, 0.15, -0.15, 0.4, -0.4), _STEPS):
            at = (door.middle + ahead * way + aside * left_of(way)).round(3)
            is_clear = swept.distance(Point(at)) >= self._radius + SPARE
            if is_clear and (node := self._tie(at, self._radius, swept)) is not None:
                yield at, node

    def _station(self, station: Station) -> None:
        """Join a station. It may stand at a wall, so its lane may be as tight as its place."""
        at = np.round(station.at, 3)
        gaps = self._edge.query_nearest(Point(at), return_distance=True)[1]
        clearance = min(self._radius, 0.95 * gaps.max(initial=0.0))
        is_taken = any(np.array_equal(at, other) for other in self.points)
        if not is_taken and (node := self._tie(at, clearance)) is not None:
            self.places[station.id] = self._add(at, node)

    def _lift(self, cabin: Zone) -> None:
        """Join a lift by a side with no measured wall, preferably one with a door."""
        level, extent = self._level, extent_of(cabin.outline)
        centre = np.round((extent.frame.x, extent.frame.y), 3)
        walls = lines_of(ends_of(wall for wall in level.walls if wall.status == "measured"))
        ways = lines_of(ends_of((*level.doors, *level.openings)))
        found = []
        for side in np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]):
            depth = np.abs(side) @ (extent.length, extent.width) / 2 + self._radius + SPARE
            for ahead in _STEPS[:10]:
                at = extent.frame.apply(side * (depth + ahead)).round(3)
                lane = LineString([centre, at])
                if shapely.dwithin(walls, lane, self._radius).any():
                    break
                if (node := self._tie(at, self._radius)) is not None:
                    found.append((not shapely.intersects(ways, lane).any(), ahead, at, node))
                    break
        if found:
            *_, at, node = min(found, key=lambda one: one[:2])
            self.places[cabin.id] = self._add(centre, self._add(at, node))

    def _tie(self, at: Floats, clearance: float, avoid: BaseGeometry | None = None) -> int | None:
        """The nearest node that a robot can drive to in a straight line."""
        point = Point(at)
        if not (self._is_clear(point, clearance) and self._floor.holds(at[None])[0]):
            return None
        nearest = self._nodes.query_nearest(point, return_distance=True)[1]
        near = self._nodes.query(point, "dwithin", nearest.max(initial=0) + REACH)
        gaps = shapely.distance(self._nodes.geometries[near], point)
        for gap, node in sorted(zip(gaps.tolist(), map(int, near), strict=True)):
            target = self._nodes.geometries[node]
            line = LineString([point, target])
            is_apart = gap > SPARE and not (avoid and avoid.distance(target) < self._radius)
            is_open = not len(self._leaves.query(line, "intersects"))
            if is_apart and is_open and self._is_clear(line, clearance):
                return node
        return None

    def _is_clear(self, shape: BaseGeometry, clearance: float) -> bool:
        return not len(self._edge.query(shape, "dwithin", clearance))

    def _add(self, at: Floats, tied_to: int) -> int:
        self.points.append(at)
        node = len(self._nodes.geometries) + len(self.points) - 1
        self.links.append((tied_to, node))
        return node
