"""A storey as a planar graph. Edges are walls, doors and openings, and faces are spaces."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats, Ints, Segment, left_of
from comnsense_ros.core.geometry.noding import SNAP, split_at_crossings
from comnsense_ros.core.geometry.polygons import enclosed_by_each, largest
from comnsense_ros.core.geometry.segments import (
    abreast,
    directions_of,
    ends_of,
    lengths_of,
    lines_of,
    relative,
)
from comnsense_ros.core.model.report import Verdict
from comnsense_ros.core.model.trace import ScanKey

Status = Literal["measured", "inferred"]
EdgeKind = Literal["wall", "door", "opening"]
Labeller = Callable[[Sequence[Polygon]], Sequence[str | None]]
"""A function that names each face's space, or gives None for a face outside the plan."""

PARTITION = 0.12  # m: the thickness of a wall that was not measured
THICKEST_WALL = 0.7  # m
_STRAIGHT = 1e-3  # rad


@dataclass(frozen=True)
class Traits:
    """What an edge is, and how it was seen. The plan's features take these over."""

    kind: EdgeKind = "wall"
    status: Status = "inferred"
    confidence: float = 0.5
    seen_by: tuple[ScanKey, ...] = ()
    height: float = 0.0
    verdict: Verdict = Verdict.UNCHECKED
    tolerance: float | None = None
    closed: bool = False
    head: float | None = None
    edited: bool = False
    solid: bool = False
    """A person gave its thickness, so it has one even with no space behind it."""


@dataclass(frozen=True)
class Edge(Segment):
    """A line between two junctions. A door is an edge between two edges of its wall."""

    spaces: tuple[str | None, str | None] = (None, None)
    """The ids of the spaces on its left and on its right."""
    offsets: tuple[float, float] = (PARTITION / 2, PARTITION / 2)
    """How far its left face lies to the left, and its right face to the right.

    Where they add up to 0, only its left face is known.
    """
    traits: Traits = Traits()

    def reversed(self) -> Edge:
        return Edge(self.end, self.start, self.spaces[::-1], self.offsets[::-1], self.traits)

    @property
    def is_needed(self) -> bool:
        """Whether it parts two spaces, or else is a measured wall."""
        is_seen_wall = self.traits.kind == "wall" and self.traits.status == "measured"
        return is_seen_wall or self.spaces[0] != self.spaces[1]

    def as_face(self) -> Edge:
        """The edge with no thickness behind its left face."""
        return replace(self, offsets=(self.offsets[0], -self.offsets[0]))


