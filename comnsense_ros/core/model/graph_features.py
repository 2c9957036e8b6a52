"""The outlines, walls, doors and openings that a floor graph stands for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

import numpy as np
import shapely
from shapely import Polygon

from comnsense_ros.core.geometry import Floats, Point, as_point, left_of
from comnsense_ros.core.geometry.intervals import subtract
from comnsense_ros.core.geometry.noding import SNAP
from comnsense_ros.core.geometry.polygons import Shapes, largest
from comnsense_ros.core.geometry.raster import polygon_edges
from comnsense_ros.core.geometry.segments import (
    directions_of,
    ends_of,
    lengths_of,
    lines_of,
    near_pairs,
    relative,
)
from comnsense_ros.core.model.floor_graph import THICKEST_WALL, Edge, FloorGraph, Traits
from comnsense_ros.core.model.plan import Door, Level, Passage, Wall

_LEAST_STEP = 0.02  # m between two faces, for the step to be drawn as a wall
_JAMB = 0.2  # m
_REVEAL = THICKEST_WALL / 2 - _LEAST_STEP  # m from a door's line to its spaces
Line = Wall | Door | Passage


def drawn(level: Level, graph: FloorGraph, prefix: str = "") -> Level:
    """The level with this graph, and all that follows from it.

    A space with no floor in the graph is left out. Lines are numbered anew, after `prefix`.
    """
    faces = face_ends(graph)
    outlines = graph.faces_within(faces)
    columns = shapely.STRtree([one.outline for one in level.fixtures if one.kind == "column"])
    kept = [space for space in level.spaces if outlines.get(space.id)]
    if lost := outlines.keys() - {space.id for space in kept}:
        return drawn(level, graph.relabelled(dict.fromkeys(lost)), prefix)
    rings = np.array([outlines[space.id] for space in kept], object)
    floors = zip(kept, _floors(rings, columns), strict=True)
    spaces = tuple(replace(space, outline=floor) for space, floor in floors)
    lines = list(_lines(graph, faces))
    lines += _steps(graph, [*map(largest, shapely.simplify(rings, SNAP))], lines[:])
    walls = (one for one in lines if isinstance(one, Wall))
    doors = (one for one in lines if isinstance(one, Door))
    openings = (one for one in lines if isinstance(one, Passage))
    return replace(
        level,
        graph=graph,
        spaces=spaces,
        walls=tuple(replace(one, id=f"{prefix}wall_{n}") for n, one in enumerate(walls, 1)),
        doors=tuple(replace(one, id=f"{prefix}door_{n}") for n, one in enumerate(doors, 1)),
        openings=tuple(replace(x, id=f"{prefix}opening_{n}") for n, x in enumerate(openings, 1)),
    )


def face_ends(graph: FloorGraph) -> Floats:
    """The face on the left of each half-edge, mitred with the faces before and after it."""
    ends, after = graph.half_ends, graph.following
    directions = directions_of(ends)
    normals, offsets = left_of(directions), np.ravel([edge.offsets for edge in graph.edges])
    faces = ends + (offsets[:, None] * normals)[:, None]
    sines = (directions * normals[after]).sum(axis=1)
    gaps = ((faces[after, 0] - faces[:, 1]) * normals[after]).sum(axis=1)
    # Nearly parallel faces would meet far away, so they are joined by a step.
    is_mitred = np.abs(gaps) < np.abs(sines) * np.where(np.abs(sines) > 0.3, THICKEST_WALL, 0.2)
    is_mitred &= np.abs(sines) > 1e-3
    corners = (
        faces[is_mitred, 1] + (gaps[is_mitred] / sines[is_mitred])[:, None] * directions[is_mitred]
    )
    faces[is_mitred, 1] = faces[after[is_mitred], 0] = corners
    return np.asarray(faces)


def _floors(outlines: Shapes, columns: shapely.STRtree) -> list[Polygon]:
    floors = outlines.copy()
    for k, column in sorted(columns.query(outlines, "intersects").T.tolist()):
        floors[k] = largest(floors[k] - columns.geometries[column]) or floors[k]
    # Simplifying keeps a ring's first point, so the ring starts at a true corner.
    simple = [*map(largest, shapely.simplify(shapely.normalize(floors), 2 * SNAP))]
    return list(shapely.orient_polygons(np.array(simple, object)))


def _likeness(edge: Edge) -> object:
    """Edges in a row that agree in this are one feature. An unseen back is no part of a wall."""
    if edge.traits.kind != "wall":
        return edge.traits, edge.spaces
    faces = (
        offset if space else None for space, offset in zip(edge.spaces, edge.offsets, strict=True)
    )
    return {**vars(edge.traits), "seen_by": ()}, *faces


def _lines(graph: FloorGraph, faces: Floats) -> Iterator[Line]:
    directions, ahead = directions_of(graph.half_ends), graph.ahead.tolist()
    headings = directions.tolist()
    # How far each face reaches past the end of its half-edge, and the other face too.
    past = ((faces[:, 1] - graph.half_ends[:, 1]) * directions).sum(axis=1).tolist()
    before = ((graph.half_ends[:, 0] - faces[:, 0]) * directions).sum(axis=1).tolist()

    def reach(half: int, is_wall: bool) -> float:
        left, right = graph.half_spaces[half], graph.half_spaces[half ^ 1]
        if not (left or right):
            return 0.0
        own = max(past[half] if left else -np.inf, before[half ^ 1] if right else -np.inf)
        return max(own, 0.0) if left and right and ahead[half] >= 0 and is_wall else own

    for run in graph.runs:
        for _, group in groupby(run, lambda half: _likeness(graph.half_edge(half))):
            halves = list(group)
            first = graph.half_edge(halves[0])
            if first.spaces[1] and (
                not first.spaces[0] or (halves[0] % 2 and not sum(first.offsets))
            ):
                halves = [half ^ 1 for half in halves[::-1]]
            edge, (u, v) = graph.half_edge(halves[0]), headings[halves[0]]
            is_wall, (left, right) = edge.traits.kind == "wall", edge.offsets
            is_face = is_wall and not ((edge.spaces[1] or edge.traits.solid) and left + right)
            (x0, y0), (x1, y1) = edge.start, graph.half_edge(halves[-1]).end
            back, on = reach(halves[0] ^ 1, is_wall), reach(halves[-1], is_wall)
            aside = left if is_face else (left - right) / 2
            start = x0 - back * u - aside * v, y0 - back * v + aside * u
            end = x1 + on * u - aside * v, y1 + on * v + aside * u
            if (end[0] - start[0]) * u + (end[1] - start[1]) * v > _LEAST_STEP:
                thickness = 0.0 if is_face else left + right
                traits = edge.traits
                if is_wall and len(halves) > 1:
                    keys = {key for half in halves for key in graph.edges[half // 2].traits.seen_by}
                    traits = replace(traits, seen_by=tuple(sorted(keys)))
                yield _feature(start, end, traits, thickness, edge.spaces)


def _steps(graph: FloorGraph, outlines: Sequence[Polygon], lines: Sequence[Line]) -> Iterator[Line]:
    """The short walls where a face steps forward or back: what the lines leave of the outlines."""
    sides, ends = polygon_edges(outlines), ends_of(lines)
    halves = np.array([one.thickness / 2 if isinstance(one, Wall) else _REVEAL for one in lines])
    side, line = near_pairs(sides, ends, halves.max(initial=0) + _LEAST_STEP)
    covered = _within(sides[side], ends[line], halves[line] + _LEAST_STEP / 2)
    # A deep jamb is a wall of its own, even where the end of a thick wall shows it.
    is_across = np.abs((directions_of(sides[side]) * directions_of(ends[line])).sum(axis=1)) < 0.5
    kept = (covered[:, 1] > covered[:, 0]) & ~(is_across & (lengths_of(sides[side]) > _JAMB))
    first, covered = np.searchsorted(side[kept], np.arange(len(sides) + 1)), covered[kept].tolist()
    edges = cache(lambda: shapely.STRtree(lines_of(graph.half_ends[::2])))
    for k, length in enumerate(lengths_of(sides).tolist()):
        for span in subtract((0.0, length), covered[first[k] : first[k + 1]]):
            if span[1] - span[0] > _LEAST_STEP:
                start, end = sides[k, 0] + np.outer(span, directions_of(sides[k]))
                traits = graph.edges[edges().nearest(shapely.Point((start + end) / 2))].traits
                wall = replace(traits, kind="wall")
                yield _feature(as_point(start), as_point(end), wall, 0.0, ())


def _within(sides: Floats, lines: Floats, halves: Floats) -> Floats:
    """The (n, 2) stretch of each side that lies in the strip round its line."""
    along, off = relative(lines, sides)
    shares = []
    margin = _LEAST_STEP / 2
    for values, low, high in (along, -margin, lengths_of(lines) + margin), (off, -halves, halves):
        change = values[:, 1] - values[:, 0]
        change[np.abs(change) < 1e-12] = 1e-12
        shares.append(np.sort([(low - values[:, 0]) / change, (high - values[:, 0]) / change], 0))
    spans = np.stack(
        [np.maximum(shares[0][0], shares[1][0]), np.minimum(shares[0][1], shares[1][1])], 1
    )
    return np.asarray(spans.clip(0, 1) * lengths_of(sides)[:, None])


def _feature(
    start: Point, end: Point, traits: Traits, thickness: float, spaces: tuple[str | None, ...]
) -> Line:
    connects = tuple(dict.fromkeys(space for space in spaces if space))
    status, confidence, seen_by, edited = (
        traits.status,
        traits.confidence,
        traits.seen_by,
        traits.edited,
    )
    if traits.kind == "wall":
        seen = traits.height, traits.verdict, seen_by, traits.tolerance
        return Wall(start, end, "", thickness, status, confidence, *seen, edited)
    if traits.kind == "opening":
        return Passage(start, end, "", connects, status, seen_by, edited)
    heights = None if traits.head is None else 0.0, traits.head
    return Door(
        start, end, "", connects, traits.closed, status, seen_by, confidence, *heights, edited
    )
