"""Moving the walls and corners of a floor graph, with all that is joined to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely import LineString

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import AnySegment, Floats, Point, Segment, as_point
from comnsense_ros.core.geometry.noding import SNAP
from comnsense_ros.core.geometry.segments import PARALLEL, ends_of, relative
from comnsense_ros.core.geometry.strips import shifted
from comnsense_ros.core.model.floor_graph import THICKEST_WALL, Edge, FloorGraph
from comnsense_ros.core.model.graph_edits import WALL, rebuilt
from comnsense_ros.core.model.graph_search import (
    distances,
    extended_by,
    leaving,
    near,
    straight_on,
)

_FLUSH = 0.1  # m; a wall that comes this near to another's line takes that line
_SLIDING = 0.03  # m off a wall, within which a corner slides along it


@dataclass(frozen=True)
class Drag:
    graph: FloorGraph
    before: Sequence[Edge] = ()
    after: Sequence[Edge] = ()

    def carried(self, line: AnySegment) -> AnySegment:
        """Where a line now lies, if it ran along the edges that were moved."""
        ends = ends_of(self.before)
        if not len(ends):
            return line
        edge = self.before[int(distances(ends, line.middle).argmin())]
        (at,), (off,) = relative(edge.ends, line.middle[None])
        is_on = (
            -edge.offsets[1] - _FLUSH < off < edge.offsets[0] + _FLUSH and 0 <= at <= edge.length
        )
        if not is_on or abs(line.direction @ edge.direction) < PARALLEL:
            return line
        new = self.after[self.before.index(edge)]
        aside = relative(edge.ends, line.ends)[1] + new.offsets[0] - edge.offsets[0]
        start, end = line.ends + np.outer(aside - relative(new.ends, line.ends)[1], new.normal)
        return replace(line, start=as_point(start), end=as_point(end))


def with_wall_moved(graph: FloorGraph, indices: Sequence[int], shift: Floats) -> Drag:
    """Move edges sideways, with all that continue them between the same spaces."""
    pairs = {frozenset(graph.edges[k].spaces) for k in indices}
    chain = extended_by(graph, indices, lambda edge: frozenset(edge.spaces) in pairs)
    junctions = {at for k in chain for at in (graph.edges[k].start, graph.edges[k].end)}
    wall = graph.edges[chain[0]]
    low, *_, high = sorted(junctions, key=lambda at: float(wall.direction @ at))
    distance = float(shift @ wall.normal)

    # Its faces go where they were put, and its line to any junction near, so no sliver is left.
    goal = shifted(Segment(low, high), distance * wall.normal)
    others = graph.half_ends[::2][near(graph, LineString(goal.ends), _FLUSH)].reshape(-1, 2)
    at, off = relative(goal.ends, others)
    misses = off[(at > -_FLUSH) & (at < goal.length + _FLUSH) & (np.abs(off) < _FLUSH)].tolist()
    miss = min(misses, key=abs, default=0.0)
    if max(abs(wall.offsets[0] - miss), abs(wall.offsets[1] + miss)) > THICKEST_WALL / 2:
        miss = 0.0

    shifts = {}
    for junction in junctions:
        arms = [
            graph.half_edge(h).direction for h in leaving(graph, junction) if h // 2 not in chain
        ]
        crossing = [arm for arm in arms if abs(arm @ wall.direction) < PARALLEL]
        rail = max(crossing, key=lambda arm: arm @ wall.normal * distance, default=wall.normal)
        shifts[junction] = rail * (distance + miss) / (rail @ wall.normal)
    return _dragged(graph, chain, shifts, -miss * wall.normal)


def with_corner_moved(graph: FloorGraph, corner: Point, shift: Floats) -> Drag:
    """Move the corner nearest a point. Its walls turn about their next corners."""
    nearby = graph.half_ends[::2][near(graph, shapely.Point(corner), THICKEST_WALL)].reshape(-1, 2)
    corners = [at for at in map(as_point, nearby) if not _is_mid_wall(graph, at)]
    junction = min(corners, key=lambda at: float(np.hypot(*np.subtract(at, corner))), default=None)
    if junction is None or np.hypot(*np.subtract(junction, corner)) > THICKEST_WALL:
        raise CorrectionError(f"no corner lies within {THICKEST_WALL} m of the first point")
    arms = {half: graph.half_edge(half) for half in leaving(graph, junction)}
    rail = min(arms.values(), key=lambda arm: abs(shift @ arm.normal))
    if abs(shift @ rail.normal) < _SLIDING:
        shift = rail.direction * (shift @ rail.direction)
    turning = [half for half, arm in arms.items() if abs(shift @ arm.normal) > SNAP]
    chain, shifts = [], {junction: shift}
    for half in turning or arms:
        run = [half, *straight_on(graph, half, lambda edge: _is_mid_wall(graph, edge.start))]
        stops = np.cumsum([graph.edges[one // 2].length for one in run])
        for one, stop in zip(run[:-1], stops, strict=False):
            shifts[graph.half_edge(one).end] = shift * (1 - stop / stops[-1] if turning else 0)
        chain += [one // 2 for one in run]
    return _dragged(graph, chain, shifts, np.zeros(2))


def _is_mid_wall(graph: FloorGraph, junction: Point) -> bool:
    arms = [graph.half_edge(half).direction for half in leaving(graph, junction)]
    return len(arms) == 2 and bool(arms[0] @ arms[1] < -1 + 1e-6)


def _dragged(
    graph: FloorGraph, chain: Sequence[int], shifts: Mapping[Point, Floats], faces: Floats
) -> Drag:
    """Move junctions with the `chain` of edges between them. Its faces move by `faces` more."""

    def place(junction: Point) -> Point:
        return as_point(junction + shifts[junction]) if junction in shifts else junction

    before, after = [graph.edges[k] for k in chain], []
    for edge in before:
        start, end, aside = place(edge.start), place(edge.end), float(faces @ edge.normal)
        if np.subtract(end, start) @ edge.direction < min(edge.length / 2, 10 * SNAP):
            raise CorrectionError("that would turn a wall inside out; move it less far")
        offsets = edge.offsets[0] + aside, edge.offsets[1] - aside
        after.append(Edge(start, end, edge.spaces, offsets, replace(edge.traits, edited=True)))

    gone, drawn = list(chain), []
    for junction, shift in shifts.items():
        halves = [half for half in leaving(graph, junction) if half // 2 not in chain]
        if not halves or np.hypot(*shift) < 2 * SNAP:
            continue
        half = min(halves, key=lambda half: graph.half_edge(half).direction @ shift)
        arm = graph.half_edge(half)
        is_shortened = abs(shift @ arm.normal) < SNAP and 0 < shift @ arm.direction < arm.length
        if is_shortened and len(halves) == 1 and arm.spaces[0] == arm.spaces[1]:
            gone.append(half // 2)  # a wall within one space would keep its old end as a stub
            drawn.append(replace(arm, start=place(junction)))
            continue
        graph, link = _link(graph, half, place(junction))
        drawn.append(link)
    return Drag(rebuilt(graph, drawn, after, gone), before, after)


def _link(graph: FloorGraph, half: int, to: Point) -> tuple[FloorGraph, Edge]:
    """The edge from a junction's new place to its old one, which keeps an arm of it joined."""
    arm = graph.half_edge(half)
    link = replace(arm, start=to, end=arm.start)
    if link.direction @ arm.direction < PARALLEL:
        traits = replace(arm.traits, edited=True) if arm.traits.kind == "opening" else WALL
        depth = sum(arm.offsets) / 2 if all(arm.spaces) else 0.0
        return graph, replace(link, offsets=(depth, depth), traits=traits)
    if arm.traits.kind == "door":
        return graph, replace(link, traits=WALL)
    if any(
        graph.half_edge(h).direction @ arm.direction < -PARALLEL for h in leaving(graph, arm.start)
    ):
        return graph, link
    # The arm grows, and stays one wall.
    own = extended_by(graph, [half // 2], lambda edge: edge.traits == arm.traits)
    traits = replace(arm.traits, edited=True)
    return graph.changed(own, lambda edge: replace(edge, traits=traits)), replace(
        link, traits=traits
    )
