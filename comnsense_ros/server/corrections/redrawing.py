"""Deriving a level's features again around the edges that changed. They keep their ids."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.geometry.segments import ends_of, lines_of
from comnsense_ros.core.model.floor_graph import THICKEST_WALL, FloorGraph
from comnsense_ros.core.model.graph_edits import (
    NARROWEST,
    is_provisional,
    parent_of,
    without_scraps,
)
from comnsense_ros.core.model.graph_features import Line, drawn
from comnsense_ros.core.model.graph_search import along, excerpt, near, spaces_of
from comnsense_ros.core.model.plan import Door, Level, Space, Wall, Window
from comnsense_ros.server.corrections.features import (
    LINES,
    Group,
    counterparts,
    kind_of,
    rewritten,
    shape_of,
)
from comnsense_ros.server.corrections.step import SAME_FEATURE, Step

_REACH = math.sqrt(2) * THICKEST_WALL
"""A line that is farther from an edge does not depend on it."""


def redrawn(
    level: Level,
    graph: FloorGraph,
    step: Step,
    carried: Callable[[Any], Any] = lambda line: line,
    also: Sequence[BaseGeometry] = (),
) -> Level:
    """The level with this graph. `carried` tells where a line has moved to.

    The spaces around the shapes in `also` are outlined again too.
    """
    level, graph = _with_parts_named(level, without_scraps(graph), step)
    before, after = (set(map(id, own.edges)) for own in (level.graph, graph))
    changed = [
        e for e in (*level.graph.edges, *graph.edges) if (id(e) in before) != (id(e) in after)
    ]
    if not (shapes := [*lines_of(ends_of(changed)), *also]):
        return level
    zone = shapely.STRtree(shapes)
    stale = {group: _within(zone, getattr(level, group)) for group in (*LINES, "windows")}

    reached = lines_of(ends_of(line for group in LINES for line in stale[group]))
    edges = near(graph, shapely.geometrycollections(shapes), 2 * _REACH)
    edges += near(graph, shapely.GeometryCollection(list(reached)), _REACH) if len(reached) else []
    ids = spaces_of(graph.edges[k] for k in edges)
    ids.update(s.id for s in level.spaces for shape in also if s.outline.envelope.intersects(shape))
    spaces = tuple(space for space in level.spaces if space.id in ids)
    part = drawn(Level(0, 0.0, spaces, fixtures=level.fixtures), excerpt(graph, ids, edges))

    touched = spaces_of(changed)
    level = _with_outlines(replace(level, graph=graph), part.spaces, ids, touched - ids)
    for group in LINES:
        fresh = _within(zone, getattr(part, group))
        level = _with_lines(level, group, stale[group], fresh, carried, step)

    def follow(window: Window) -> list[Window]:
        if (moved := carried(window)) is not window:
            return [replace(moved, edited=True)]
        return [window] if is_in_a_wall(part.graph, window) else []

    windows = set(map(id, stale["windows"]))
    return rewritten(level, "windows", lambda one: follow(one) if id(one) in windows else [one])


def is_in_a_wall(graph: FloorGraph, window: Segment) -> bool:
    spans = along(graph, window, NARROWEST).items()
    walled = sum(high - low for k, (low, high) in spans if graph.edges[k].traits.kind == "wall")
    return walled > window.length / 2


def _within(zone: shapely.STRtree, lines: Sequence[Any]) -> list[Any]:
    found = zone.query(lines_of(ends_of(lines)), "dwithin", _REACH)[0]
    return [lines[k] for k in np.unique(found).tolist()]


def _with_parts_named(level: Level, graph: FloorGraph, step: Step) -> tuple[Level, FloorGraph]:
    """Make a space of each provisional face. A part inherits the fields of its whole."""
    present = spaces_of(graph.edges)
    if not (provisional := sorted(filter(is_provisional, present))):
        return level, graph
    regions, ids = excerpt(graph, set(provisional)).regions, {}
    spaces = {space.id: space for space in level.spaces}
    for parent, names in groupby(provisional, parent_of):
        parts, whole = {name: regions[name] for name in names}, spaces.get(parent)
        if whole and parent not in present:
            ids[step.heir_of(parent, parts)] = parent
        for name in sorted(parts.keys() - ids.keys(), key=lambda name: -parts[name].area):
            like = whole or Space("", "room", parts[name], confidence=0.0)
            ids[name] = step.id_for("spaces", like.kind, parts[name])
            spaces[ids[name]] = replace(like, id=ids[name], name=None, edited=True)
    return replace(level, spaces=tuple(spaces.values())), graph.relabelled(ids)


def _with_outlines(
    level: Level, fresh: Sequence[Space], wanted: Collection[str], gone: Collection[str]
) -> Level:
    outlines = {space.id: space.outline for space in fresh}

    def follow(space: Space) -> list[Space]:
        if space.id not in wanted:
            return [] if space.id in gone else [space]
        old, new = space.outline, outlines.get(space.id)
        if new and shapely.normalize(new).equals_exact(shapely.normalize(old), 1e-6):
            return [space]
        if not new or (new.buffer(-NARROWEST / 2).is_empty and old.buffer(-NARROWEST / 2)):
            raise CorrectionError(f"that would leave no floor in {space.id}; merge or remove it")
        tolerance = space.area_tolerance and space.area_tolerance * math.sqrt(new.area / old.area)
        return [replace(space, outline=new, area_tolerance=tolerance, edited=True)]

    return rewritten(level, "spaces", follow)


def _with_lines(
    level: Level,
    group: Group,
    stale: Sequence[Line],
    fresh: Sequence[Line],
    carried: Callable[[Line], Line],
    step: Step,
) -> Level:
    """Put the fresh lines in place of the stale ones, and give each the id of its counterpart."""
    heirs: dict[str, list[Line]] = {old.id: [] for old in stale}
    unchanged = {_key(old): old for old in stale}
    changed = []
    for new in fresh:
        if (old := unchanged.get(_key(new))) and not heirs[old.id]:
            heirs[old.id].append(_like(new, old))
        else:
            changed.append(new)
    shapes, left = list(map(shape_of, changed)), [old for old in stale if not heirs[old.id]]
    ids = step.earlier_ids(group, shapes, SAME_FEATURE)
    rest = [k for k in range(len(changed)) if k not in ids]
    pairs = counterparts([shape_of(carried(old)) for old in left], [shapes[k] for k in rest])
    for k, own in enumerate(rest):
        if k in pairs:
            heirs[left[pairs[k]].id].append(_like(changed[own], left[pairs[k]]))
        else:
            ids[own] = step.id_for(group, kind_of(changed[own]), shapes[own])
    added = [replace(changed[k], id=id_) for k, id_ in sorted(ids.items())]
    lines = (new for old in getattr(level, group) for new in heirs.get(old.id, [old]))
    members: dict[str, Any] = {group: (*lines, *added)}
    return replace(level, **members)


def _key(line: Line) -> object:
    return frozenset((round(x, 5), round(y, 5)) for x, y in (line.start, line.end))


def _like(new: Line, old: Line) -> Line:
    """The new line with the old one's id and direction, and with a door's swing and motor."""
    if new.direction @ old.direction < 0 and not (isinstance(new, Wall) and not new.thickness):
        new = replace(new, start=new.end, end=new.start)
    if math.dist(new.start, old.start) + math.dist(new.end, old.end) < 1e-6:
        new = replace(new, start=old.start, end=old.end)
    if not isinstance(new, Wall) and not isinstance(old, Wall):
        is_same = set(new.connects) == set(old.connects)
        new = replace(new, connects=old.connects if is_same else new.connects)
    if isinstance(new, Door) and isinstance(old, Door):
        edited = new.edited or old.edited
        new = replace(new, swing=old.swing, automatic=old.automatic, edited=edited)
    return old if (new := replace(new, id=old.id)) == old else new
