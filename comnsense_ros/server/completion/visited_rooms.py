"""Rooms that somebody walked into and no sensor measured, from the footprints of those visits."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import shapely
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Bools, Floats, Pose2, Segment, as_point
from comnsense_ros.core.geometry.intervals import true_runs
from comnsense_ros.core.geometry.noding import groups_of
from comnsense_ros.core.geometry.raster import polygon_edges
from comnsense_ros.core.geometry.segments import ends_of, lengths_of, lines_of, main_direction
from comnsense_ros.core.model.floor_graph import PARTITION, THICKEST_WALL
from comnsense_ros.core.model.grammar import Grammar
from comnsense_ros.core.model.plan import Door, Level
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.core.settings.grammar import GrammarSettings
from comnsense_ros.grammar.chain import MarkovChain
from comnsense_ros.grammar.inference import posterior

STEP = 0.1  # m between a path's points
ENTERED = 0.7  # m from all measured floor; less may be drift, or a niche
LARGEST = 20.0  # m across a footprint; a longer walk led outdoors or along a hallway
UNWALKED = 1.5  # m between a footprint and its wall, at most
NEIGHBOURHOOD = 10.0  # m within which measured rooms tell how deep a row is
DOOR_WIDTH = 0.9  # m
PROBABILITY = 0.9

Shapes = TypeVar("Shapes", shapely.Geometry, NDArray[Any])


@dataclass(frozen=True, eq=False)
class Visit:
    """All stays in one room."""

    path: shapely.Geometry
    doors: tuple[Pose2, ...]
    """Where it crossed the outline of the measured floor, with x along that and y into the room."""
    seen_by: tuple[ScanKey, ...]


@dataclass(frozen=True, eq=False)
class VisitedRoom:
    outline: shapely.Polygon
    door: Segment
    probability: float
    seen_by: tuple[ScanKey, ...]


def find_visits(level: Level, scans: Sequence[PlacedScan]) -> list[Visit]:
    """The parts of the traces that leave the level's measured floor, other than by stairs."""
    outlines = [space.outline for space in level.spaces if space.status == "measured"]
    known = shapely.STRtree([*outlines, *(one.outline for one in level.fixtures)])
    paths = {
        scan.report.key: scan.pose.apply(scan.report.trace)
        for scan in scans
        # With no floor in sight, a raised hand cannot be told from a climb.
        if scan.report.path_length and not (len(scan.report.trace_heights) and scan.report.free)
    }
    corners = np.array(shapely.points(np.concatenate([np.empty((0, 2)), *paths.values()])), object)
    astray = np.delete(corners, known.query(corners, "dwithin", ENTERED)[0])
    if not (outlines and len(astray)):
        return []
    edges = polygon_edges(outlines)
    walls = shapely.STRtree(lines_of(edges))
    stays = [stay for key, path in paths.items() for stay in _stays(key, path, known, walls, edges)]
    lines = np.array([stay.path for stay in stays], object)
    groups = groups_of(len(stays), *shapely.STRtree(lines).query(lines, "dwithin", 2 * STEP))
    visits = []
    for group in np.unique(groups[shapely.STRtree(lines).query(astray, "dwithin", STEP)[1]]):
        own = [stays[k] for k in np.flatnonzero(groups == group)]
        path = shapely.GeometryCollection([stay.path for stay in own])
        doors = tuple(door for stay in own for door in stay.doors)
        if doors and 2 * shapely.minimum_bounding_radius(path) < LARGEST:
            visits.append(Visit(path, doors, tuple({k: 0 for s in own for k in s.seen_by})))
    return visits


def _stays(
    key: ScanKey, path: Floats, known: shapely.STRtree, walls: shapely.STRtree, edges: Floats
) -> Iterator[Visit]:
    points = shapely.get_coordinates(shapely.segmentize(shapely.linestrings(path), STEP))
    outside = np.ones(len(points), bool)
    outside[known.query(shapely.points(points), "dwithin", STEP)[0]] = False
    for first, end in true_runs(outside):
        own = points[first:end]
        ways_in = [
            way for way, is_door in ((own, first > 0), (own[::-1], end < len(points))) if is_door
        ]
        if len(own) > 1:
            doors = tuple(_door(way, walls, edges) for way in ways_in)
            yield Visit(shapely.LineString(own), doors, (key,))


def _door(way: Floats, walls: shapely.STRtree, edges: Floats) -> Pose2:
    """The door's pose: square to the walls round it, and facing the way that the walker went."""
    start = shapely.Point(way[0])
    near = edges[walls.query(start, "dwithin", 2 * DOOR_WIDTH)]
    angle = main_direction(near, lengths_of(near)) if len(near) else 0.0
    foot = shapely.get_coordinates(
        shapely.shortest_line(walls.geometries[walls.nearest(start)], start)
    )[0]
    x, y = (way[: round(ENTERED / STEP)] - foot).sum(axis=0)
    turns = round((math.atan2(-x, y) - angle) / (math.pi / 2))
    return Pose2(*as_point(foot), angle + turns * math.pi / 2)


