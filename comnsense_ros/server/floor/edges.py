"""The edges of the spaces' outlines, with what was seen on each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.geometry.segments import (
    directions_of,
    lengths_of,
    neighbour_lists,
    relative,
    ring_edges,
)
from comnsense_ros.server.floor.sight import Sight

ON_EDGE = 0.15  # m from a face to the outline that follows it
LASER_ON_EDGE = 0.3  # m

Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Edge:
    """Spans are distances along it. Its space is on the left."""

    ends: Floats
    space: int
    surfaces: Ints
    seen: Floats
    """(surfaces, 2): the span of each."""
    walked: list[Span]
    """Unseen spans that a trace crosses."""

    def placed(self, span: Span) -> Floats:
        ends: Floats = self.ends[0] + np.outer(span, directions_of(self.ends))
        return ends


def subtract(span: Span, gaps: list[list[float]]) -> Iterator[Span]:
    low, high = span
    for start, end in [*sorted(gaps), [high, high]]:
        if min(start, high) - low > 1e-6:
            yield low, min(start, high)
        low = max(low, end)


def edges_of(polygons: list[shapely.Polygon], faces: Floats, sight: Sight) -> Iterator[Edge]:
    rings, spaces = shapely.get_rings(np.array(polygons, dtype=object), return_index=True)
    per_ring = [ring_edges(shapely.get_coordinates(ring)[:-1]) for ring in rings]
    edges = np.concatenate([np.empty((0, 2, 2)), *per_ring])
    directions = directions_of(faces)
    for ends, space, near, legs in zip(
        edges,
        np.repeat(spaces, [len(ring) for ring in per_ring]).tolist(),
        neighbour_lists(edges, faces, LASER_ON_EDGE if sight.planar else ON_EDGE),
        neighbour_lists(edges, sight.steps, 1e-6),
        strict=True,
    ):
        length = float(lengths_of(ends))
        near = near[directions[near] @ directions_of(ends) > 0.9]
        seen = relative(ends, faces[near])[0].clip(0, length)
        near, seen = near[seen[:, 1] > seen[:, 0]], seen[seen[:, 1] > seen[:, 0]]
        walked = []
        if len(legs):
            along, off = relative(ends, sight.steps[legs])
            share = off[:, 0] / (off[:, 0] - off[:, 1] + 1e-12)
            crossings = along[:, 0] + share * (along[:, 1] - along[:, 0])
            for low, high in subtract((0.0, length), seen.tolist()):
                if np.any((crossings > low) & (crossings < high)):
                    walked.append((low, high))
        yield Edge(ends, space, near, seen, walked)
