"""Drawing walls, doors, openings and rooms into a floor graph, and taking them out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely
from shapely import LineString, Polygon

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Floats, Point, Segment, as_point
from comnsense_ros.core.geometry.noding import SNAP
from comnsense_ros.core.geometry.segments import ends_of, relative
from comnsense_ros.core.geometry.strips import offset_of, shared_length, shifted, span_on
from comnsense_ros.core.model.floor_graph import THICKEST_WALL, Edge, FloorGraph, Traits
from comnsense_ros.core.model.graph_edits import (
    VACATED,
    WALL,
    across,
    filled,
    is_provisional,
    is_seen_wall,
    joined,
    parent_of,
    rebuilt,
)
from comnsense_ros.core.model.graph_search import (
    STRAIGHT,
    along,
    cut_along,
    distances,
    excerpt,
    extended_by,
    leaving,
    near,
    spaces_of,
)

DRAWN = 0.1  # m: the thickness of a wall that a person draws across a floor
SAME_LINE = 0.12  # m from a wall's face to another drawing of that wall
SHORTFALL = 0.3  # m by which a drawn line may miss the wall that it was meant to meet
_STUB = 0.05  # m; no shorter piece is cut off an edge
_CROSSING = 0.25  # the sine of the flattest angle at which two lines meet


def laid(
    graph: FloorGraph, line: Segment, traits: Traits, reach: float = SAME_LINE, *, over: bool = True
) -> FloorGraph:
    """Put such edges on a line, and let its ends meet what is near.

    With `over`, the edges that are already within `reach` of the line change their kind.
    """
    graph, covered = cut_along(graph, line, reach, _STUB)
    if over:
        graph = turned_into(graph, covered, traits, line)
    forward = (graph.edges[k] for k in covered)
    present = [e if e.direction @ line.direction > 0 else e.reversed() for e in forward]
    stops: list[Point | None] = [None, *(p for e in present for p in (e.start, e.end)), None]
    gaps = (_gap(graph, line, *ends) for ends in zip(stops[::2], stops[1::2], strict=True))
    half = 0.0 if traits.kind == "opening" else DRAWN / 2
    new = []
    for corners in gaps:
        for gap in (Segment(*pair) for pair in pairwise(corners)):
            aside = offset_of(gap, line) if len(corners) == 2 else 0.0
            new.append(Edge(gap.start, gap.end, (None, None), (half + aside, half - aside), traits))
    return _closed_off(rebuilt(graph, new), new) if new else graph


def _gap(graph: FloorGraph, line: Segment, start: Point | None, end: Point | None) -> list[Point]:
    """The corners of a line's stretch between two junctions. With None, it runs to its own end."""
    low = span_on(line, shapely.Point(start))[0] if start else 0.0
    high = span_on(line, shapely.Point(end))[0] if end else line.length
    if start and end:
        return [start, end] if high - low > _STUB / 10 else []
    fixed = start or end
    if fixed and high - low < (SHORTFALL if len(leaving(graph, fixed)) > 1 else _STUB):
        return []
    gap = Segment(*(as_point(line.start + at * line.direction) for at in (low, high)))
    first, last = start or _met(graph, Segment(gap.end, gap.start)), end or _met(graph, gap)
    # An end that takes a junction takes the whole line along, which so keeps its direction.
    asides = (np.subtract(at, gap.start) @ gap.normal for at in (fixed, last, first) if at)
    gap = shifted(gap, next((one for one in asides if abs(one) > 1e-6), 0.0) * gap.normal)
    start, end = start or _met(graph, Segment(gap.end, gap.start)), end or _met(graph, gap)
    corners = [start or gap.start, end or gap.end]
    if np.subtract(corners[1], corners[0]) @ line.direction <= _STUB:
        return []
    # An end that is so taken away from what it met stays joined to that.
    return [
        *([first] if first and not start else []),
        *corners,
        *([last] if last and not end else []),
    ]


