"""Changing a floor graph so that its spaces follow its edges.

A face that an edit makes has a provisional name, as `room_3+...`, or `+...` where no space was.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import shapely
from shapely import Polygon

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry.noding import SNAP, groups_of, split_at_crossings
from comnsense_ros.core.geometry.segments import ends_of, lengths_of, near_pairs
from comnsense_ros.core.model.floor_graph import PARTITION, Edge, FloorGraph, Traits
from comnsense_ros.core.model.graph_features import face_ends
from comnsense_ros.core.model.graph_search import bounding, distances, excerpt, near, spaces_of

WALL = Traits("wall", "measured", 1.0, edited=True)
DOOR = Traits("door", "measured", 1.0, edited=True)
OPENING = Traits("opening", "measured", 1.0, edited=True)
VACATED = Traits("opening", "inferred", edited=True)
"""The opening that a removed wall leaves. A wall that is drawn near it replaces it."""

SMALLEST_SPACE = 0.25  # m²
NARROWEST = 0.3  # m of a space, a door or an opening
_SHORTEST_LEAF = 0.5  # m; a shorter piece that a new wall cuts off a door is walled up
_SHORTEST_KEPT = 1.0  # m of a wall between two spaces, for it to outlast their merging

Sides = tuple[str | None, str | None]


def is_provisional(space: str) -> bool:
    return "+" in space


def parent_of(space: str) -> str:
    """The space that a provisional one is a part of, or an empty string."""
    return space.partition("+")[0]


def _provisional(parent: str, face: Polygon) -> str:
    return "{}+{},{}".format(parent_of(parent), *face.representative_point().coords[0])


def _faces(edges: Sequence[Edge]) -> tuple[dict[str | None, Polygon], list[Sides]]:
    """The closed faces by number, and the numbers on each edge's sides."""
    faces: dict[str | None, Polygon] = {}

    def number(found: Sequence[Polygon]) -> list[str | None]:
        faces.update((str(k), face) for k, face in enumerate(found))
        return list(faces)

    numbered = FloorGraph.of(edges, number)
    if not np.array_equal(numbered.half_ends[::2], ends_of(edges)):
        raise CorrectionError("that would only just miss another line; shift it a little")
    return faces, [edge.spaces for edge in numbered.edges]


def _between(edge: Edge, spaces: Sides) -> Edge:
    """The edge between these spaces. An outer wall that gains a space gains a back face."""
    if spaces == edge.spaces:
        return edge
    left, right = edge.offsets
    if all(spaces) and not all(edge.spaces) and edge.traits.kind != "opening" and not left + right:
        left, right = (left, PARTITION - left) if edge.spaces[0] else (PARTITION - right, right)
    return replace(edge, spaces=spaces, offsets=(left, right))


def rebuilt(
    graph: FloorGraph,
    drawn: Sequence[Edge],
    moved: Sequence[Edge] = (),
    gone: Collection[int] = (),
) -> FloorGraph:
    """Take out some edges, and put in others. Only the spaces around these are looked at.

    A `moved` edge takes its spaces along, and a `drawn` one gets those in which it lands.
    """
    new, old = [*moved, *drawn], [graph.edges[k] for k in gone]
    zone = shapely.MultiLineString(ends_of([*new, *old]).tolist())
    met = near(graph, zone.convex_hull if gone else zone, 10 * SNAP)
    met += [int(distances(graph.half_ends[::2], edge.middle).argmin()) for edge in new]
    touched = spaces_of(graph.edges[k] for k in met)
    local = {*met, *bounding(graph, touched)}
    kept = [graph.edges[k] for k in sorted(local.difference(gone))]

    sources = [*kept, *new]
    pieces, owners = _pieces(sources)
    _, sides = _faces(pieces)
    is_moved = [len(kept) <= k < len(kept) + len(moved) for k in owners]
    is_kept = [k < len(kept) for k in owners]
    names = _names(pieces, sides, is_kept, is_moved, touched)
    if lost := touched.difference(names.values()):
        raise CorrectionError(f"that would pass through the far side of {min(lost)}")

    edges = []
    for piece, own, stays in zip(pieces, sides, is_kept, strict=True):
        foreign = [was if stays and was not in touched else None for was in piece.spaces]
        left, right = map(names.get, own, foreign)
        # What a moved wall has swept over no longer parts anything.
        if left != right or piece.spaces in ((left, right), (None, None)):
            edges.append(_between(piece, (left, right)))
    if several := {name for name, count in Counter(names.values()).items() if name and count > 1}:
        edges = _parted(edges, several)
    return FloorGraph((*(edge for k, edge in enumerate(graph.edges) if k not in local), *edges))


def _parted(edges: Sequence[Edge], spaces: Collection[str]) -> list[Edge]:
    """Replace each of these spaces that lies in several faces by provisional parts."""
    faces, sides = _faces(edges)
    owners = {
        face: space
        for edge, own in zip(edges, sides, strict=True)
        for face, space in zip(own, edge.spaces, strict=True)
        if space and space in spaces
    }
    counts = Counter(owners.values())
    return _named(
        edges, sides, {f: _provisional(s, faces[f]) for f, s in owners.items() if counts[s] > 1}
    )


