"""Where a robot may drive: along the middle of each measured space, and square through doors."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from scipy.spatial import KDTree, Voronoi
from shapely import LineString, Polygon

from comnsense_ros.core.geometry import Floats, Point, as_point
from comnsense_ros.core.model.plan import Level
from comnsense_ros.export.bodies import bodies_of, measured_part, solid_walls, widened
from comnsense_ros.export.measures import extent_of

CLEARANCE = 0.2
"""Lanes keep this far from walls, but for the jambs of a door."""
SPACING = 0.2
"""Of the boundary's samples, from which the middle line is found."""
APPROACHES = (0.7, 0.5, 0.3)
"""A robot waits as far before a door as there is room."""
MERGE = 0.5
SKEW = 0.11
STRAIGHTENINGS = (0.5, 0.15, 0.03)
SEAM = 0.04
"""Spaces that come within twice this, with no wall between them, are open to each other."""

Graph = dict[Point, set[Point]]


@dataclass(frozen=True)
class Lanes:
    lanes: list[tuple[Point, Point]]
    waypoints: dict[Point, str]
    """Each space's id, at a point inside it."""


def lanes_of(level: Level) -> Lanes:
    level = measured_part(level)
    bodies = bodies_of(level)
    floor = shapely.union_all([s.outline.buffer(SEAM, join_style="mitre") for s in level.spaces])
    walls = shapely.STRtree(solid_walls(bodies))
    solid = shapely.union_all([*walls.geometries, *map(Polygon, bodies.doors)])
    regions = [_Region(part) for part in shapely.get_parts(floor - solid) if part.area > 0.5]
    regions = [region for region in regions if region.graph]
    drivable = shapely.STRtree([region.drivable for region in regions])

    def stop_at(trials: Floats, across: Floats) -> tuple[_Region, Point] | None:
        for trial in trials:
            for index in drivable.query(shapely.Point(trial), predicate="within"):
                if stop := regions[index].join(as_point(trial), across):
                    return regions[index], stop
        return None

    lanes = []
    for door, doorway in zip(level.doors, bodies.doors, strict=True):
        sides = np.concatenate([widened(doorway[None], 0, approach) for approach in APPROACHES])
        right, left = (stop_at(sides[:, i : i + 2].mean(axis=1), door.direction) for i in (0, 2))
        if not (right and left):
            continue
        lane = LineString([right[1], left[1]])
        if not len(walls.query(lane, predicate="dwithin", distance=CLEARANCE / 2)):
            lanes.append((right[1], left[1]))
            for region, stop in (right, left):
                region.stops.add(stop)

    waypoints = {}
    for space in level.spaces:
        middle = np.array(extent_of(space.outline).middle)
        aside = [(0, 0), (0.6, 0), (-0.6, 0), (0, 0.6), (0, -0.6)]
        trials = (middle + aside)[shapely.contains_xy(space.outline, *(middle + aside).T)]
        if found := stop_at(trials, np.zeros(2)):
            found[0].stops.add(found[1])
            waypoints[found[1]] = space.id
    for region in regions:
        lanes += region.lanes()
    return Lanes(lanes, waypoints)


class _Region:
    """Floor that can be crossed without passing a door, and its middle line."""

    def __init__(self, floor: Polygon) -> None:
        self.drivable = floor.buffer(-CLEARANCE)
        shapely.prepare(self.drivable)
        self.stops: set[Point] = set()
        self.graph: Graph = defaultdict(set)
        # Qhull loses precision far from the origin.
        corner = np.array(floor.bounds[:2])
        samples = shapely.get_coordinates(shapely.segmentize(floor.boundary, SPACING)) - corner
        diagram = Voronoi(np.unique(samples, axis=0))
        nodes = np.round(diagram.vertices + corner, 3)
        ridges = np.array(diagram.ridge_vertices)
        clear = np.append(shapely.contains_xy(self.drivable, *nodes.T), False)
        for start, end in nodes[ridges[clear[ridges].all(axis=1)]]:
            self._link(as_point(start), as_point(end))
        self.nodes = list(self.graph)
        self.nearest = KDTree(np.reshape(self.nodes, (-1, 2)))

    def join(self, point: Point, across: Floats) -> Point | None:
        """Link a point to the middle line, and return the node that stands for it.

        That may be a node nearby, if it is hardly displaced in the direction `across`.
        """
        count = min(12, len(self.nodes))
        near = [self.nodes[i] for i in np.atleast_1d(self.nearest.query(point, count)[1])]
        # Stops that are close together share a junction.
        shared = [n for n in near if self._is_junction(n) and math.dist(n, near[0]) < MERGE]
        reachable = [n for n in (*shared, *near) if self.drivable.covers(LineString([point, n]))]
        for node in reachable:
            if math.dist(point, node) < MERGE and abs(np.subtract(node, point) @ across) < SKEW:
                return node
        if reachable:
            self._link(point, reachable[0])
        return point if reachable else None

    def lanes(self) -> Iterator[tuple[Point, Point]]:
        """The middle line as straight runs, without the branches that lead to no stop."""
        leaves = list(self.graph) if self.stops else []
        while leaves:
            node = leaves.pop()
            if len(self.graph[node]) == 1 and node not in self.stops:
                neighbour = self.graph[node].pop()
                self.graph[neighbour].remove(node)
                leaves.append(neighbour)
        for start in filter(self._is_junction, self.graph if self.stops else ()):
            yield from self._runs_from(start)

    def _runs_from(self, start: Point) -> Iterator[tuple[Point, Point]]:
        for step in sorted(self.graph[start]):
            path = [start, step]
            while not self._is_junction(path[-1]):
                path += self.graph[path[-1]] - {path[-2]}
            # Each path is met from both ends. One back to its start only circles a pillar.
            if path[0] < path[-1]:
                line = LineString(path)
                simpler = (line.simplify(tolerance) for tolerance in STRAIGHTENINGS)
                yield from pairwise(next(filter(self.drivable.covers, simpler), line).coords)

    def _is_junction(self, node: Point) -> bool:
        return node in self.stops or len(self.graph[node]) != 2

    def _link(self, start: Point, end: Point) -> None:
        if start != end:
            self.graph[start].add(end)
            self.graph[end].add(start)
