"""plan.json: the stored form of a plan. Numbers are written in full, so nothing is lost."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import pairwise
from typing import Any

import shapely
from shapely import MultiPolygon, Polygon

from comnsense_ros.core.garbage import uncollected
from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.grammar import Grammar
from comnsense_ros.core.model.plan import (
    Door,
    Fixture,
    Level,
    Passage,
    Plan,
    Query,
    Space,
    Station,
    Wall,
    Window,
    Zone,
)
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.export.parts import Piece, part, separated, text_of
from comnsense_ros.export.plan_reader import FORMAT_VERSION, Feature, plan_from_json, read_plan

__all__ = ["FORMAT_VERSION", "features_of", "plan_from_json", "plan_to_json", "read_plan"]

Json = dict[str, Any]


@uncollected()
def plan_to_json(plan: Plan) -> str:
    """The plan's text, one feature a line so that two plans can be compared with diff."""
    texts = [_level_texts(level) for level in plan.levels]
    return text_of(_document(plan, [one for one, _ in texts], [one for _, one in texts if one]))


def plan_parts(plan: Plan) -> Iterator[Piece]:
    """The same text, in parts that a later plan may share."""
    levels, features = [], []
    for level in plan.levels:
        evidence, shape = level.revision
        levels.append(part(partial(_heading, level), evidence))
        for one in level.spaces:
            render = partial(_text, one, level.index)
            features.append(part(render, shape, one.id, one.name, one.edited))
        if others := [*_members(level)][len(level.spaces) :]:
            features.append(part(partial(_texts, others, level.index), shape))
    return _document(plan, levels, features)


def _document(plan: Plan, levels: Sequence[Piece], features: Sequence[Piece]) -> Iterator[Piece]:
    header = {
        "type": "FeatureCollection",
        "format_version": FORMAT_VERSION,
        "frame_id": plan.frame_id,
        "survey_id": plan.survey_id,
        "project": plan.project,
        "surveyed": plan.surveyed,
        "contributors": dict(plan.contributors),
        "grammar": _grammar(plan.grammar) if plan.grammar else None,
    }
    if plan.location:
        header["location"] = asdict(plan.location)
    members = "".join(f'"{key}": {_dump(value)},\n' for key, value in header.items())
    yield from (f'{{\n{members}"levels": [', *separated(", ", levels))
    yield from ('],\n"features": [\n', *separated(",\n", features), "\n]}\n")


@remembered
def _level_texts(level: Level) -> tuple[str, str]:
    return _heading(level), _texts(_members(level), level.index)


def _heading(level: Level) -> str:
    return _dump(_level(level))


def _texts(features: Iterable[Feature], level: int) -> str:
    return ",\n".join(_text(one, level) for one in features)


def _text(one: Feature, level: int) -> str:
    return _dump(_feature(one, level))


def features_of(level: Level) -> Iterator[Json]:
    """The level's GeoJSON features, in metres."""
    return (_feature(one, level.index) for one in _members(level))


def _members(level: Level) -> Iterator[Feature]:
    groups = (
        level.spaces,
        level.walls,
        level.doors,
        level.openings,
        level.windows,
        level.fixtures,
        level.queries,
        level.stations,
        level.zones,
    )
    return (one for group in groups for one in group)


def _feature(one: Feature, level: int) -> Json:
    def feature(geometry: Json, kind: str, *names: str, **more: Any) -> Json:
        properties = {"id": one.id, "kind": kind, "status": "inferred", "level": level}
        properties |= {name: getattr(one, name) for name in names} | more
        if isinstance(one, Station | Zone):
            properties |= {"status": "measured", "seen_by": [], "edited": True}
        elif not isinstance(one, Query):
            properties |= {"status": one.status, "seen_by": _keys(one.seen_by)}
            properties |= {"edited": True} if one.edited else {}
        return {"type": "Feature", "properties": properties, "geometry": geometry}

    match one:
        case Space():
            names = "name", "area_tolerance", "ceiling_height", "confidence"
            return feature(_polygon(one.outline), one.kind, *names, area=round(one.outline.area, 2))
        case Wall():
            names = "thickness", "height", "confidence", "tolerance"
            return feature(_line(one), "wall", *names, verdict=one.verdict.name.lower())
        case Door():
            names = "closed", "confidence", "sill", "head"
            told: Json = {"swing": asdict(one.swing)} if one.swing else {}
            told |= {"automatic": True} if one.automatic else {}
            return feature(_line(one), "door", *names, connects=list(one.connects), **told)
        case Passage():
            return feature(_line(one), "opening", connects=list(one.connects))
        case Window():
            return feature(_line(one), "window", "confidence", "sill", "head")
        case Fixture(kind="stairs"):
            walked = {"way": one.way} if one.way else {}
            return feature(_polygon(one.outline), one.kind, "leads_to", **walked)
        case Fixture():
            return feature(_polygon(one.outline), one.kind)
        case Station():
            point = {"type": "Point", "coordinates": list(one.at)}
            return feature(point, one.kind, "name", "heading")
        case Zone():
            return feature(_polygon(one.outline), one.kind, "name")
        case Query():
            asked = "reason", "rank", "gain", "heading", "action", "space", "reachable"
            return feature(_polygon(one.area), "query", *asked, stand=list(one.stand))


def _dump(value: object) -> str:
    # The default hook turns NumPy's scalars into Python's.
    return json.dumps(value, allow_nan=False, default=lambda number: number.item())


def _polygon(outline: Polygon) -> Json:
    return {"type": "Polygon", "coordinates": _rings(outline)[0]}


def _rings(polygons: Polygon | MultiPolygon) -> list[list[Any]]:
    """Give each polygon's rings, as lists of points."""
    parts = shapely.get_parts(polygons)
    rings, owners = shapely.get_rings(parts, return_index=True)
    points, ends = shapely.get_coordinates(rings).tolist(), shapely.get_num_points(rings).cumsum()
    nested: list[list[Any]] = [[] for _ in parts]
    for owner, (first, end) in zip(owners.tolist(), pairwise([0, *ends.tolist()]), strict=True):
        nested[owner].append(points[first:end])
    return nested


def _line(segment: Segment) -> Json:
    return {"type": "LineString", "coordinates": [list(segment.start), list(segment.end)]}


def _keys(keys: Sequence[ScanKey]) -> list[str]:
    return [f"{key.recording}:{key.scan}" for key in keys]


def _level(level: Level) -> Json:
    return {
        "index": level.index,
        "elevation": level.elevation,
        "reference_lines": [asdict(line) for line in level.reference_lines],
        "scans": _keys(level.scans),
        "seen_floor": {
            "type": "MultiPolygon",
            "coordinates": _rings(level.seen_floor),
        },
    }


def _grammar(grammar: Grammar) -> Json:
    return {
        "rules": [asdict(rule) for rule in grammar.rules],
        "transitions": {name: dict(row) for name, row in grammar.transitions.items()},
    }