@dataclass(frozen=True)
class FloorGraph:
    """Edges meet only at their ends, which are then exactly equal.

    Half-edge 2i runs along edge i and 2i + 1 against it, each with its own side on its left.
    """

    edges: tuple[Edge, ...] = ()

    @classmethod
    def of(cls, edges: Sequence[Edge], label: Labeller | None = None) -> FloorGraph:
        """Join edges wherever they meet. Of two on one line, the first stays.

        Without `label`, each keeps the spaces that it has.
        """
        pieces, sources = split_at_crossings(ends_of(edges))
        sides = _sides(pieces, label) if label else [edges[k].spaces for k in sources]
        return cls(
            tuple(
                Edge((x0, y0), (x1, y1), spaces, edges[k].offsets, edges[k].traits)
                for ((x0, y0), (x1, y1)), k, spaces in zip(
                    pieces.tolist(), sources.tolist(), sides, strict=True
                )
            )
        )

    def half_edge(self, index: int) -> Edge:
        edge = self.edges[index // 2]
        return edge.reversed() if index % 2 else edge

    @cached_property
    def half_ends(self) -> Floats:
        ends = ends_of(self.edges)
        return np.stack([ends, ends[:, ::-1]], axis=1).reshape(-1, 2, 2)

    @cached_property
    def half_spaces(self) -> list[str | None]:
        return [space for edge in self.edges for space in edge.spaces]

    @cached_property
    def _tails(self) -> Ints:
        return np.unique(self.half_ends[:, 0] @ (1, 1j), return_inverse=True)[1]

    @cached_property
    def following(self) -> Ints:
        """For each half-edge, the next one round the face on its left."""
        x, y = directions_of(self.half_ends).T
        order = np.lexsort((np.arctan2(y, x), self._tails))
        tails, places = self._tails[order], np.arange(len(order))
        first, last = np.searchsorted(tails, tails), np.searchsorted(tails, tails, "right") - 1
        clockwise = np.empty_like(order)
        clockwise[order] = order[np.where(places == first, last, places - 1)]
        return np.asarray(clockwise[places ^ 1])

    @cached_property
    def ahead(self) -> Ints:
        """For each half-edge, the one that goes straight on from its end, or -1."""
        directions, own = directions_of(self.half_ends), np.arange(len(self.half_ends))
        found, other = np.full(len(own), -1), self.following
        for _ in range(np.bincount(self._tails).max(initial=0)):
            is_straight = (directions * directions[other]).sum(axis=1) > np.cos(_STRAIGHT)
            found[is_straight] = other[is_straight]
            other = self.following[other ^ 1]
        return np.where(found[found ^ 1] == own ^ 1, found, -1)

    @cached_property
    def runs(self) -> list[list[int]]:
        """The straight lines of the graph, each as its half-edges in order."""
        ahead, runs = self.ahead.tolist(), []
        for first in (half for half in range(len(ahead)) if ahead[half ^ 1] < 0):
            run = [first]
            while ahead[run[-1]] >= 0:
                run.append(ahead[run[-1]])
            if first < run[-1] ^ 1:
                runs.append(run)
        return runs

    @cached_property
    def cycles(self) -> list[list[int]]:
        """The half-edges round each face, anticlockwise, and round each hole, clockwise."""
        following, cycles = dict(enumerate(self.following.tolist())), []
        for half in range(len(following)):
            cycle = []
            while half in following:
                cycle.append(half)
                half = following.pop(half)
            if cycle:
                cycles.append(cycle)
        return cycles

    @cached_property
    def regions(self) -> dict[str, Polygon]:
        """Each space's face, which reaches to the lines of its edges."""
        return self.faces_within(self.half_ends)

    def faces_within(self, sides: Floats) -> dict[str, Polygon]:
        """Each space's polygon, if each half-edge is moved to its (2, 2) place in `sides`."""
        shells: dict[str, BaseGeometry] = {}
        holes: list[tuple[str, Polygon]] = []
        cycles = [cycle for cycle in self.cycles if self.half_spaces[cycle[0]]]
        halves, sizes = [half for cycle in cycles for half in cycle], [*map(len, cycles)]
        rings = enclosed_by_each(sides[halves].reshape(-1, 2), [2 * size for size in sizes])
        for cycle, ring, is_shell in zip(cycles, rings, self._are_shells(cycles), strict=True):
            space = self.half_spaces[cycle[0]] or ""
            if is_shell:
                shells[space] = ring
            else:
                holes.append((space, ring))
        for space, hole in holes:
            shells[space] -= hole
        return {space: largest(shell) for space, shell in shells.items()}

    def _are_shells(self, cycles: Sequence[Sequence[int]]) -> list[bool]:
        """Whether each cycle runs anticlockwise round some area."""
        owners = np.arange(len(cycles)).repeat([*map(len, cycles)])
        origins = self.half_ends[[cycle[0] for cycle in cycles], :1][owners]
        (x0, x1), (y0, y1) = (self.half_ends[[k for cycle in cycles for k in cycle]] - origins).T
        return list(np.bincount(owners, x0 * y1 - x1 * y0, len(cycles)) / 2 > SNAP**2)

    def beside(self, line: Segment, reach: float) -> Ints:
        """The edges that run along a line, within `reach` of it."""
        return abreast(line.ends[None], self.half_ends[::2], reach)[1]

    def cut_at(self, line: Segment, reach: float) -> tuple[FloorGraph, list[int]]:
        """Part the edges along a line abreast of its ends, and give those between them."""
        edges, between = list(self.edges), []
        for index in self.beside(line, reach).tolist():
            edge = edges[index]
            low, high = np.sort(relative(edge.ends, line.ends)[0])
            cuts = [at for at in (low, high) if 10 * SNAP < at < edge.length - 10 * SNAP]
            points = [edge.start, *(edge.point_at(at) for at in cuts)]
            parts = [replace(edge, start=a, end=b) for a, b in pairwise([*points, edge.end])]
            edges[index] = inner = parts.pop(int(low in cuts))
            edges += parts
            if low < (inner.middle - edge.start) @ edge.direction < high:
                between.append(index)
        return FloorGraph(tuple(edges)), between

    def changed(self, indices: Iterable[int], change: Callable[[Edge], Edge]) -> FloorGraph:
        """The graph with `change` applied to some edges, whose ends must stay where they are."""
        edges = list(self.edges)
        for index in indices:
            edges[index] = change(edges[index])
        return FloorGraph(tuple(edges))

    def relabelled(self, ids: Mapping[str, str | None]) -> FloorGraph:
        """Rename spaces. The edges between two that become one, or both become outside, go."""
        edges = []
        for edge in self.edges:
            left, right = (space and ids.get(space, space) for space in edge.spaces)
            if (left, right) == edge.spaces:
                edges.append(edge)
            elif left != right or (left and edge.spaces[0] == edge.spaces[1]):
                edges.append(replace(edge, spaces=(left, right)))
        return FloorGraph(tuple(edges))

    def validate(self) -> None:
        """Raise a ValueError unless walls meet at junctions and each space is one closed face."""
        ends = self.half_ends[::2]
        if not np.array_equal(split_at_crossings(ends)[0], ends):
            raise ValueError("two edges cross or overlap")
        closed: list[str | None] = []
        for cycle, is_shell in zip(self.cycles, self._are_shells(self.cycles), strict=True):
            spaces = {self.half_spaces[half] for half in cycle}
            if len(spaces) > 1:
                raise ValueError(f"one face belongs to several spaces: {spaces}")
            if spaces != {None} and is_shell:
                closed += spaces
        if len(set(closed)) < len(closed) or {*closed, None} != {*self.half_spaces, None}:
            raise ValueError("a space is open, or lies in several faces")
        if any(sum(edge.offsets) < 0 for edge in self.edges):
            raise ValueError("a wall's faces have passed each other")


def _sides(ends: Floats, label: Labeller) -> list[tuple[str | None, str | None]]:
    faces = shapely.get_parts(shapely.polygonize(lines_of(ends)))
    names = [*label(list(faces)), None]
    aside = left_of(directions_of(ends)) * np.minimum(lengths_of(ends), 1)[:, None] * SNAP / 100
    spots = (ends.mean(axis=1) + np.stack([aside, -aside])).reshape(-1, 2)
    found = np.full(len(spots), -1)
    face, spot = shapely.STRtree(np.asarray(shapely.points(spots))).query(faces, "contains")
    found[spot] = face
    return [(names[left], names[right]) for left, right in found.reshape(2, -1).T.tolist()]
