"""Drawing one building's storey: evidence, prior, regions, lines, faces and doors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import MultiPolygon, Polygon

from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.geometry import Bools, Floats, Ints, moved
from comnsense_ros.core.geometry.polygons import valid_parts
from comnsense_ros.core.geometry.raster import dilated, eroded, owned_edges, winding_sums
from comnsense_ros.core.geometry.segments import ends_of, points_along
from comnsense_ros.core.model.evidence import CELL, EvidenceMap, Patch, square_frame
from comnsense_ros.core.model.floor_graph import Edge, FloorGraph, Labeller
from comnsense_ros.core.model.graph_features import face_ends
from comnsense_ros.core.model.plan import Fixture, Level
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.settings.plan import PlanSettings
from comnsense_ros.server.layout.partitions import find_partitions
from comnsense_ros.server.layout.prior import STRIDE
from comnsense_ros.server.layout.regions import find_regions
from comnsense_ros.server.layout.scene import Scene
from comnsense_ros.server.layout.sides import cut_at_recesses, find_sides
from comnsense_ros.server.layout.spaces import describe_regions, spaces_of
from comnsense_ros.server.layout.squaring import squared
from comnsense_ros.server.layout.stretches import Stretches
from comnsense_ros.server.layout.tracing import trace

MAX_AREA = 500_000  # m2 of the rectangle round a building
SOLID = 0.4  # of the rays into a cell ended there
THIN = 0.3  # likewise at the peak of a leg, whose returns spread over several cells
_BORDER = 24  # cells


def draw_building(
    scans: Sequence[PlacedScan], columns: Sequence[Fixture], prefix: str, settings: PlanSettings
) -> tuple[Level, MultiPolygon]:
    """A level with its graph, spaces, obstacles and seen floor, and the floor that rays crossed."""
    evidence = EvidenceMap(scans, square_frame(scans))
    scene, frame = Scene(evidence, _whole(evidence)), evidence.frame
    regions = find_regions(scene)
    described = describe_regions(regions, scene, prefix)

    def label(faces: Sequence[Polygon]) -> list[str | None]:
        return _largest_faces(faces, regions, scene, [None, *described])

    walls = squared(trace(regions, scene), scene) if described else np.empty((0, 2, 2))
    walls = ends_of(e for e in _graph(walls, label).edges if e.spaces[0] != e.spaces[1])
    pillars = [shapely.transform(one.outline, frame.inverse().apply) for one in columns]
    graph = _graph(np.concatenate([walls, find_partitions(walls, pillars, scene)]), label)
    graph = cut_at_recesses(graph, scene)
    hallways = {name for name, region in described.items() if region.kind == "hallway"}
    visited = {name for name, region in described.items() if region.is_visited}
    sides = find_sides(graph, scene)
    stretches = Stretches(graph, sides, scene, hallways, visited, settings.max_door_width)
    graph = FloorGraph(tuple(edge for edge in stretches.edges() if edge.is_needed))

    def outlines(mask: Bools, level: float, tolerance: float = CELL / 3) -> list[Polygon]:
        parts = np.array(scene.grid.outline(mask, level, tolerance), object)
        return valid_parts(shapely.transform(parts, lambda points: frame.apply(points).round(3)))

    patch = scene.patch
    is_peak = patch.struck == dilated(patch.struck)
    is_struck = (patch.struck >= SOLID) | (is_peak & (patch.struck >= THIN))
    obstacles = outlines(_obstacles(is_struck, graph, scene), 0.45)
    level = Level(
        index=0,
        elevation=0.0,
        spaces=tuple(spaces_of(graph, described, scene)),
        fixtures=tuple(
            Fixture(f"{prefix}obstacle_{n}", "obstacle", x) for n, x in enumerate(obstacles, 1)
        ),
        seen_floor=MultiPolygon(outlines(patch.free & ~is_struck, 0.6)),
        graph=FloorGraph(tuple(moved(edge, frame) for edge in graph.edges)),
    )
    return level, MultiPolygon(outlines(patch.free, 0.5, CELL))


def _whole(evidence: EvidenceMap) -> Patch:
    first, shape = evidence.bounds(_BORDER)
    if shape[0] * shape[1] * CELL**2 > MAX_AREA:
        raise ReportError(
            f"a building spans {shape[1] * CELL:.0f} m by {shape[0] * CELL:.0f} m, past the limit "
            f"of {MAX_AREA} square metres; map its wings one by one"
        )
    low, high = first // STRIDE, -(-(first + shape[::-1]) // STRIDE)
    columns, rows = ((high - low) * STRIDE).tolist()
    return evidence.patch(low * STRIDE, (rows, columns))


def _graph(ends: Floats, label: Labeller) -> FloorGraph:
    return FloorGraph.of([Edge((x0, y0), (x1, y1)) for (x0, y0), (x1, y1) in ends.tolist()], label)


def _largest_faces(
    faces: Sequence[Polygon], regions: Ints, scene: Scene, names: Sequence[str | None]
) -> list[str | None]:
    """Name each face by the region that fills most of it, unless another holds more of that."""
    edges, owners = owned_edges(faces)
    owner = winding_sums(edges, owners + 1, scene.grid).ravel()
    # A face's cells come in runs along the rows, so there are few pairs to count.
    starts = np.flatnonzero(np.append(True, np.diff(owner) | np.diff(regions.ravel())))
    pairs = owner[starts].astype(np.intp) * len(names) + regions.ravel()[starts]
    pairs, pair = np.unique(pairs, return_inverse=True)
    counts = np.bincount(pair, np.diff(starts, append=len(owner)))
    region_of: dict[int, int] = {}
    holder: dict[int, int] = {}
    for face, region in np.transpose(np.divmod(pairs, len(names)))[
        np.argsort(-counts, kind="stable")
    ].tolist():
        if face and region_of.setdefault(face, region) == region:
            holder.setdefault(region, face)
    name_of = {face - 1: names[region] for region, face in holder.items()}
    return [name_of.get(number) for number in range(len(faces))]


def _obstacles(is_struck: Bools, graph: FloorGraph, scene: Scene) -> Bools:
    """The struck cells on or by the floor that no wall accounts for."""
    patch, drawn = scene.patch, np.zeros(scene.grid.shape, bool)
    is_solid = np.repeat(
        [e.traits.status == "measured" and e.traits.kind != "opening" for e in graph.edges], 2
    )
    faces = face_ends(graph)[is_solid.astype(bool)]
    drawn[scene.grid.cells(points_along(faces, CELL / 3)[0])] = True
    struck = is_struck & ~eroded(eroded(eroded(~patch.free)))
    # Gaps of one cell are closed.
    blocks = struck[:-1, :-1] | struck[1:, :-1] | struck[:-1, 1:] | struck[1:, 1:]
    struck[1:-1, 1:-1] = blocks[:-1, :-1] & blocks[1:, :-1] & blocks[:-1, 1:] & blocks[1:, 1:]
    return np.asarray(struck & ~dilated(drawn) & ~patch.walked)