def _named(
    edges: Sequence[Edge], sides: Sequence[Sides], names: Mapping[str | None, str | None]
) -> list[Edge]:
    return [
        _between(edge, (names.get(left, edge.spaces[0]), names.get(right, edge.spaces[1])))
        for edge, (left, right) in zip(edges, sides, strict=True)
    ]


def _pieces(edges: Sequence[Edge]) -> tuple[list[Edge], list[int]]:
    """The edges parted where they meet, and the index of each piece's edge."""
    ends, owners = split_at_crossings(ends_of(edges))
    pieces = []
    for ((x0, y0), (x1, y1)), edge in zip(ends.tolist(), (edges[k] for k in owners), strict=True):
        if ((x0, y0), (x1, y1)) != (edge.start, edge.end):
            piece = replace(edge, start=(x0, y0), end=(x1, y1))
            if edge.traits.kind == "door" and piece.length < min(_SHORTEST_LEAF, edge.length / 2):
                piece = replace(piece, traits=WALL)
            edge = piece
        pieces.append(edge)
    return pieces, owners.tolist()


def _names(
    pieces: Sequence[Edge],
    sides: Sequence[Sides],
    is_kept: Sequence[bool],
    is_moved: Sequence[bool],
    touched: Collection[str],
) -> dict[str | None, str | None]:
    """The space of each face: that of its moved edges, or else of most of its other ones.

    Faces of spaces that are not `touched` are left out, since only a part of their edges is here.
    """
    votes: dict[str | None, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    claims: dict[str | None, set[str | None]] = defaultdict(set)
    for piece, own, stays, moves in zip(pieces, sides, is_kept, is_moved, strict=True):
        for face, space in zip(own, piece.spaces, strict=True):
            if moves:
                claims[face].add(space)
            elif stays and space:
                votes[face][space] += piece.length
    names: dict[str | None, str | None] = {}
    for face in {*votes, *claims}:
        is_outside = face is None or any(space not in touched for space in votes[face])
        if len(claimed := claims[face] | ({None} if is_outside else set())) > 1:
            spaces = " and ".join(sorted(filter(None, claimed)))
            raise CorrectionError(f"that would pass through the far side of {spaces}")
        if not is_outside:
            names[face] = (
                claimed.pop() if claimed else max(votes[face], key=votes[face].__getitem__)
            )
    return names


def filled(graph: FloorGraph, choose: Callable[[list[Polygon]], list[Polygon]]) -> FloorGraph:
    """Make spaces of the chosen ones among the closed faces that belong to none."""
    outer = {k: graph.edges[k] for k in bounding(graph, {None})}
    faces, sides = _faces(edges := list(outer.values()))
    voids: dict[str | None, Polygon] = {
        face: faces[face]
        for edge, own in zip(edges, sides, strict=True)
        for face, space in zip(own, edge.spaces, strict=True)
        if face and not space
    }
    chosen = choose(list(voids.values()))
    names = {face: _provisional("", void) for face, void in voids.items() if void in chosen}
    outer = dict(zip(outer, _named(edges, sides, names), strict=True))
    return FloorGraph(tuple(outer.get(k, edge) for k, edge in enumerate(graph.edges)))


def joined(graph: FloorGraph, first: str, second: str) -> FloorGraph:
    """Make `second` a part of `first`.

    The wall between them goes, unless it was seen and they already meet in the open. Even then,
    the stubs beside their opening go.
    """
    shared = [k for k in bounding(graph, {second}) if first in graph.edges[k].spaces]
    if not shared:
        raise CorrectionError(f"{first} and {second} are not next to each other")
    if any(graph.edges[k].traits.kind == "opening" for k in shared):
        walls = [k for k in shared if is_seen_wall(graph.edges[k])]
        ends = ends_of(graph.edges[k] for k in walls)
        groups = groups_of(len(walls), *near_pairs(ends, ends, SNAP))
        is_long = np.bincount(groups, lengths_of(ends))[groups] >= _SHORTEST_KEPT
        graph = graph.changed(
            compress(walls, is_long), lambda edge: replace(edge, spaces=(first, first))
        )
    return graph.relabelled({second: first})


def is_seen_wall(edge: Edge) -> bool:
    return (edge.traits.kind, edge.traits.status) == ("wall", "measured")


def without_scraps(graph: FloorGraph) -> FloorGraph:
    """Join each new face that is too small to the space that it opens to, or make it solid."""
    for space in sorted(filter(is_provisional, spaces_of(graph.edges))):
        own = excerpt(graph, {space})
        floor = own.faces_within(face_ends(own))[space] & own.regions[space]
        if floor.area < SMALLEST_SPACE or floor.buffer(-NARROWEST / 2).is_empty:
            beyond = across(graph, space, lambda traits: traits.kind == "opening")
            graph = graph.relabelled({space: max(beyond, key=beyond.__getitem__, default=None)})
    return graph


def across(
    graph: FloorGraph, space: str, is_wanted: Callable[[Traits], bool]
) -> dict[str | None, float]:
    """The length of such edges between a space and each of its neighbours."""
    lengths: dict[str | None, float] = defaultdict(float)
    for edge in (graph.edges[k] for k in bounding(graph, {space})):
        if is_wanted(edge.traits) and edge.spaces[0] != edge.spaces[1]:
            lengths[edge.spaces[edge.spaces[0] == space]] += edge.length
    return lengths
