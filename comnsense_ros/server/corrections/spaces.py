"""Corrections to spaces. Doors follow, so the room graph does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import shapely
from shapely import LineString, Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.geometry.intervals import Span
from comnsense_ros.core.model.plan import Door, Level, Space, Wall
from comnsense_ros.server.corrections.features import rewritten, swapped
from comnsense_ros.server.corrections.strips import (
    THICKEST_WALL,
    IdSource,
    closed,
    cut_walls,
    part_of,
    polygons_in,
    space_beside,
    spaces_near,
    span_on,
)

SMALLEST_SPACE = 0.25  # m²
_HAIRLINE = 0.002  # m


def merge(level: Level, first: Space, second: Space, ids: IdSource) -> Level:
    """Make one space of two. A wall between them goes, unless they already meet in the open."""
    pair = first.outline | second.outline
    outline = closed(pair, _HAIRLINE)
    if not isinstance(outline, Polygon):
        others = [
            s.outline
            for s in spaces_near(level, pair, THICKEST_WALL)
            if s.id not in (first.id, second.id)
        ]
        gap = gap_between(first.outline, second.outline) - shapely.union_all(others)
        outline = closed(pair | gap, _HAIRLINE)
        if not isinstance(outline, Polygon):
            raise CorrectionError(f"{first.id} and {second.id} are not next to each other")
        shapely.prepare(outline)
        inside = gap.buffer(0.1) & outline.buffer(-0.02)

        def within(wall: Wall) -> Span | None:
            if not outline.intersects(LineString(wall.ends)):
                return None
            part = LineString(wall.ends) & inside
            return span_on(wall, part) if part.length > min(0.25, wall.length / 2) else None

        level = cut_walls(level, within, ids, stub=0.25)
        level = rewritten(level, "windows", lambda w: [] if _lies_in(w, inside) else [w])
    areas = first.outline.area, second.outline.area
    tolerances = [s.area_tolerance for s in (first, second) if s.area_tolerance is not None]
    merged = replace(
        first if areas[0] >= areas[1] else second,
        id=first.id,
        kind=first.kind,
        name=first.name or second.name,
        outline=polygons_in(outline.simplify(_HAIRLINE / 2))[0],
        confidence=(first.confidence * areas[0] + second.confidence * areas[1]) / sum(areas),
        seen_by=tuple(sorted({*first.seen_by, *second.seen_by})),
        area_tolerance=math.hypot(*tolerances) if tolerances else None,
        edited=True,
    )

    def follow(door: Door) -> list[Door]:
        if second.id not in door.connects:
            return [door]
        connects = tuple(first.id if id_ == second.id else id_ for id_ in door.connects)
        return [] if connects.count(first.id) > 1 else [replace(door, connects=connects)]

    level = swapped(swapped(level, "spaces", second), "spaces", first, merged)
    return rewritten(level, "doors", follow)


def gap_between(first: Polygon, second: Polygon) -> BaseGeometry:
    """The floor that a wall between two spaces stands on."""
    pair = first | second
    near_both = first.buffer(THICKEST_WALL) & second.buffer(THICKEST_WALL)
    gaps = polygons_in((closed(pair, THICKEST_WALL) - pair.buffer(_HAIRLINE / 4)) & near_both, 1e-3)
    return shapely.union_all(
        [gap for gap in gaps if max(gap.distance(first), gap.distance(second)) < _HAIRLINE]
    ).buffer(_HAIRLINE, join_style="mitre")


def _lies_in(line: Segment, area: BaseGeometry) -> bool:
    return bool(shapely.contains_xy(area, *line.middle))


def split(level: Level, space: Space, line: Segment, ids: IdSource) -> Level:
    """Part a space along an open boundary. The line runs on to the space's edges."""
    low, high = span_on(line, space.outline)
    crossing = LineString(part_of(line, (low - 1, high + 1)).ends) & space.outline
    spans = [span_on(line, chord) for chord in shapely.get_parts(crossing) if chord.length]
    chords = [
        LineString(part_of(line, (start - 1e-6, end + 1e-6)).ends)
        for start, end in spans
        if start < line.length and end > 0
    ]
    cells = shapely.polygonize([shapely.union_all([space.outline.boundary, *chords])])
    parts = [p for p in polygons_in(cells) if space.outline.contains(p.representative_point())]
    large = [part for part in parts if part.area >= SMALLEST_SPACE]
    if len(large) < 2:
        raise CorrectionError(f"the line does not cut {space.id} in two")
    for scrap in parts[len(large) :]:
        k = max(range(len(large)), key=lambda k: (large[k] & scrap).length)
        large[k] = polygons_in(large[k] | scrap)[0]
    return reshape(level, space, large, ids)


def reshape(level: Level, space: Space, parts: Sequence[Polygon], ids: IdSource) -> Level:
    """Give a space a new outline, or several. The largest keeps the id and the name."""
    keeper = ids.heir_of(space, parts) if len(parts) > 1 else parts[0]
    rest = [part for part in parts if part is not keeper]

    def piece(outline: Polygon) -> Space:
        tolerance = space.area_tolerance
        share = math.sqrt(outline.area / space.outline.area)
        return replace(
            space, outline=outline, area_tolerance=tolerance and tolerance * share, edited=True
        )

    pieces = [
        piece(keeper),
        *(replace(piece(p), id=ids.id_for("spaces", space.kind, p), name=None) for p in rest),
    ]

    def follow(door: Door) -> list[Door]:
        if space.id not in door.connects:
            return [door]
        middle = shapely.Point(door.middle)
        sides = [one for side in (1, -1) if (one := space_beside(pieces, door, side))]
        nearest = min(sides or pieces, key=lambda one: one.outline.distance(middle))
        connects = tuple(nearest.id if id_ == space.id else id_ for id_ in door.connects)
        return [replace(door, connects=connects)]

    return rewritten(swapped(level, "spaces", space, *pieces), "doors", follow)


def remove_space(level: Level, space: Space) -> Level:
    """Its doors stay where they lead somewhere else. Nobody is asked to scan it any more."""

    def follow(door: Door) -> list[Door]:
        connects = tuple(id_ for id_ in door.connects if id_ != space.id)
        return [] if door.connects and not connects else [replace(door, connects=connects)]

    queries = [q for q in level.queries if (q.area & space.outline).area <= q.area.area / 2]
    ranked = (replace(q, rank=k) for k, q in enumerate(sorted(queries, key=lambda q: q.rank), 1))
    level = replace(swapped(level, "spaces", space), queries=tuple(ranked))
    return rewritten(level, "doors", follow)
