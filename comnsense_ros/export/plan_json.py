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
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.export.plan_reader import FORMAT_VERSION, plan_from_json, read_plan

__all__ = ["FORMAT_VERSION", "features_of", "plan_from_json", "plan_to_json", "read_plan"]

Json = dict[str, Any]


def plan_to_json(plan: Plan) -> str:
    """The plan's text, one feature a line so that two plans can be compared with diff."""
    header = {
        "type": "FeatureCollection",
        "format_version": FORMAT_VERSION,
        "frame_id": plan.frame_id,
        "contributors": dict(plan.contributors),
        "grammar": _grammar(plan.grammar) if plan.grammar else None,
        "levels": [_level(level) for level in plan.levels],
    }
    members = "".join(f'"{key}": {_dump(value)},\n' for key, value in header.items())
    features = ",\n".join(_dump(feature) for level in plan.levels for feature in features_of(level))
    return f'{{\n{members}"features": [\n{features}\n]}}\n'


def features_of(level: Level) -> Iterator[Json]:
    """The level's GeoJSON features, in metres."""

    def feature(geometry: Json, name: str, kind: str, status: str, **more: Any) -> Json:
        properties = {"id": name, "kind": kind, "status": status, "level": level.index, **more}
        return {"type": "Feature", "properties": properties, "geometry": geometry}

    for space in level.spaces:
        yield feature(
            *(_polygon(space.outline), space.id, space.kind, space.status),
            area=round(space.outline.area, 2),
            confidence=space.confidence,
            seen_by=_keys(space.seen_by),
        )
    for wall in level.walls:
        yield feature(
            *(_line(wall), wall.id, "wall", wall.status),
            thickness=wall.thickness,
            height=wall.height,
            confidence=wall.confidence,
            verdict=wall.verdict.name.lower(),
            seen_by=_keys(wall.seen_by),
        )
    for door in level.doors:
        yield feature(
            *(_line(door), door.id, "door", door.status),
            connects=list(door.connects),
            closed=door.closed,
            seen_by=_keys(door.seen_by),
        )
    for query in level.queries:
        yield feature(
            *(_polygon(query.area), query.id, "query", "inferred"),
            reason=query.reason,
            stand=list(query.stand),
            rank=query.rank,
        )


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
    }


def _grammar(grammar: Grammar) -> Json:
    return {
        "rules": [asdict(rule) for rule in grammar.rules],
        "transitions": {name: dict(row) for name, row in grammar.transitions.items()},
    }
