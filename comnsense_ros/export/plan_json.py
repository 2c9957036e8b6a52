"""plan.json: the stored form of a plan. Numbers are written in full, so nothing is lost."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import shapely
from shapely import Polygon

from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.model.grammar import Grammar
from comnsense_ros.core.model.plan import Level, Plan, Query
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.export.plan_reader import FORMAT_VERSION, Feature, plan_from_json, read_plan

__all__ = ["FORMAT_VERSION", "features_of", "plan_from_json", "plan_to_json", "read_plan"]

Json = dict[str, Any]


def plan_to_json(plan: Plan) -> str:
    """The plan's text, one feature a line so that two plans can be compared with diff."""
    header = {
        "type": "FeatureCollection",
        "format_version": FORMAT_VERSION,
        "frame_id": plan.frame_id,
        "survey_id": plan.survey_id,
        "project": plan.project,
        "surveyed": plan.surveyed,
        "contributors": dict(plan.contributors),
        "grammar": _grammar(plan.grammar) if plan.grammar else None,
        "levels": [_level(level) for level in plan.levels],
    }
    members = "".join(f'"{key}": {_dump(value)},\n' for key, value in header.items())
    features = ",\n".join(_dump(feature) for level in plan.levels for feature in features_of(level))
    return f'{{\n{members}"features": [\n{features}\n]}}\n'


def features_of(level: Level) -> Iterator[Json]:
    """The level's GeoJSON features, in metres."""

    def feature(geometry: Json, one: Feature, kind: str, *names: str, **more: Any) -> Json:
        properties = {"id": one.id, "kind": kind, "status": "inferred", "level": level.index}
        properties |= {name: getattr(one, name) for name in names} | more
        if not isinstance(one, Query):
            properties |= {"status": one.status, "seen_by": _keys(one.seen_by)}
            properties |= {"edited": True} if one.edited else {}
        return {"type": "Feature", "properties": properties, "geometry": geometry}

    for space in level.spaces:
        names = "name", "area_tolerance", "ceiling_height", "confidence"
        area = round(space.outline.area, 2)
        yield feature(_polygon(space.outline), space, space.kind, *names, area=area)
    for wall in level.walls:
        names = "thickness", "height", "confidence", "tolerance"
        yield feature(_line(wall), wall, "wall", *names, verdict=wall.verdict.name.lower())
    for door in level.doors:
        names = "closed", "confidence", "sill", "head"
        yield feature(_line(door), door, "door", *names, connects=list(door.connects))
    for window in level.windows:
        yield feature(_line(window), window, "window", "confidence", "sill", "head")
    for fixture in level.fixtures:
        stairs = ["leads_to"] if fixture.kind == "stairs" else []
        yield feature(_polygon(fixture.outline), fixture, fixture.kind, *stairs)
    for query in level.queries:
        stand = list(query.stand)
        asked = "reason", "rank", "gain", "heading", "action", "space", "reachable"
        yield feature(_polygon(query.area), query, "query", *asked, stand=stand)


def _dump(value: object) -> str:
    # The default hook turns NumPy's scalars into Python's.
    return json.dumps(value, allow_nan=False, default=lambda number: number.item())


def _polygon(outline: Polygon) -> Json:
    rings = [shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(outline)]
    return {"type": "Polygon", "coordinates": rings}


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
            "coordinates": [_polygon(part)["coordinates"] for part in level.seen_floor.geoms],
        },
    }


def _grammar(grammar: Grammar) -> Json:
    return {
        "rules": [asdict(rule) for rule in grammar.rules],
        "transitions": {name: dict(row) for name, row in grammar.transitions.items()},
    }
