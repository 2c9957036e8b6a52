"""Wall faces along the outlines of spaces, and the sure ones that stand elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, left_of
from comnsense_ros.core.geometry.segments import (
    directions_of,
    ends_of,
    lengths_of,
    near_pairs,
    neighbour_lists,
    relative,
)
from comnsense_ros.server.floor.edges import Edge, Span, subtract
from comnsense_ros.server.floor.surfaces import FURNITURE_DEPTH, Surface

DOOR_DEPTH = 0.45  # m from a door to the faces that it interrupts
MIN_LENGTH = 0.12  # m
MIN_SEEN = 0.25  # of an edge, for all of it to count as measured
MAX_UNSEEN_END = 2.5  # m that a measured face runs on, hidden, to its corner
LONE_LENGTH = 1.2  # m of a wall that bounds no space
PILLAR_SIDE = 0.25  # m
CORNER = 0.12  # m between the ends of two faces
LONE_WALLNESS = (0.55, 0.8)  # outside every space, and inside one


@dataclass(frozen=True, eq=False)
class WallFace:
    """Seen from the left."""

    ends: Floats
    seen: float
    """The share of it that was seen."""
    surfaces: tuple[Surface, ...]
    space: int | None = None


def outline_faces(edges: list[Edge], surfaces: list[Surface], doors: Floats) -> Iterator[WallFace]:
    near_doors = neighbour_lists(_ends(edges), doors, DOOR_DEPTH)
    for edge, near in zip(edges, near_doors, strict=True):
        in_line = near[np.abs(directions_of(doors[near]) @ directions_of(edge.ends)) > 0.85]
        gaps = np.sort(relative(edge.ends, doors[in_line])[0], axis=1).tolist()
        doorless = [[a, b] for a, b in edge.walked if all(d <= a or c >= b for c, d in gaps)]
        for span in subtract((0.0, float(lengths_of(edge.ends))), gaps + doorless):
            yield from _faces(edge, span, surfaces)


def _ends(edges: list[Edge]) -> Floats:
    return np.reshape([edge.ends for edge in edges], (-1, 2, 2))


def _faces(edge: Edge, span: Span, surfaces: list[Surface]) -> Iterator[WallFace]:
    """A face runs on behind furniture and across windows, but not far past what was seen."""
    covered = edge.seen.clip(*span)
    own = tuple(surfaces[k] for k in edge.surfaces[covered[:, 1] > covered[:, 0]])
    unseen = list(subtract(span, covered.tolist()))
    if sum(high - low for low, high in unseen) > (1 - MIN_SEEN) * (span[1] - span[0]):
        gaps = [[low, high] for low, high in unseen]
    else:
        ends = [(low, high) for low, high in unseen if low == span[0] or high == span[1]]
        gaps = [[low, high] for low, high in ends if high - low > MAX_UNSEEN_END]
    for low, high in subtract(span, gaps):
        if high - low >= MIN_LENGTH:
            hidden = sum(b - a for a, b in unseen if low <= a and b <= high)
            yield WallFace(edge.placed((low, high)), 1 - hidden / (high - low), own, edge.space)


def lone_faces(
    edges: list[Edge], surfaces: list[Surface], polygons: list[shapely.Polygon]
) -> Iterator[WallFace]:
    """Walls glimpsed in rooms that nobody entered, and those that stand free in a space."""
    used = {index for edge in edges for index in edge.surfaces.tolist()}
    unused = [surface for index, surface in enumerate(surfaces) if index not in used]
    long = [s for s in unused if s.length >= LONE_LENGTH] + _pillar_sides(unused)
    ends, outlines = ends_of(long), _ends(edges)
    tree = shapely.STRtree(polygons)
    inside = set(tree.query(shapely.points(ends.mean(axis=1)), "dwithin", 0.2)[0].tolist())
    lone, edge = near_pairs(ends.mean(axis=1), outlines, FURNITURE_DEPTH[1])
    same_way = np.sum(directions_of(ends[lone]) * directions_of(outlines[edge]), axis=1) > 0.9
    along_a_wall = set(lone[same_way].tolist())
    for index, surface in enumerate(long):
        needed = 1.0 if index in along_a_wall else LONE_WALLNESS[index in inside]
        if surface.wallness >= needed:
            yield WallFace(surface.ends, 1.0, (surface,))


def _pillar_sides(surfaces: list[Surface]) -> list[Surface]:
    """Short tall faces that turn outer corners, where too few were seen to close a pillar."""
    short = [s for s in surfaces if s.wallness == 1 and PILLAR_SIDE <= s.length < LONE_LENGTH]
    ends = ends_of(short)
    first, second = near_pairs(ends[:, 1], ends, CORNER)
    directions = directions_of(ends)
    outward = np.sum(left_of(directions[first]) * directions[second], axis=1) < -0.95
    meet = np.linalg.norm(ends[first, 1] - ends[second, 0], axis=1) < CORNER
    return [short[k] for k in np.union1d(first[outward & meet], second[outward & meet])]