def visited_rooms(
    level: Level, visits: Sequence[Visit], grammar: Grammar, settings: GrammarSettings
) -> list[VisitedRoom]:
    """A box round each footprint, out to nearby walls or to the likeliest rule's width."""
    spaces = [space for space in level.spaces if space.status == "measured"]
    walls = lines_of(ends_of(wall for wall in level.walls if wall.status == "measured"))
    around = shapely.STRtree([*(visit.path for visit in visits), *walls])
    chain, rooms = MarkovChain.of(grammar), shapely.STRtree([one.outline for one in spaces])
    found = []
    for number, visit in enumerate(visits):
        door = visit.doors[0]
        low, front, high, back = shapely.bounds(_local(visit.path, door))
        near = [k for k in around.query(visit.path, "dwithin", 3 * UNWALKED) if k != number]
        shapes = _local(around.geometries[near], door), np.array(near) < len(visits)
        inner = max(front, THICKEST_WALL)
        left = _gap(*shapes, (low - 2 * UNWALKED, inner, low, max(back, inner) + STEP), 2)
        right = _gap(*shapes, (high, inner, high + 2 * UNWALKED, max(back, inner) + STEP), 0)
        behind = _gap(*shapes, (low - STEP, back, high + STEP, back + 2 * UNWALKED), 1)

        rule = chain.rules[int(posterior(chain, [high - low], settings).argmax())]
        spare = max(rule.widths[0] - PARTITION - (high - low), 2 * settings.wall_clearance)
        if left is None:
            left = spare / 2 if right is None else max(spare - right, settings.wall_clearance)
        if right is None:
            right = max(spare - left, settings.wall_clearance)
        if behind is None:
            others = _local(
                rooms.geometries[rooms.query(visit.path, "dwithin", NEIGHBOURHOOD)], door
            )
            behind = _row_depth(shapely.bounds(others), back) or 2 * settings.wall_clearance
        box = shapely.box(low - left, min(front - STEP, PARTITION), high + right, back + behind)
        ends = map(door.place, [(-DOOR_WIDTH / 2, 0.0), (DOOR_WIDTH / 2, 0.0)])
        found.append(
            VisitedRoom(
                shapely.transform(box, door.apply), Segment(*ends), PROBABILITY, visit.seen_by
            )
        )
    return found


def _local(shapes: Shapes, door: Pose2) -> Shapes:
    return shapely.transform(shapes, door.inverse().apply)


def _gap(shapes: NDArray[Any], is_path: Bools, strip: tuple[float, ...], side: int) -> float | None:
    """How far the room may reach into a strip from that side of it, if something lies there.

    Two footprints share the floor between them.
    """
    distances = np.abs(shapely.bounds(shapely.clip_by_rect(shapes, *strip))[:, side] - strip[side])
    gaps = np.where(is_path, distances - PARTITION, 2 * distances - PARTITION) / 2
    gap = np.min(gaps[gaps < UNWALKED], initial=np.inf)
    return max(float(gap), STEP) if gap < np.inf else None


def _row_depth(bounds: Floats, back: float) -> float:
    """How far behind a footprint the nearest room of its row ends, or 0."""
    low, front, high, depth = bounds.T
    fits = (np.abs(front) < 1) & (depth > back + 2 * STEP) & (depth < back + 2 * UNWALKED)
    return float(depth[fits][np.abs(low + high)[fits].argmin()] - back) if fits.any() else 0.0


def with_doors(level: Level, rooms: Sequence[VisitedRoom]) -> Level:
    """The level with an inferred door wherever a walker went in and none was seen."""
    seen = shapely.STRtree(lines_of(ends_of([*level.doors, *level.openings])))
    spaces = shapely.STRtree([space.outline for space in level.spaces])
    doors: list[Door] = []
    for room in rooms:
        at, name = shapely.Point(room.door.middle), f"walked_{level.index}_{len(doors)}"
        if not len(seen.query(at, "dwithin", DOOR_WIDTH / 2)):
            near = sorted(spaces.query(at, "dwithin", DOOR_WIDTH / 2))[:2]
            connects = tuple(level.spaces[k].id for k in near)
            ends = room.door.start, room.door.end
            doors.append(
                Door(*ends, name, connects, False, "inferred", room.seen_by, room.probability)
            )
    return replace(level, doors=(*level.doors, *doors)) if doors else level
