"""Wall faces along the outlines of spaces, and the tall faces that stand elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats
from comnsense_ros.server.floor.segments import (
    directions_of,
    ends_of,
    lengths_of,
    neighbour_lists,
    relative,
    ring_edges,
)
from comnsense_ros.server.floor.sight import Sight
from comnsense_ros.server.floor.surfaces import Surface

ON_EDGE = 0.15  # m from a face to the outline that follows it
LASER_ON_EDGE = 0.3  # m
DOOR_DEPTH = 0.45  # m from a door to the faces that it interrupts
MIN_LENGTH = 0.12  # m
MIN_SEEN = 0.25  # of an edge, for all of it to count as measured
MAX_UNSEEN_END = 2.5  # m that a measured face runs on, hidden, to its corner
LONE_LENGTH = 1.2  # m of a wall that bounds no space

Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class WallFace:
    """Its space is on the left."""

    ends: Floats
    seen: float
    """The share of it that was seen."""
    surfaces: tuple[Surface, ...]


def wall_faces(
    polygons: list[shapely.Polygon], surfaces: list[Surface], doors: Floats, sight: Sight
) -> list[list[WallFace]]:
    """The faces of each polygon, and lastly those of none."""
    ends = ends_of(surfaces)
    tolerance = LASER_ON_EDGE if sight.planar else ON_EDGE
    rings, owners = shapely.get_rings(np.array(polygons, dtype=object), return_index=True)
    per_ring = [ring_edges(shapely.get_coordinates(ring)[:-1]) for ring in rings]
    edges = np.concatenate([np.empty((0, 2, 2)), *per_ring])
    faces: list[list[WallFace]] = [[] for _ in polygons]
    unused = np.ones(len(surfaces), bool)
    for edge, owner, near, near_doors in zip(
        edges,
        np.repeat(owners, [len(ring) for ring in per_ring]),
        neighbour_lists(edges, ends, tolerance),
        neighbour_lists(edges, doors, DOOR_DEPTH),
        strict=True,
    ):
        direction = directions_of(edge)
        near = near[directions_of(ends[near]) @ direction > 0.9]
        spans = relative(edge, ends[near])[0]
        unused[near[(spans[:, 1] > 0) & (spans[:, 0] < lengths_of(edge))]] = False
        in_line = near_doors[np.abs(directions_of(doors[near_doors]) @ direction) > 0.85]
        gaps = np.sort(relative(edge, doors[in_line])[0], axis=1).tolist()
        for low, high in subtract((0.0, float(lengths_of(edge))), gaps):
            covered = spans.clip(low, high)
            own = tuple(surfaces[k] for k in near[covered[:, 1] > covered[:, 0]])
            faces[owner] += _faces(edge, (low, high), covered.tolist(), own)
    return [*faces, _lone_faces(polygons, [surfaces[k] for k in np.flatnonzero(unused)])]


def subtract(span: Span, gaps: list[list[float]]) -> Iterator[Span]:
    low, high = span
    for start, end in [*sorted(gaps), [high, high]]:
        if min(start, high) - low > 1e-6:
            yield low, min(start, high)
        low = max(low, end)


def _faces(
    edge: Floats, span: Span, covered: list[list[float]], surfaces: tuple[Surface, ...]
) -> Iterator[WallFace]:
    """A face runs on behind furniture and across windows, but not far past what was seen."""
    unseen = list(subtract(span, covered))
    if sum(high - low for low, high in unseen) > (1 - MIN_SEEN) * (span[1] - span[0]):
        gaps = [[low, high] for low, high in unseen]
    else:
        ends = [(low, high) for low, high in unseen if low == span[0] or high == span[1]]
        gaps = [[low, high] for low, high in ends if high - low > MAX_UNSEEN_END]
    for low, high in subtract(span, gaps):
        if high - low >= MIN_LENGTH:
            hidden = sum(b - a for a, b in unseen if low <= a and b <= high)
            placed = edge[0] + np.outer((low, high), directions_of(edge))
            yield WallFace(placed, 1 - hidden / (high - low), surfaces)


def _lone_faces(polygons: list[shapely.Polygon], surfaces: list[Surface]) -> list[WallFace]:
    """Walls glimpsed in rooms that nobody entered, and those that stand free in a space."""
    long = [s for s in surfaces if s.length >= LONE_LENGTH and s.wallness > 0.55]
    lines = shapely.linestrings(ends_of(long))
    beside = shapely.STRtree(polygons).query(lines, predicate="dwithin", distance=0.3)[0]
    crowded = set(beside.tolist())
    return [
        WallFace(surface.ends, 1.0, (surface,))
        for index, surface in enumerate(long)
        if index not in crowded or surface.wallness >= 0.8
    ]
