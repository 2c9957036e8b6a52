"""One level from the tiles of a storey."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import as_point
from comnsense_ros.core.memo import remembered, steadied
from comnsense_ros.core.model.plan import Door, Fixture, Level, Space, Wall, Window
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.server.corrections.features import Feature, shape_of
from comnsense_ros.server.corrections.strips import polygons_in, shared_length
from comnsense_ros.server.tiling.cutting import ON_SEAM, Cut

F = TypeVar("F", Space, Wall, Door, Window, Fixture)

_BAND = 2.0  # m to each side of a seam, in which both tiles know the floor well
_SAME_SPACE = 0.5  # of the floor that two spaces have in that band
_JOG = 0.03  # m by which two tiles may differ about a face
_SAME_WALL = 0.08  # m across, and in thickness
_SLIVER = 1.0  # m2


def sewn(cuts: Sequence[Cut]) -> tuple[Level, BaseGeometry]:
    """Give the level, and the floor that rays passed over."""
    spaces = _spaces(cuts)
    outlines = {name: outline for cut in cuts for name, outline in cut.uncut.items()}
    tree = shapely.STRtree([space.outline for space in spaces])
    names: dict[str, str | None] = {}

    def successor(name: str) -> str | None:
        if name in outlines and name not in names:
            near = np.sort(tree.query(outlines[name], "intersects"))
            shared = shapely.area(shapely.intersection(tree.geometries[near], outlines[name]))
            names[name] = spaces[near[shared.argmax()]].id if shared.max(initial=0) > 0.1 else None
        return names.get(name, name)

    doors = (
        _connected(door, tuple(dict.fromkeys(filter(None, map(successor, door.connects)))))
        for door in _once([cut.level.doors for cut in cuts], cuts)
    )
    level = Level(
        0,
        0.0,
        spaces=tuple(spaces),
        walls=tuple(_walls(cuts)),
        doors=tuple(door for door in doors if door.connects),
        windows=tuple(_once([cut.level.windows for cut in cuts], cuts)),
        fixtures=tuple(_once([cut.level.fixtures for cut in cuts], cuts)),
        seen_floor=shapely.MultiPolygon([part for cut in cuts for part in cut.floor]),
    )
    return level, shapely.union_all([cut.free for cut in cuts])


def _at_seams(
    features: Sequence[Sequence[F]], cuts: Sequence[Cut]
) -> tuple[list[F], list[tuple[F, Cut]]]:
    placed = [(one, cut) for own, cut in zip(features, cuts, strict=True) for one in own]
    inner = [one for one, cut in placed if one.id not in cut.at_seam]
    return inner, [(one, cut) for one, cut in placed if one.id in cut.at_seam]


def _neighbours(pieces: Sequence[tuple[Feature, Cut]], reach: float) -> list[tuple[int, int]]:
    """Pair the pieces of different tiles that come within `reach` of each other."""
    shapes = np.array([shape_of(one) for one, _ in pieces], object)
    pairs = shapely.STRtree(shapes).query(shapes, "dwithin", reach).T.tolist()
    return sorted((a, b) for a, b in pairs if a < b and pieces[a][1] is not pieces[b][1])


def _groups(pieces: Sequence[tuple[F, Cut]], pairs: Iterable[tuple[int, int]]) -> list[list[F]]:
    sets = DisjointSet(range(len(pieces)))
    for a, b in pairs:
        sets.merge(a, b)
    return [[pieces[k][0] for k in group] for group in sorted(map(sorted, sets.subsets()))]


def _spaces(cuts: Sequence[Cut]) -> list[Space]:
    inner, pieces = _at_seams([cut.level.spaces for cut in cuts], cuts)
    pairs = (pair for pair in _neighbours(pieces, 0.0) if _is_one(*(pieces[k] for k in pair)))
    joined = [_joined_spaces(group) for group in _groups(pieces, pairs)]
    tree = shapely.STRtree([space.outline for space in (*inner, *joined)])
    for number, space in enumerate(joined, len(inner)):
        earlier = np.sort(tree.query(space.outline, "intersects"))
        inner += _clear_of(space, list(tree.geometries[earlier[earlier < number]]))
    return inner


@remembered
def _is_one(first: tuple[Space, Cut], second: tuple[Space, Cut]) -> bool:
    band = shapely.intersection_all([cut.core.buffer(_BAND) for _, cut in (first, second)])
    a, b = (cut.uncut[space.id] & band for space, cut in (first, second))
    return bool((a & b).area > _SAME_SPACE * min(a.area, b.area))


@remembered
def _joined_spaces(pieces: Sequence[Space]) -> Space:
    areas = np.array([piece.outline.area for piece in pieces])
    outline = polygons_in(shapely.union_all([piece.outline for piece in pieces]))[0]
    is_hallway = areas @ [piece.kind == "hallway" for piece in pieces] > areas.sum() / 2
    is_measured = areas @ [piece.status == "measured" for piece in pieces] > areas.sum() / 2
    return replace(
        pieces[int(areas.argmax())],
        outline=polygons_in(outline.simplify(_JOG * (len(pieces) > 1)))[0],
        kind="hallway" if is_hallway else "room",
        status="measured" if is_measured else "inferred",
        confidence=float(np.average([piece.confidence for piece in pieces], weights=areas)),
        seen_by=_witnesses(pieces),
        area_tolerance=round(sum(piece.area_tolerance or 0.0 for piece in pieces), 3),
    )


@remembered
def _clear_of(space: Space, others: Sequence[Polygon]) -> list[Space]:
    left = polygons_in(space.outline - shapely.union_all(others), _SLIVER)
    return [replace(space, outline=shapely.orient_polygons(outline)) for outline in left[:1]]


def _walls(cuts: Sequence[Cut]) -> Iterator[Wall]:
    inner, pieces = _at_seams([cut.level.walls for cut in cuts], cuts)
    yield from inner
    near = _neighbours(pieces, _SAME_WALL)
    pairs = ((a, b) for a, b in near if _is_in_line(pieces[a][0], pieces[b][0]))
    yield from map(_joined_walls, _groups(pieces, pairs))


def _is_in_line(first: Wall, second: Wall) -> bool:
    first, second = sorted((first, second), key=lambda wall: -wall.length)
    cosine = float(first.direction @ second.direction)
    return (
        abs(first.thickness - second.thickness) < _SAME_WALL
        and bool(first.thickness) == bool(second.thickness)
        and first.status == second.status
        and (abs(cosine) if first.thickness else cosine) > 0.999
        and shared_length(first, second, _SAME_WALL) > -_JOG
    )


@remembered
def _joined_walls(pieces: Sequence[Wall]) -> Wall:
    longest = max(pieces, key=lambda wall: wall.length)
    ends = np.concatenate([wall.ends for wall in pieces])
    start, end = ends[np.argsort(ends @ longest.direction, kind="stable")[[0, -1]]]
    return replace(longest, start=as_point(start), end=as_point(end), seen_by=_witnesses(pieces))


def _witnesses(pieces: Iterable[Space | Wall]) -> tuple[ScanKey, ...]:
    return tuple(sorted({key for piece in pieces for key in piece.seen_by}))


def _once(features: Sequence[Sequence[F]], cuts: Sequence[Cut]) -> list[F]:
    """What two tiles both drew is taken from the first. Obstacles were cut at the seam instead."""
    inner, pieces = _at_seams(features, cuts)
    middles = [shape_of(one).centroid for one, _ in pieces]
    twins = {
        b
        for a, b in _neighbours(pieces, ON_SEAM)
        if middles[a].dwithin(middles[b], 2 * ON_SEAM)
        and "obstacle" not in (getattr(pieces[k][0], "kind", None) for k in (a, b))
    }
    return inner + [one for number, (one, _) in enumerate(pieces) if number not in twins]


def _connected(door: Door, spaces: tuple[str, ...]) -> Door:
    if spaces == door.connects:
        return door
    return steadied(replace(door, connects=spaces), (door, spaces))
