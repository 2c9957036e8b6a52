"""What each face of the graph is, and how well it was seen."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from shapely import Polygon

from comnsense_ros.core.geometry import Bools, Floats, Ints, left_of
from comnsense_ros.core.geometry.raster import label_sums
from comnsense_ros.core.geometry.segments import directions_of, lengths_of, points_along
from comnsense_ros.core.model.evidence import Layer
from comnsense_ros.core.model.floor_graph import FloorGraph, Traits
from comnsense_ros.core.model.graph_features import face_ends
from comnsense_ros.core.model.plan import Space, SpaceKind
from comnsense_ros.server.layout.prior import Label
from comnsense_ros.server.layout.scene import Scene
from comnsense_ros.server.layout.stretches import COVERAGE, HIDDEN_SIGMA

MOST = 0.5
"""Of a measured space's outline, rays ended on this share, or on furniture that stands there."""
FURNITURE = 1.0  # m deep
SLENDER = 25.0  # a perimeter squared over its area, as in a rectangle of 4 to 1
ENTERED = 0.6  # m of path
OPEN_SIGMA = 0.1  # m, of a boundary across open floor
RELIEF = 0.008  # of a space's area: the standard deviation from niches and pilasters
UNSEEN_SHAPE = 0.2
"""Where no outline was seen, a space may have another shape: this share of its area is in doubt."""


@dataclass(frozen=True)
class Region:
    """A space's kind and floor, from its cells."""

    number: int
    kind: SpaceKind
    floor: float
    """In square metres."""
    seen: float
    """The share of that floor."""
    is_visited: bool
    """Somebody went in, or a map or a cloud shows it."""


def describe_regions(regions: Ints, scene: Scene, prefix: str) -> dict[str, Region]:
    """Each region by its provisional id."""
    count = int(regions.max()) + 1

    def summed(cells: Floats | Bools | float) -> Floats:
        return label_sums(regions, scene.floor * cells, count) * scene.grid.cell**2

    floor, seen = summed(1.0), summed(scene.seen)
    mapped = summed(scene.patch.layers[Layer.MAPPED] > 0)
    is_visited = (summed(scene.patch.walked) > ENTERED * scene.grid.cell) | (mapped > floor / 3)
    is_hallway = summed(scene.prior[Label.HALLWAY] - scene.prior[Label.ROOM]) > 0
    described = {}
    for k in range(1, len(floor)):
        kind: SpaceKind = "hallway" if is_hallway[k] and is_visited[k] else "room"
        own = Region(k, kind, float(floor[k]), float(seen[k] / floor[k]), bool(is_visited[k]))
        described[f"{prefix}{kind}_{k}"] = own
    return described


def spaces_of(graph: FloorGraph, regions: Mapping[str, Region], scene: Scene) -> Iterator[Space]:
    """The graph's spaces, with empty outlines that `drawn` fills in."""
    faces = face_ends(graph)
    lengths, (spots, half) = lengths_of(faces), points_along(faces, 2 * scene.grid.cell)
    depths = np.arange(0, 1.5 * FURNITURE, scene.grid.cell)
    directions = directions_of(graph.half_ends)
    probes = spots + depths[:, None, None] * left_of(directions)[half]
    cells = scene.grid.cells(probes)
    is_bounded = (scene.patch.struck[cells][depths < FURNITURE] > 0.3).any(axis=0)
    is_bounded &= scene.patch.free[cells][depths > scene.grid.cell].any(axis=0)
    bounded = np.bincount(half, is_bounded) / np.bincount(half)
    halves_of: dict[str, list[int]] = defaultdict(list)
    for number, name in enumerate(graph.half_spaces):
        if name:
            halves_of[name].append(number)
    offsets = np.ravel([edge.offsets for edge in graph.edges])
    sides = [*map(tuple, np.column_stack([directions, offsets]).round(3).tolist())]
    for name, halves in sorted(halves_of.items()):
        region, own = regions[name], lengths[halves] + 1e-9
        traits = [graph.edges[one // 2].traits for one in halves]
        is_seen = np.array([one.status == "measured" for one in traits])
        is_built = is_seen & [one.kind == "door" for one in traits]
        seen = float(is_seen @ own / own.sum())
        is_enclosed = np.maximum(bounded[halves], is_built) @ own >= MOST * own.sum()
        is_measured = region.is_visited and is_enclosed and region.seen >= MOST / 2
        # The prior takes any bare floor for a hallway, but that is long or leads somewhere.
        ways = len({id(one) for one in traits if one.kind != "wall"})
        is_passed_through = ways > 1 or own.sum() ** 2 > SLENDER * region.floor
        yield Space(
            name,
            region.kind if is_passed_through else "room",
            Polygon(),
            "measured" if is_measured else "inferred",
            round(seen if is_measured else (1 + seen) / 2, 3),
            tuple(sorted({key for one in traits for key in one.seen_by})),
            area_tolerance=_area_tolerance(
                zip([sides[half] for half in halves], traits, own.tolist(), strict=True),
                math.hypot(RELIEF, UNSEEN_SHAPE * (1 - seen)) * region.floor,
            ),
        )


def _area_tolerance(edges: Iterable[tuple[Hashable, Traits, float]], shape: float) -> float:
    """The 95% tolerance of an area: each side's length times the error of its best stretch.

    An edge comes as its side, its traits and its length.
    """
    sides: dict[Hashable, list[tuple[float, float]]] = defaultdict(list)
    for side, traits, length in edges:
        sides[side].append((length, (traits.tolerance or COVERAGE * OPEN_SIGMA) / COVERAGE))
    swept = (
        sum(x for x, _ in side) * min(HIDDEN_SIGMA, *(s for _, s in side))
        for side in sides.values()
    )
    return round(COVERAGE * math.hypot(shape, *swept), 3)
