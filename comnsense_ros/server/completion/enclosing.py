"""Building the rooms and doors that completion chose into the level's graph."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import shapely
from shapely import Polygon

from comnsense_ros.core.geometry import Floats, left_of
from comnsense_ros.core.geometry.noding import SNAP
from comnsense_ros.core.geometry.polygons import enclosed_by, largest
from comnsense_ros.core.geometry.raster import polygon_edges
from comnsense_ros.core.geometry.segments import (
    abreast,
    directions_of,
    ends_of,
    extended,
    lengths_of,
    lines_of,
)
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.floor_graph import PARTITION, THICKEST_WALL, Edge, FloorGraph, Traits
from comnsense_ros.core.model.graph_features import drawn
from comnsense_ros.core.model.plan import Level, Space

_SLIVER = 0.5  # m; a narrower strip is no part of a room


@remembered
def built_in(level: Level) -> Level:
    """The level with its graph rebuilt to hold exactly its spaces and inferred doors."""
    wanted, present = {space.id for space in level.spaces}, set(level.graph.half_spaces)
    new = [space for space in level.spaces if space.id not in present]
    guessed = [door for door in level.doors if door.status == "inferred"]
    if wanted == present - {None} and all(space.status == "measured" for space in level.spaces):
        return level
    graph = level.graph.relabelled({name: None for name in present - wanted if name})
    graph = enclosing(graph, new)
    for door in guessed:
        graph, between = graph.cut_at(door, THICKEST_WALL / 2)
        traits = Traits("door", "inferred", door.confidence, door.seen_by, head=door.head)
        is_free = [k for k in between if graph.edges[k].traits.kind == "wall"]
        graph = graph.changed(is_free, partial(replace, traits=traits))
    edges = (_facing(edge, present) for edge in graph.edges)
    return drawn(level, FloorGraph(tuple(edges)), f"{level.index}/")


def _facing(edge: Edge, seen: set[str | None]) -> Edge:
    """The edge as a single face, if it lies between a space that was seen and a guessed one."""
    left, right = (space in seen for space in edge.spaces)
    if left == right or not all(edge.spaces):
        return edge
    return (edge if left else edge.reversed()).as_face()


def enclosing(graph: FloorGraph, rooms: Sequence[Space]) -> FloorGraph:
    """Add rooms outside the graph's spaces. They share the walls that stand along their sides."""
    regions, walls = dict(graph.regions), ends_of(graph.edges)
    tree, added = shapely.STRtree([*regions.values()]), list[Polygon]()
    edges = list(graph.edges)
    for room in rooms:
        region = _on_walls(room.outline, walls)
        for other in (*tree.geometries[tree.query(region)], *added):
            if region.intersects(other):  # along a shared side, only a snapped overlay is valid
                region = largest(region.difference(other, grid_size=SNAP / 1000))
        solid = largest(region.buffer(-_SLIVER / 2, join_style="mitre"))
        region = largest(solid.buffer(_SLIVER / 2, join_style="mitre").simplify(SNAP / 10))
        if region.area > room.outline.area / 3:
            regions[room.id] = region
            added.append(region)
            sides = polygon_edges([region])
            walls = np.concatenate([walls, sides])
            traits = Traits(confidence=round(room.confidence / 2, 3))
            edges += (replace(edge, traits=traits) for edge in _flush(sides, graph))
    if not added:
        return graph
    inside = shapely.STRtree(added).query(lines_of(ends_of(graph.edges)), "intersects")[0]
    lone = {k for k in inside.tolist() if graph.edges[k].spaces == (None, None)}
    names, tree = list(regions), shapely.STRtree([*regions.values()])

    def label(faces: Sequence[Polygon]) -> list[str | None]:
        """Name each space's largest face."""
        face, region = tree.query(shapely.point_on_surface(np.array(faces, object)), "within")
        by_size = np.argsort(shapely.area(np.array(faces, object))[face], kind="stable")
        face_of = dict(zip(region[by_size].tolist(), face[by_size].tolist(), strict=True))
        owners = {number: names[k] for k, number in face_of.items()}
        return [owners.get(number) for number in range(len(faces))]

    # A wall that was seen from afar is kept only as a side of the room.
    hidden = {
        k
        for k in lone
        if not shapely.dwithin(shapely.boundary(added), shapely.Point(edges[k].middle), SNAP).any()
    }
    joined = FloorGraph.of([edge for k, edge in enumerate(edges) if k not in hidden], label)
    return FloorGraph(tuple(edge for edge in joined.edges if edge.is_needed))


def _flush(sides: Floats, graph: FloorGraph) -> Iterator[Edge]:
    """The sides as edges, each with its face flush with the wall that it continues."""
    side, half, _, _ = abreast(extended(sides, _SLIVER), graph.half_ends, 2 * SNAP, same_way=True)
    pairs = zip(side.tolist(), map(graph.half_edge, half.tolist()), strict=True)
    offsets = {k: wall.offsets[0] for k, wall in pairs if wall.spaces[0]}
    for k, ((a, b), (c, d)) in enumerate(sides.tolist()):
        offset = offsets.get(k, PARTITION / 2)
        yield Edge((a, b), (c, d), offsets=(offset, PARTITION - offset))


def _on_walls(outline: Polygon, walls: Floats) -> Polygon:
    """The outline grown to the centres of its walls, with each side on a wall beside or in line."""
    sides = polygon_edges([Polygon(largest(outline.simplify(PARTITION)).exterior)])
    sides = sides - left_of(directions_of(sides))[:, None] * PARTITION / 2
    side, wall, spans, _ = abreast(extended(sides, _SLIVER), walls, THICKEST_WALL * 0.7)
    lines = sides.copy()
    for k in np.unique(side).tolist():
        best = wall[side == k][np.argmax(np.ptp(spans[side == k], axis=1))]
        if lengths_of(walls[best]) > _SLIVER:
            lines[k] = walls[best]
    after = np.roll(lines, -1, axis=0)
    directions, normals = directions_of(lines), left_of(directions_of(after))
    sines = (directions * normals).sum(axis=1)
    is_corner = np.abs(sines) > 0.3
    reach = ((after[:, 0] - lines[:, 0]) * normals).sum(axis=1) / np.where(is_corner, sines, 1)
    corners = np.where(is_corner[:, None], lines[:, 0] + reach[:, None] * directions, sides[:, 1])
    return enclosed_by(corners)
