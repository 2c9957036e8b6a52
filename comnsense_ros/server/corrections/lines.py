"""Corrections to walls, doors and openings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from shapely import LineString

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.geometry.strips import offset_of, part_of, shared_length, shifted, span_on
from comnsense_ros.core.model.floor_graph import THICKEST_WALL, Edge, FloorGraph, Traits
from comnsense_ros.core.model.graph_dragging import with_corner_moved, with_wall_moved
from comnsense_ros.core.model.graph_drawing import (
    SAME_LINE,
    SHORTFALL,
    in_line,
    laid,
    turned_into,
    walls_instead,
    with_outer_faces,
    without_wall,
)
from comnsense_ros.core.model.graph_edits import (
    DOOR,
    NARROWEST,
    OPENING,
    WALL,
    is_provisional,
)
from comnsense_ros.core.model.graph_search import along, cut_along, extended_by, leaving, spaces_of
from comnsense_ros.core.model.plan import Level
from comnsense_ros.server.corrections import spaces
from comnsense_ros.server.corrections.edits import metres
from comnsense_ros.server.corrections.features import segment_of
from comnsense_ros.server.corrections.redrawing import is_in_a_wall, redrawn
from comnsense_ros.server.corrections.step import Step

WIDEST_DOOR = 10.0  # m
FARTHEST_MOVE = 10.0  # m
THINNEST_WALL = 0.02  # m
_MITRE = 0.4  # m by which a line may end short of its last junction
_TRAITS = {"wall": WALL, "door": DOOR, "opening": OPENING}


def draw(level: Level, step: Step) -> Level:
    lines = [Segment(*pair) for pair in pairwise(step.shape.coords)]
    graph = _drawn(level.graph, lines, step)
    is_parted = any(map(is_provisional, spaces_of(graph.edges)))
    if not is_parted and (lacking := step.parts_lacking(level)) and level.spaces:
        # The space has grown past the line's end. It stays parted, along an open boundary.
        shape = step.shape_of(lacking[-1])
        whole = max(level.spaces, key=lambda space: (space.outline & shape).area)
        graph = _drawn(spaces.cut_across(level.graph, whole, lines[-1]), lines, step)
    if step.edit.action != "wall":
        _require_hung(graph, step.line, step.edit.action)
    return redrawn(level, graph, step)


def _drawn(graph: FloorGraph, lines: Sequence[Segment], step: Step) -> FloorGraph:
    if step.edit.action != "wall":
        return _opened(graph, step.line, _TRAITS[step.edit.action])
    for line in lines:
        graph = laid(graph, line, WALL)
    return with_outer_faces(graph if step.once_parted else walls_instead(graph, lines), lines)


def _opened(graph: FloorGraph, line: Segment, traits: Traits) -> FloorGraph:
    """Lay a door or opening. It replaces any door that it mostly covers."""
    _require_width(line.length, traits.kind)
    for index, (low, high) in along(graph, line, SHORTFALL).items():
        edge = graph.edges[index]
        if edge.traits.kind == "door" and high - low > edge.length - NARROWEST:
            graph = _closed(graph, [index])
    return laid(graph, line, traits, SHORTFALL)


def _require_width(width: float, kind: str) -> None:
    if kind != "wall" and not NARROWEST <= width <= (WIDEST_DOOR if kind == "door" else np.inf):
        raise CorrectionError(
            f"a door is {NARROWEST:g} to {WIDEST_DOOR:g} m wide, and an opening no narrower; "
            f"this one is {width:.2f} m"
        )


def _require_hung(graph: FloorGraph, line: Segment, kind: str) -> None:
    edges = [graph.edges[k] for k in along(graph, line, SHORTFALL)]
    ends = [len(leaving(graph, at)) for edge in edges for at in (edge.start, edge.end)]
    if not spaces_of(edges) or min(ends) < 2:
        raise CorrectionError(f"the {kind} is in no wall of a space, and does not span a gap")


def _closed(graph: FloorGraph, door: Sequence[int]) -> FloorGraph:
    """Remove a door. One in a wall becomes wall, and one across a corridor an opening."""
    in_a_wall = any(graph.edges[k].traits.kind == "wall" for k in in_line(graph, door))
    return turned_into(graph, door, WALL if in_a_wall else OPENING)


def _edges_of(level: Level, step: Step, line: Segment | None) -> tuple[FloorGraph, list[int]]:
    """The edges of the target's kind along a line. Any that run on far past it are cut."""
    if line is None:
        line = step.require(level, step.target)
    kind = step.target.group.removesuffix("s")
    graph, found = cut_along(level.graph, line, SAME_LINE, _MITRE)
    found = [k for k in found if graph.edges[k].traits.kind == kind]
    traits = [graph.edges[k].traits for k in found]
    return graph, extended_by(graph, found, lambda e: e.length < _MITRE and e.traits in traits)


def _own_edges(
    level: Level, step: Step, line: Segment | None = None
) -> tuple[FloorGraph, list[int]]:
    graph, found = _edges_of(level, step, line)
    if not found:
        raise CorrectionError(
            f"{step.target.id} is only the end of a thicker wall; change that one"
        )
    return graph, found


def _stretch(level: Level, step: Step) -> Segment:
    """The target as it lies today, but no longer than it was then."""
    then, now = step.line, step.find(level, step.target)
    return part_of(now, span_on(now, then)) if now and step.target.group == "walls" else now or then


