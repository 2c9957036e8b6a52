"""The part of a tile's drawing that lies inside the tile. The rest had too little evidence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import shapely
from shapely import LineString, Polygon
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.model.plan import Fixture, Level, Space, Wall
from comnsense_ros.server.corrections.features import features_of, shape_of
from comnsense_ros.server.corrections.strips import part_of, polygons_in, span_on
from comnsense_ros.server.tiling.tiles import Bounds

OVERLAP = 0.001  # m past the seam, so that pieces from both sides surely meet
ON_SEAM = 0.3  # m, within which two tiles may each place one feature on their own side
_HAIRLINE = 1e-6  # m
_SHORTEST_WALL = 0.01  # m


@dataclass(frozen=True, eq=False)
class Cut:
    core: Polygon
    level: Level
    floor: list[Polygon]
    """This is its seen floor, which stays apart from that of the other tiles."""
    free: BaseGeometry
    at_seam: frozenset[str]
    """These features may go on in another tile, or be drawn there too."""
    uncut: Mapping[str, Polygon]
    """These are the outlines of the spaces that were cut, or lay outside, and of their pieces."""


def cut_to(level: Level, free: BaseGeometry, bounds: Bounds) -> Cut:
    box = shapely.box(*bounds)
    core, inner, outer = (box.buffer(by, join_style="mitre") for by in (OVERLAP, -ON_SEAM, ON_SEAM))
    features = [feature for _, feature in features_of(level)]
    is_inner = shapely.contains(inner, [shape_of(feature) for feature in features])
    whole = {feature.id for feature, inside in zip(features, is_inner, strict=True) if inside}
    uncut = {space.id: space.outline for space in level.spaces if space.id not in whole}

    def spaces() -> Iterator[Space]:
        for space in level.spaces:
            if space.id in whole:
                yield space
                continue
            for number, piece in enumerate(polygons_in(space.outline & core)):
                uncut[id_ := f"{space.id}.{number}"] = space.outline
                share = piece.area / space.outline.area
                tolerance = space.area_tolerance and share * space.area_tolerance
                yield replace(space, id=id_, outline=piece, area_tolerance=tolerance)

    def walls() -> Iterator[Wall]:
        for wall in level.walls:
            line = LineString(wall.ends)
            if outer.contains(line):
                yield wall
            elif (inside := line & box).length > _SHORTEST_WALL:
                yield part_of(wall, span_on(wall, inside))

    def fixtures() -> Iterator[Fixture]:
        for one in level.fixtures:
            if one.kind == "obstacle" and one.id not in whole:
                for number, piece in enumerate(polygons_in(one.outline & box)):
                    yield replace(one, id=f"{one.id}.{number}", outline=piece)
            elif outer.contains(one.outline.centroid):
                yield one

    kept = replace(
        level,
        spaces=tuple(spaces()),
        walls=tuple(walls()),
        doors=tuple(one for one in level.doors if shapely.contains_xy(outer, *one.middle)),
        windows=tuple(one for one in level.windows if shapely.contains_xy(outer, *one.middle)),
        fixtures=tuple(fixtures()),
    )
    at_seam = frozenset(one.id for _, one in features_of(kept)) - whole
    floor = polygons_in(shapely.make_valid(level.seen_floor) & box.buffer(-_HAIRLINE))
    passed = shapely.MultiPolygon(polygons_in(shapely.MultiPolygon(polygons_in(free)) & core))
    return Cut(box, kept, floor, passed, at_seam, uncut)
