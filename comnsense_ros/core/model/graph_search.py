"""Finding edges by place, at a cost that hardly grows with the graph."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely
from shapely import LineString
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats, Point, Segment, as_point
from comnsense_ros.core.geometry.intervals import Span
from comnsense_ros.core.geometry.segments import PARALLEL, lengths_of, lines_of, relative
from comnsense_ros.core.geometry.strips import part_of, span_on
from comnsense_ros.core.model.floor_graph import THICKEST_WALL, Edge, FloorGraph

STRAIGHT = np.cos(1e-3)
_TOUCH = 0.02  # m; lines that share less only touch


def near(graph: FloorGraph, shape: BaseGeometry, reach: float) -> list[int]:
    """The edges within `reach` of a shape."""
    ends, (low, high) = graph.half_ends[::2], np.reshape(shape.bounds, (2, 2))
    is_boxed = (ends.max(axis=1) >= low - reach) & (ends.min(axis=1) <= high + reach)
    boxed = np.flatnonzero(is_boxed.all(axis=1))
    found: list[int] = boxed[shapely.dwithin(lines_of(ends[boxed]), shape, reach)].tolist()
    return found


def distances(ends: Floats, point: Floats) -> Floats:
    """From a point to each of (n, 2, 2) segments."""
    along, off = relative(ends, point[None])
    return np.asarray(np.hypot(along[:, 0] - along[:, 0].clip(0, lengths_of(ends)), off[:, 0]))


def leaving(graph: FloorGraph, junction: Point) -> list[int]:
    """The half-edges that start at a junction."""
    found: list[int] = np.flatnonzero((graph.half_ends[:, 0] == junction).all(axis=1)).tolist()
    return found


def straight_on(graph: FloorGraph, half: int, goes_on: Callable[[Edge], bool]) -> list[int]:
    """The half-edges that continue one in a straight line, for as long as each `goes_on`."""
    found, edge = list[int](), graph.half_edge(half)
    while True:
        arms = ((one, graph.half_edge(one)) for one in leaving(graph, edge.end))
        ahead = [(one, arm) for one, arm in arms if arm.direction @ edge.direction > STRAIGHT]
        if not (ahead and goes_on(edge := ahead[0][1])):
            return found
        found.append(ahead[0][0])


def extended_by(
    graph: FloorGraph, indices: Collection[int], goes_on: Callable[[Edge], bool]
) -> list[int]:
    """Some edges, and those that continue them at either end."""
    found = set(indices)
    for half in (2 * index + back for index in indices for back in (0, 1)):
        found.update(one // 2 for one in straight_on(graph, half, goes_on))
    return sorted(found)


def along(graph: FloorGraph, line: Segment, reach: float) -> dict[int, Span]:
    """The nearest edges whose bodies run within `reach` of a line, in the line's order.

    Each comes with its stretch that is abreast of the line.
    """
    found = []
    for index in near(graph, LineString(line.ends), reach + THICKEST_WALL):
        edge = graph.edges[index]
        at, off = relative(edge.ends, line.ends)
        low, high = np.sort(at).clip(0, edge.length).tolist()
        if np.ptp(at) > PARALLEL * line.length and high > low:
            aside = np.interp([low, high], np.sort(at), off[np.argsort(at)])
            left, right = np.maximum(edge.offsets, 0)
            gap = max(aside.max() - left, -aside.min() - right)
            if gap <= reach and high - low > min(_TOUCH, edge.length / 2):
                own = span_on(line, part_of(edge, (low, high)))
                found.append((gap, index, own, (low, high)))
    taken: list[tuple[Span, int, Span]] = []
    for _, index, own, span in sorted(found):
        if all(min(own[1], b) - max(own[0], a) < _TOUCH for (a, b), _, _ in taken):
            taken.append((own, index, span))
    return {index: span for _, index, span in sorted(taken)}


def cut_along(
    graph: FloorGraph, line: Segment, reach: float, stub: float
) -> tuple[FloorGraph, list[int]]:
    """The graph parted abreast of a line's ends, and the edges between these, in order.

    No piece is cut off that is shorter than `stub`.
    """
    edges, between = list(graph.edges), []
    for index, (low, high) in along(graph, line, reach).items():
        edge = edges[index]
        if high - low >= min(stub, edge.length / 2, line.length / 2):
            cuts = [at for at in (low, high) if stub < at < edge.length - stub]
            points = [edge.start, *(as_point(edge.start + at * edge.direction) for at in cuts)]
            parts = [replace(edge, start=a, end=b) for a, b in pairwise([*points, edge.end])]
            edges[index] = parts.pop(int(low in cuts)) if cuts else edge
            edges += parts if cuts else ()
            between.append(index)
    return FloorGraph(tuple(edges)) if len(edges) > len(graph.edges) else graph, between


def bounding(graph: FloorGraph, spaces: Collection[str | None]) -> list[int]:
    """The edges of some spaces."""
    return [k for k, e in enumerate(graph.edges) if e.spaces[0] in spaces or e.spaces[1] in spaces]


def spaces_of(edges: Iterable[Edge]) -> set[str]:
    return {space for edge in edges for space in edge.spaces if space}


def excerpt(graph: FloorGraph, spaces: Collection[str], more: Iterable[int] = ()) -> FloorGraph:
    """The graph of these spaces alone, with `more` edges. All others count as outside."""
    edges = []
    for index in sorted({*bounding(graph, spaces), *more}):
        edge = graph.edges[index]
        left, right = (space if space in spaces else None for space in edge.spaces)
        edges.append(edge if (left, right) == edge.spaces else replace(edge, spaces=(left, right)))
    return FloorGraph(tuple(edges))