def remove(level: Level, step: Step) -> Level:
    edges_of = _own_edges if step.find(level, step.target) else _edges_of
    graph, found = edges_of(level, step, _stretch(level, step))
    if not found:
        return level  # it is gone, as was asked
    if step.target.group == "doors":
        return redrawn(level, _closed(graph, found), step)
    sides = graph.edges[found[0]].spaces
    if step.target.group == "walls" or sides[0] == sides[1]:
        return redrawn(level, without_wall(graph, found), step)
    if not all(sides):
        raise CorrectionError(f"{step.target.id} closes its space; make it a wall, or move it")
    pair = sorted((s for s in level.spaces if s.id in sides), key=lambda s: -s.outline.area)
    return spaces.merged(level, pair[0], pair[1], step)


def change_kind(level: Level, step: Step) -> Level:
    line = _stretch(level, step)
    _require_width(line.length, step.value)
    graph, found = cut_along(level.graph, line, SAME_LINE, _MITRE)
    if not found:
        _own_edges(level, step)
    return redrawn(level, turned_into(graph, found, _TRAITS[step.value]), step)


def confirm(level: Level, step: Step) -> Level:
    graph, found = _own_edges(level, step)
    return redrawn(level, graph.changed(found, spaces.confirmed), step)


def set_thickness(level: Level, step: Step) -> Level:
    """A wall of which one face is known keeps that face, and any other keeps its centre."""
    if not THINNEST_WALL <= (thickness := metres(step.value)) <= THICKEST_WALL:
        raise CorrectionError(f"a wall is {THINNEST_WALL:g} to {THICKEST_WALL:g} m thick")
    graph, found = _own_edges(level, step)
    pairs = {frozenset(graph.edges[k].spaces) for k in found}
    doors = extended_by(
        graph, found, lambda e: e.traits.kind == "door" and frozenset(e.spaces) in pairs
    )

    def thickened(edge: Edge) -> Edge:
        (left, right), more = edge.offsets, thickness - sum(edge.offsets)
        share = 0.5 if all(edge.spaces) and left + right else 0.0 if edge.spaces[0] else 1.0
        traits = replace(edge.traits, edited=True, solid=True)
        traits = traits if edge.traits.kind == "wall" else edge.traits
        return replace(
            edge, offsets=(left + share * more, right + (1 - share) * more), traits=traits
        )

    return redrawn(level, graph.changed(doors, thickened), step)


def move(level: Level, step: Step) -> Level:
    """Move a line to where the person put it, wherever later scans have drawn it."""
    then, distance = step.line, metres(step.value)
    if step.target.group == "doors":
        return _move_door(level, step, shifted(then, distance * then.direction))
    if step.target.group == "windows":
        goal = shifted(then, distance * then.direction)
        if not is_in_a_wall(level.graph, goal):
            raise CorrectionError(f"{step.target.id} would leave its wall")
        return step.amend(level, start=goal.start, end=goal.end)
    if abs(distance) > FARTHEST_MOVE:
        raise CorrectionError(f"a wall moves by {FARTHEST_MOVE:g} m at most; check the unit")
    goal = shifted(then, distance * then.normal)
    lines = getattr(level, step.target.group)
    recut = (one for at in (then, goal) for one in lines if shared_length(at, one, SAME_LINE) > 0.1)
    line = step.find(level, step.target) or max(recut, key=lambda one: one.length, default=None)
    line = line or step.require(level, step.target)
    graph, found = _own_edges(level, step, line)
    drag = with_wall_moved(graph, found, offset_of(line, goal) * line.normal)
    return redrawn(level, drag.graph, step, drag.carried)


def _move_door(level: Level, step: Step, goal: Segment) -> Level:
    graph, traits = level.graph, DOOR
    if door := step.find(level, step.target):
        graph, found = _own_edges(level, step)
        traits = replace(graph.edges[found[0]].traits, status="measured", edited=True)
        graph = _closed(graph, found)
    else:  # the scans no longer show it, but a person has vouched for it
        step.expect(step.target, LineString(goal.ends))
    graph, found = cut_along(graph, goal, SHORTFALL, 0.02)
    lengths: Counter[frozenset[str | None]] = Counter()
    for edge in (graph.edges[k] for k in found if graph.edges[k].traits.kind != "door"):
        lengths[frozenset(edge.spaces)] += round(1000 * edge.length)
    if max(lengths.values(), default=0) < 1000 * (goal.length - SAME_LINE):
        raise CorrectionError(f"{step.target.id} would leave its wall, or run into another")
    found = [k for k in found if frozenset(graph.edges[k].spaces) == lengths.most_common(1)[0][0]]
    graph = turned_into(graph, found, traits)
    return redrawn(level, graph, step, lambda one: _at(one, goal) if one is door else one)


def _at(line: Segment, goal: Segment) -> Segment:
    return replace(line, start=goal.start, end=goal.end)


def move_corner(level: Level, step: Step) -> Level:
    line = segment_of(step.shape)
    if line.length > FARTHEST_MOVE:
        raise CorrectionError(f"a corner moves by {FARTHEST_MOVE:g} m at most; check the unit")
    drag = with_corner_moved(level.graph, line.start, line.direction * line.length)
    return redrawn(level, drag.graph, step, drag.carried)
