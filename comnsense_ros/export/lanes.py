"""A few straight lanes over the roadmap: to every space and along the long ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import dijkstra

from comnsense_ros.core.geometry import Point, as_point
from comnsense_ros.core.geometry.segments import lengths_of
from comnsense_ros.core.model.plan import Level
from comnsense_ros.core.settings.plan import ROBOT_RADIUS
from comnsense_ros.export.goals import Goal, goals_of, unreached_of
from comnsense_ros.export.roadmap import Roadmap, roadmap_of

NEAR = 0.5
"""A straight lane may stand for a bent one that stays this near."""
REACH = 5.0
"""Lanes come within this of every wide part of a space."""
KEPT_CLEARANCE = 0.8
"""A straightened lane keeps this share of the clearance that the middle line has."""

Graph = dict[int, set[int]]


@dataclass(frozen=True)
class Lanes:
    lanes: list[tuple[Point, Point]]
    waypoints: dict[Point, str]
    """Each space's id, at its goal, and those of stations and lifts."""
    unreached: list[str]


def lanes_of(level: Level, robot_radius: float = ROBOT_RADIUS) -> Lanes:
    roadmap = roadmap_of(level, robot_radius)
    goals = goals_of(level, roadmap)
    places = {goal.space.id: goal.node for goal in goals} | roadmap.places
    unreached = unreached_of(level, roadmap, goals)
    if not places:
        return Lanes([], {}, unreached)
    fixed = {*places.values(), *range(len(roadmap.index.geometries), len(roadmap.nodes))}
    ends = {*places.values(), *_far_stops(goals, roadmap)}
    graph = _routes(roadmap, fixed | ends)
    _prune(graph, ends)
    lanes = [
        (as_point(roadmap.nodes[start]), as_point(roadmap.nodes[end]))
        for run in _runs(graph, fixed)
        for start, end in _straightened(run, roadmap)
    ]
    return Lanes(lanes, {as_point(roadmap.nodes[at]): id_ for id_, at in places.items()}, unreached)


def _far_stops(goals: list[Goal], roadmap: Roadmap) -> Iterator[int]:
    for goal in goals:
        nodes = roadmap.nodes_in(goal.space.outline)
        nodes = nodes[roadmap.regions[nodes] == goal.region]
        nodes = nodes[roadmap.clearances[nodes] >= np.median(roadmap.clearances[nodes])]
        stop = goal.node
        while len(nodes):
            nodes = nodes[np.hypot(*(roadmap.nodes[nodes] - roadmap.nodes[stop]).T) > REACH]
            if len(nodes):
                yield (stop := int(nodes[np.argmax(roadmap.clearances[nodes])]))


def _routes(roadmap: Roadmap, stops: set[int]) -> Graph:
    """The cheapest route between each two stops whose Voronoi cells on the roadmap meet."""
    links, count = roadmap.links, len(roadmap.nodes)
    # A squeeze costs up to twice its length.
    tightness = roadmap.radius / roadmap.clearances[links].min(axis=1)
    costs = lengths_of(roadmap.nodes[links]) * (1 + tightness)
    distances, previous, owners = dijkstra(
        coo_matrix((costs, links.T), (count, count)).tocsr(),
        directed=False,
        indices=sorted(stops),
        return_predecessors=True,
        min_only=True,
    )
    bridges = np.flatnonzero(owners[links[:, 0]] != owners[links[:, 1]])
    bridges = bridges[np.argsort(costs[bridges] + distances[links[bridges]].sum(axis=1))]
    best = np.unique(np.sort(owners[links[bridges]]), axis=0, return_index=True)[1]

    graph: Graph = defaultdict(set)
    for ends in links[bridges[best]].tolist():
        for node, other in (ends, ends[::-1]):
            while node >= 0:
                graph[node].add(other)
                graph[other].add(node)
                node, other = int(previous[node]), node
    return graph


def _prune(graph: Graph, ends: set[int]) -> None:
    """Remove the branches that lead to none of the `ends`."""
    leaves = list(graph)
    while leaves:
        node = leaves.pop()
        if len(graph[node]) == 1 and node not in ends:
            leaves.append(graph[node].pop())
            graph[leaves[-1]].remove(node)


def _runs(graph: Graph, stops: set[int]) -> Iterator[list[int]]:
    """The paths between junctions and stops."""
    junctions = {node for node, others in graph.items() if node in stops or len(others) != 2}
    for start in sorted(junctions):
        for step in sorted(graph[start]):
            path = [start, step]
            while path[-1] not in junctions:
                path += graph[path[-1]] - {path[-2]}
            # Each path is met from both ends.
            if path[:2] < path[:-3:-1]:
                yield path


def _straightened(run: list[int], roadmap: Roadmap) -> Iterator[tuple[int, int]]:
    """Douglas-Peucker simplification, which also splits a lane with too little clearance."""
    points = roadmap.nodes[run]
    chord = shapely.LineString(points[[0, -1]])
    offsets = np.asarray(shapely.distance(shapely.points(points), chord))
    clearance = max(roadmap.radius, KEPT_CLEARANCE * roadmap.clearances[run].min())
    is_near = (offsets < np.maximum(NEAR, roadmap.clearances[run] / 2)).all()
    if len(run) == 2 or (is_near and roadmap.keeps_clear(points[0], points[-1], clearance)):
        yield run[0], run[-1]
    else:
        bend = 1 + int(np.argmax(offsets[1:-1]))
        for first, last in pairwise((0, bend, len(run) - 1)):
            yield from _straightened(run[first : last + 1], roadmap)