def _met(graph: FloorGraph, line: Segment) -> Point | None:
    """Where a line's end meets the graph: on the nearest edge that crosses it, or at a junction."""
    found: list[tuple[bool, float, Point]] = []
    for edge in (graph.edges[k] for k in near(graph, shapely.Point(line.end), 2 * THICKEST_WALL)):
        (at,), (off,) = relative(edge.ends, line.ends[1:])
        if abs(sine := float(line.direction @ edge.normal)) > _CROSSING:
            further = -off / sine
            at += further * line.direction @ edge.direction
            short = abs(further) - edge.offsets[int(off < 0)] / abs(sine)
            if short <= SHORTFALL and further > -line.length / 2 and 0 < at < edge.length:
                point = as_point(edge.start + at * edge.direction)
                point = (
                    edge.start if at < _STUB else edge.end if at > edge.length - _STUB else point
                )
                found.append((False, abs(further), point))
        butt = np.outer([max(edge.offsets[0], SNAP), -max(edge.offsets[1], SNAP)], edge.normal)
        for junction in edge.start, edge.end:
            is_near = distances((junction + butt)[None], line.ends[1])[0] <= SHORTFALL
            if is_near and (junction - line.middle) @ line.direction > 0:
                gap = math.dist(junction, line.end)
                found.append((gap > _STUB, gap, junction))
    return min(found)[2] if found else None


def _closed_off(graph: FloorGraph, new: Sequence[Edge]) -> FloorGraph:
    """Make a space of each outside area that new edges enclose."""
    lines = shapely.MultiLineString(ends_of(new).tolist())
    own = (graph.edges[k] for k in near(graph, lines, 1e-3))
    outside = [e for e in own if not any(e.spaces) and lines.dwithin(shapely.Point(e.middle), 1e-3)]

    def closed(voids: list[Polygon]) -> list[Polygon]:
        """The voids beside the new edges. Of a courtyard's two parts, the smaller."""
        chosen = []
        for edge in outside:
            sides = [shapely.Point(edge.middle + side * edge.normal) for side in (1e-4, -1e-4)]
            if beside := [void for void in voids if void.contains(sides).sum() == 1]:
                chosen.append(min(beside, key=lambda void: void.area))
        return chosen

    return filled(graph, closed) if outside else graph


def with_outer_faces(graph: FloorGraph, lines: Sequence[Segment]) -> FloorGraph:
    """Put the face of each new outer wall on the line that was drawn."""

    def face(edge: Edge) -> Edge:
        centre = (edge.offsets[0] - edge.offsets[1]) / 2
        is_drawn = edge.traits == WALL and abs(sum(edge.offsets) - DRAWN) < 1e-9
        return replace(edge, offsets=(centre, -centre)) if is_drawn else edge

    own = (k for line in lines for k in along(graph, line, SAME_LINE))
    return graph.changed((k for k in own if not all(graph.edges[k].spaces)), face)


def turned_into(
    graph: FloorGraph, indices: Sequence[int], traits: Traits, line: Segment | None = None
) -> FloorGraph:
    """Give edges another kind. An open boundary that gets a body gets it along `line`."""

    def turned(edge: Edge) -> Edge:
        offsets = edge.offsets
        if edge.traits.kind == "opening" != traits.kind and not sum(offsets):
            centre = offset_of(edge, line) if line else offsets[0]
            half = DRAWN / 2 if all(edge.spaces) else 0.0
            offsets = half + centre, half - centre
        return replace(edge, offsets=offsets, traits=traits)

    if traits.kind == "wall":  # it becomes one with the seen wall in which it lies
        beside = [k for k in in_line(graph, indices) if is_seen_wall(graph.edges[k])]
        if seen := [graph.edges[k].traits for k in beside]:
            indices = [*indices, *extended_by(graph, beside, lambda edge: edge.traits in seen)]
            witnesses = tuple(sorted({key for one in seen for key in one.seen_by}))
            traits = replace(seen[0], seen_by=witnesses, edited=True)
    return graph.changed(set(indices), turned)


def in_line(graph: FloorGraph, indices: Sequence[int]) -> list[int]:
    """The edges that go straight on from the ends of a stretch."""
    own = (graph.half_edge(2 * index + back) for index in indices for back in (0, 1))
    return [
        half // 2
        for edge in own
        for half in leaving(graph, edge.end)
        if half // 2 not in indices and graph.half_edge(half).direction @ edge.direction > STRAIGHT
    ]


