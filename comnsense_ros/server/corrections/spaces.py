"""Corrections to spaces."""

from __future__ import annotations

import math
from dataclasses import replace

import shapely
from shapely import LineString

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.geometry.strips import part_of, span_on
from comnsense_ros.core.model.floor_graph import Edge, FloorGraph
from comnsense_ros.core.model.graph_drawing import laid, with_room
from comnsense_ros.core.model.graph_edits import OPENING, joined, without_scraps
from comnsense_ros.core.model.graph_features import face_ends
from comnsense_ros.core.model.graph_search import bounding, excerpt
from comnsense_ros.core.model.plan import Level, Space
from comnsense_ros.server.corrections.features import renumbered, swapped
from comnsense_ros.server.corrections.ids import Known
from comnsense_ros.server.corrections.redrawing import redrawn
from comnsense_ros.server.corrections.step import SAME_FEATURE, Step


def merge(level: Level, step: Step) -> Level:
    first, second = (space_around(level, one, step) for one in step.edit.targets)
    if first is not second:
        level = merged(level, first, second, step)
    return renumbered(level, {first.id: step.target.id})


def space_around(level: Level, known: Known, step: Step) -> Space:
    """The known space, or else the one that now contains it."""
    shape = step.shape_of(known)
    around = (s for s in level.spaces if (s.outline & shape).area > SAME_FEATURE * shape.area)
    found: Space = step.find(level, known) or next(around, None) or step.require(level, known)
    return found


def merged(level: Level, first: Space, second: Space, step: Step) -> Level:
    """Join two spaces under the first one's id. The result is measured only if both were."""
    areas = first.outline.area, second.outline.area
    tolerances = [s.area_tolerance for s in (first, second) if s.area_tolerance is not None]
    is_measured = first.status == second.status == "measured"
    whole = replace(
        first if areas[0] >= areas[1] else second,
        id=first.id,
        kind=first.kind,
        name=first.name or second.name,
        status="measured" if is_measured else "inferred",
        confidence=(first.confidence * areas[0] + second.confidence * areas[1]) / sum(areas),
        seen_by=tuple(sorted({*first.seen_by, *second.seen_by})),
        area_tolerance=None,
        edited=True,
    )
    graph = joined(level.graph, first.id, second.id)
    level = redrawn(swapped(level, "spaces", first, whole), graph, step)
    whole = next(space for space in level.spaces if space.id == first.id)
    tolerance = math.hypot(*tolerances) if tolerances and is_measured else None
    return swapped(level, "spaces", whole, replace(whole, area_tolerance=tolerance))


def split(level: Level, step: Step) -> Level:
    if step.once_parted and not step.parts_lacking(level):
        return level
    space = step.require(level, step.target)
    graph = without_scraps(cut_across(level.graph, space, step.line))
    new = set(graph.edges).difference(
        level.graph.edges[k] for k in bounding(level.graph, {space.id})
    )
    parted = redrawn(level, graph, step)
    is_ring = any(edge.traits == OPENING and edge.spaces == (space.id,) * 2 for edge in new)
    if len(parted.spaces) == len(level.spaces) and not (is_ring and space.outline.interiors):
        raise CorrectionError(f"the line does not cut {space.id} in two")
    return parted


def cut_across(graph: FloorGraph, space: Space, line: Segment) -> FloorGraph:
    """Lay open boundaries where a line crosses a space. It runs on to the nearest walls."""
    own = excerpt(graph, {space.id})
    floor = own.faces_within(face_ends(own))[space.id]
    low, high = span_on(line, floor)
    crossing = LineString(part_of(line, (low - 1, high + 1)).ends) & floor
    for span in sorted(span_on(line, one) for one in shapely.get_parts(crossing) if one.length):
        if min(span[1], line.length) - max(span[0], 0) > 0.02:
            graph = laid(graph, part_of(line, span), OPENING, over=False)
    return graph


def add_room(level: Level, step: Step) -> Level:
    graph, name = with_room(level.graph, step.shape)
    inside = excerpt(graph, {name}).regions[name]
    level = redrawn(level, graph, step)
    return confirm(level, max(level.spaces, key=lambda s: (s.outline & inside).area), step)


def confirm(level: Level, space: Space, step: Step) -> Level:
    """Mark an inferred space and the lines around it as measured."""
    if space.status == "measured":
        return level
    own = [level.graph.edges[k] for k in bounding(level.graph, {space.id})]
    seen = sum(e.length for e in own if e.traits.status == "measured" and not e.traits.edited)
    share = round(seen / sum(edge.length for edge in own), 3)
    sure = replace(space, status="measured", confidence=share, edited=True)
    graph = level.graph.changed(bounding(level.graph, {space.id}), confirmed)
    return redrawn(_without_queries(swapped(level, "spaces", space, sure), space), graph, step)


def confirmed(edge: Edge) -> Edge:
    if edge.traits.status == "measured":
        return edge
    traits = replace(edge.traits, status="measured", confidence=1.0, tolerance=None, edited=True)
    return replace(edge, traits=traits)


def remove(level: Level, step: Step) -> Level:
    """Remove a space. Walls and doors that it shares with another stay."""
    space = step.require(level, step.target)
    return redrawn(_without_queries(level, space), level.graph.relabelled({space.id: None}), step)


def _without_queries(level: Level, space: Space) -> Level:
    """The level without the queries that lie mostly in the space."""
    queries = [q for q in level.queries if (q.area & space.outline).area <= q.area.area / 2]
    ranked = (replace(q, rank=k) for k, q in enumerate(sorted(queries, key=lambda q: q.rank), 1))
    return replace(level, queries=tuple(ranked))
