"""The edges of the spaces' outlines, with what was seen on each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.geometry import Bools, Floats, Ints, left_of
from comnsense_ros.core.geometry.intervals import Span, subtract
from comnsense_ros.core.geometry.segments import (
    directions_of,
    ends_of,
    lengths_of,
    neighbour_lists,
    relative,
    ring_edges,
)
from comnsense_ros.server.floor.evidence.occupancy import Occupancy
from comnsense_ros.server.floor.evidence.surfaces import Surface

ON_EDGE = 0.3  # m at most from a face to the outline that follows it
STEP = 0.05  # m
THROUGH = (-0.1, 0.0, 0.1, 0.2, 0.3)  # m past an edge, where the floor of a passage is clear
JAMB = 0.35  # m beside a passage in which rays leave the floor unseen
MIN_PASSAGE = 0.2  # m of clear floor


@dataclass(frozen=True, eq=False)
class Edge:
    """Spans are distances along it. Its space is on the left."""

    ends: Floats
    space: int
    surfaces: Ints
    seen: Floats
    """The (surfaces, 2) span of each."""
    passages: list[Span]
    """The spans across which the floor runs on."""

    def placed(self, span: Span) -> Floats:
        ends: Floats = self.ends[0] + np.outer(span, directions_of(self.ends))
        return ends


def edges_of(
    polygons: list[shapely.Polygon], surfaces: list[Surface], occupancy: Occupancy
) -> Iterator[Edge]:
    rings, spaces = shapely.get_rings(np.array(polygons, dtype=object), return_index=True)
    per_ring = [ring_edges(shapely.get_coordinates(ring)[:-1]) for ring in rings]
    edges = np.concatenate([np.empty((0, 2, 2)), *per_ring])
    faces = ends_of(surfaces)
    directions = directions_of(faces)
    reach = np.array([1.5 * surface.tolerance + 0.06 for surface in surfaces])
    solid = occupancy.grid.stroke(faces[[surface.wallness >= 0.3 for surface in surfaces]])
    clear = occupancy.clear & ~solid
    for ends, space, near in zip(
        edges,
        np.repeat(spaces, [len(ring) for ring in per_ring]).tolist(),
        neighbour_lists(edges, faces, ON_EDGE),
        strict=True,
    ):
        length, direction = float(lengths_of(ends)), directions_of(ends)
        along, off = relative(ends, faces[near])
        seen = along.clip(0, length)
        on = (directions[near] @ direction > 0.9) & (seen[:, 1] > seen[:, 0])
        on &= np.abs(off).min(axis=1, initial=ON_EDGE) < reach[near]
        passages = []
        for low, high in subtract((0.0, length), seen[on].tolist()):
            if high - low >= MIN_PASSAGE:
                spots = np.arange(low + STEP / 2, high, STEP)
                points = ends[0] + spots[:, None] * direction
                cells = occupancy.grid.cells(
                    points - np.outer(THROUGH, left_of(direction))[:, None]
                )
                passes = clear[cells].all(axis=0) | occupancy.walked[cells][1]
                passages += _runs(spots, passes, (low, high))
        yield Edge(ends, space, near[on], seen[on], passages)


def _runs(spots: Floats, passes: Bools, gap: Span) -> list[Span]:
    """A passage reaches to the faces beside it, if they are near."""
    found = spots[passes]
    runs = np.split(found, np.flatnonzero(np.diff(found) > JAMB) + 1)
    return [
        (
            gap[0] if run[0] - gap[0] < JAMB else run[0] - JAMB / 3,
            gap[1] if gap[1] - run[-1] < JAMB else run[-1] + JAMB / 3,
        )
        for run in runs
        if len(run) * STEP >= MIN_PASSAGE
    ]