def without_wall(graph: FloorGraph, indices: Sequence[int]) -> FloorGraph:
    """Replace a wall with an open boundary. A small void behind it becomes floor."""
    if outer := [e for k in indices if any((e := graph.edges[k]).spaces) and not all(e.spaces)]:
        (space,), middle = spaces_of(outer[:1]), shapely.Point(outer[0].middle)
        area = excerpt(graph, {space}).regions[space].area
        graph = filled(
            graph, lambda voids: [v for v in voids if v.area < area and v.dwithin(middle, 1e-4)]
        )
        for void in filter(is_provisional, spaces_of(graph.edges[k] for k in indices)):
            graph = FloorGraph(tuple(_renamed(edge, void, space) for edge in graph.edges))

    edges: list[Edge | None] = list(graph.edges)
    for index in indices:
        edge = graph.edges[index]
        (left, right), (on_left, on_right) = edge.offsets, edge.spaces
        line = (left - right) / 2 if on_left and on_right else left if on_left else -right
        opened = replace(edge, offsets=(line, -line), traits=VACATED)
        edges[index] = None if on_left == on_right else opened
    return FloorGraph(tuple(filter(None, edges)))


def _renamed(edge: Edge, old: str, new: str) -> Edge:
    left, right = (new if space == old else space for space in edge.spaces)
    return replace(edge, spaces=(left, right)) if old in edge.spaces else edge


def walls_instead(graph: FloorGraph, lines: Sequence[Segment]) -> FloorGraph:
    """Walls that were just drawn on these lines take over from one that was removed.

    The floor between the two joins the space beyond the removed one.
    """
    least = sum(line.length for line in lines) / 3
    if len(lines) == 1:
        graph = _joined_up(graph, lines[0])
    parts = sorted(filter(is_provisional, spaces_of(graph.edges)))
    beyond = {part: across(graph, part, VACATED.__eq__) for part in parts}
    for part, lengths in beyond.items():
        siblings = [one for one in parts if parent_of(one) == parent_of(part)]
        is_between = not parent_of(part) or not all(beyond[one] for one in siblings)
        if is_between and max(lengths.values(), default=0) >= least:
            other = max(lengths, key=lengths.__getitem__)
            if not (other and is_provisional(other)):
                graph = joined(graph, other, part) if other else graph.relabelled({part: None})
    return graph


def _joined_up(graph: FloorGraph, line: Segment) -> FloorGraph:
    """Join a new free wall to the ends of the removed wall behind it."""
    own = [graph.edges[k] for k in along(graph, line, SAME_LINE)]
    if len(own) != 1 or any(own[0].spaces):
        return graph
    wall, reach = own[0], own[0].length
    nearby = (graph.edges[k] for k in near(graph, LineString(wall.ends), reach))
    open_ = [e for e in nearby if e.traits == VACATED and not all(e.spaces)]
    ends: Floats = ends_of(e for e in open_ if shared_length(wall, e, reach) > e.length / 2)
    if not len(ends):
        return graph
    corners = sorted(map(as_point, ends.reshape(-1, 2)), key=lambda at: float(wall.direction @ at))
    for pair in (corners[0], wall.start), (corners[-1], wall.end):
        graph = laid(graph, Segment(*pair), WALL, over=False)
    return graph


def with_room(graph: FloorGraph, outline: Polygon) -> tuple[FloorGraph, str]:
    """Wall in an outline where it has no edges yet, and make one space of all that is inside."""
    sides = [Segment(*pair) for pair in pairwise(map(as_point, np.array(outline.exterior.coords)))]
    for side in sides:
        graph = laid(graph, side, WALL, SHORTFALL, over=False)

    def is_inside(face: Polygon) -> bool:
        return bool((face & outline).area > face.area / 2)

    graph = filled(graph, lambda voids: list(filter(is_inside, voids)))
    regions = excerpt(
        graph, spaces_of(graph.edges[k] for k in near(graph, outline, THICKEST_WALL))
    ).regions
    inside = {space: face for space, face in regions.items() if is_inside(face)}
    whole = shapely.union_all(list(inside.values()))
    if not isinstance(whole, Polygon) or (whole & outline).area < outline.area / 2:
        raise CorrectionError("that outline closes no room; set its corners a little farther out")
    # A space that lies wholly inside keeps its id, and a part of a larger one is new.
    heir = max(inside, key=lambda space: (not is_provisional(space), inside[space].area))
    return with_outer_faces(graph.relabelled(dict.fromkeys(inside, heir)), sides), heir
