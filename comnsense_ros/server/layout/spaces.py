"""What each face of the graph is, and how well it was seen."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from shapely import Polygon

from comnsense_ros.core.geometry import Ints, left_of
from comnsense_ros.core.geometry.segments import directions_of, lengths_of, points_along
from comnsense_ros.core.model.evidence import Layer
from comnsense_ros.core.model.floor_graph import THICKEST_WALL, FloorGraph
from comnsense_ros.core.model.graph_features import face_ends
from comnsense_ros.core.model.plan import Space, SpaceKind
from comnsense_ros.server.layout.prior import Label
from comnsense_ros.server.layout.scene import Scene
from comnsense_ros.server.layout.stretches import COVERAGE, HIDDEN_SIGMA

SEEN_FLOOR = 0.5  # of a measured space
BOUNDED = 0.5  # of its outline, along which rays ended on its walls or on what stands before them
ENTERED = 0.6  # m of path
OPEN_SIGMA = 0.1  # m, of a boundary across open floor
UNSEEN_SHAPE = 0.2
"""Where no outline was seen, a space may have another shape: this share of its area is in doubt."""


def kinds_of(regions: Ints, scene: Scene) -> list[SpaceKind]:
    rooms, hallways = (
        np.bincount(regions.ravel(), scene.prior[k].ravel()) for k in (Label.ROOM, Label.HALLWAY)
    )
    return ["hallway" if is_hallway else "room" for is_hallway in hallways > rooms]


def describe_spaces(
    graph: FloorGraph, names: Mapping[str, int], regions: Ints, kinds: list[SpaceKind], scene: Scene
) -> list[Space]:
    """`names` holds each space's region."""
    patch, flat = scene.patch, regions.ravel()
    floor = np.bincount(flat, scene.floor.ravel())
    seen, mapped = (
        np.bincount(flat, (scene.floor * one).ravel()) / np.maximum(floor, 1e-9)
        for one in (scene.seen, patch.layers[Layer.MAPPED] > 0)
    )
    walked = np.bincount(flat, (patch.walked & (scene.floor > 0.5)).ravel()) * scene.grid.cell
    faces = face_ends(graph)
    lengths = lengths_of(faces)
    spots, half = points_along(faces, 2 * scene.grid.cell)
    inward = (
        np.arange(0, THICKEST_WALL, scene.grid.cell)[:, None, None]
        * left_of(directions_of(graph.half_ends))[half]
    )
    is_bounded = (patch.struck[scene.grid.cells(spots + inward)] > 0.3).any(axis=0)
    bounded = np.bincount(half, is_bounded) / np.bincount(half)
    halves_of: dict[str | None, list[int]] = defaultdict(list)
    for number, name in enumerate(graph.half_spaces):
        halves_of[name].append(number)
    spaces = []
    for name, region in names.items():
        if not (halves := halves_of[name]):
            continue
        traits, own = [graph.edges[one // 2].traits for one in halves], lengths[halves]
        is_seen = np.array([one.status == "measured" and one.kind != "opening" for one in traits])
        outline_seen = float(np.average([one.status == "measured" for one in traits], weights=own))
        is_visited = walked[region] >= ENTERED or mapped[region] >= SEEN_FLOOR
        is_enclosed = np.average(np.maximum(bounded[halves], is_seen), weights=own) >= BOUNDED
        is_measured = (
            is_visited and is_enclosed and (seen[region] >= SEEN_FLOOR or outline_seen > BOUNDED)
        )
        spaces.append(
            Space(
                name,
                kinds[region] if is_visited else "room",
                Polygon(),
                "measured" if is_measured else "inferred",
                round(outline_seen if is_measured else (1 + outline_seen) / 2, 3),
                tuple(sorted({key for one in traits for key in one.seen_by})),
                area_tolerance=round(
                    _area_tolerance(
                        graph,
                        halves,
                        own.tolist(),
                        (1 - outline_seen) * floor[region] * scene.grid.cell**2,
                    ),
                    3,
                ),
            )
        )
    return spaces


def _area_tolerance(
    graph: FloorGraph, halves: list[int], lengths: list[float], unseen: float
) -> float:
    """Each side sweeps its length times its error, and its best seen stretch holds it in place."""
    sides: dict[tuple[float, ...], list[tuple[float, float]]] = defaultdict(list)
    for half, length in zip(halves, lengths, strict=True):
        edge = graph.half_edge(half)
        sigma = (edge.traits.tolerance or COVERAGE * OPEN_SIGMA) / COVERAGE
        sides[tuple(np.round([*edge.direction, edge.offsets[0]], 3))].append((length, sigma))
    swept = (
        sum(x for x, _ in side) * min(HIDDEN_SIGMA, *(s for _, s in side))
        for side in sides.values()
    )
    return COVERAGE * math.hypot(UNSEEN_SHAPE * unseen, *swept)
