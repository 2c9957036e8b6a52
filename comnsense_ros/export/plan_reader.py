"""Reading plan.json, and files of its shape that other tools wrote with fewer properties."""

from __future__ import annotations

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np
import shapely
from shapely import MultiPolygon, Polygon

from comnsense_ros.core.errors import SettingsError, StorageError
from comnsense_ros.core.geometry import Point
from comnsense_ros.core.model.georeference import Georeference
from comnsense_ros.core.model.grammar import Grammar, ReferenceLine, Rule
from comnsense_ros.core.model.plan import (
    Action,
    Door,
    Fixture,
    FixtureKind,
    Level,
    Passage,
    Plan,
    Query,
    Space,
    SpaceKind,
    Station,
    StationKind,
    Status,
    Swing,
    Wall,
    Window,
    Zone,
    ZoneKind,
)
from comnsense_ros.core.model.report import Verdict
from comnsense_ros.core.model.trace import ScanKey

FORMAT_VERSION = 1
MAX_FILE_BYTES = 200_000_000
_LARGEST = 1e9
_LINES: dict[str, type[Wall | Door | Passage | Window]] = {
    "wall": Wall,
    "door": Door,
    "opening": Passage,
    "window": Window,
}
KINDS = (
    *(*get_args(SpaceKind), *_LINES, *get_args(FixtureKind), "query"),
    *(*get_args(StationKind), *get_args(ZoneKind)),
)
FAULTS = (AttributeError, KeyError, OverflowError, TypeError, ValueError, SettingsError)
WAY_OUT = "give the plan.json that `comnsense map` or `comnsense run` wrote"

Feature = Space | Wall | Door | Passage | Window | Fixture | Query | Station | Zone
T = TypeVar("T")


def read_plan(path: Path) -> Plan:
    """Read a plan file, or the plan.json of a results folder."""
    file = path / "plan.json" if path.is_dir() else path
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise StorageError(f"{file}: over {MAX_FILE_BYTES // 10**6} MB; {WAY_OUT}")
        return plan_from_json(file.read_bytes(), str(file))
    except OSError as error:
        raise StorageError(f"{file}: cannot be read ({error.strerror}); {WAY_OUT}") from error


def plan_from_json(text: str | bytes, source: str = "the plan") -> Plan:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StorageError(f"{source}: not JSON ({error}); {WAY_OUT}") from error
    _require_plan(document, source)

    place = "its header"
    try:
        found: dict[int, list[Feature]] = defaultdict(list)
        for number, feature in enumerate(document["features"], 1):
            place = f"feature {number}"
            properties = feature["properties"]
            if properties["kind"] in KINDS:
                index = _whole(properties.get("level", 0))
                found[index] += _features(properties, feature["geometry"], number)
        place = "its list of levels"
        headers = {_whole(level["index"]): level for level in document.get("levels", [])}
        levels = tuple(_level(i, headers.get(i, {}), found[i]) for i in sorted({*headers, *found}))
        place = "its grammar"
        grammar = _grammar(document["grammar"]) if document.get("grammar") else None
        place = "its header"
        contributors = {k: _typed(v, str) for k, v in document.get("contributors", {}).items()}
        frame_id = _typed(document.get("frame_id", "map"), str)
        survey_id = _typed(document.get("survey_id", ""), str)
        project = _typed(document.get("project") or "", str) or None
        surveyed = _days(document["surveyed"]) if document.get("surveyed") else None
        location = _location(document["location"]) if document.get("location") else None
    except FAULTS as error:
        cause = f"lacks {error}" if isinstance(error, KeyError) else f"is malformed ({error})"
        raise StorageError(f"{source}: {place} {cause}; mend it, or {WAY_OUT}") from error

    uses = Counter(feature.id for features in found.values() for feature in features)
    if repeated := [name for name, count in uses.items() if count > 1]:
        raise StorageError(f"{source}: several features have the id {repeated[0]!r}; rename them")
    return Plan(frame_id, levels, grammar, contributors, project, surveyed, survey_id, location)


def _require_plan(document: Any, source: str) -> None:
    if not isinstance(document, dict):
        raise StorageError(f"{source}: not a floor plan; {WAY_OUT}")
    version = document.get("format_version", FORMAT_VERSION)
    if isinstance(version, int | float) and version > FORMAT_VERSION:
        raise StorageError(
            f"{source}: has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}; install a newer comnsense"
        )
    if version != FORMAT_VERSION:
        raise StorageError(f"{source}: {version!r:.40} is no known format version; {WAY_OUT}")
    if not isinstance(document.get("features"), list):
        raise StorageError(f"{source}: not a floor plan; {WAY_OUT}")
    if "georeference" in document:
        raise StorageError(f"{source}: is an export in degrees, not a plan in metres; {WAY_OUT}")


def _features(properties: Any, geometry: Any, number: int) -> Iterator[Feature]:
    """One feature, or one for each part of a MultiPolygon or of a bent line."""
    kind = properties["kind"]
    name = str(properties.get("id", f"{kind}_{number}"))
    status = properties.get("status", "measured")
    if status not in get_args(Status):
        raise ValueError(f"status {status!r} is neither 'measured' nor 'inferred'")
    confidence = _number(properties.get("confidence", 1.0), 0, 1.001)
    seen_by = _keys(properties.get("seen_by", []))
    edited = _typed(properties.get("edited", False), bool)
    common: dict[str, Any] = {"status": status, "seen_by": seen_by, "edited": edited}

    def optional(*keys: str) -> dict[str, Any]:
        return {key: _number(properties[key]) for key in keys if properties.get(key) is not None}

    called = None if properties.get("name") is None else _typed(properties["name"], str)
    if kind in get_args(StationKind):
        heading = _number(properties.get("heading") or 0.0)
        yield Station(name, kind, _point(geometry["coordinates"]), heading, called)
        return
    if kind in ("door", "opening"):
        common["connects"] = tuple(map(str, _typed(properties.get("connects", []), list)))
    if kind in ("wall", "door", "window"):
        common["confidence"] = confidence
    if kind == "wall":
        common |= optional("tolerance", "height") | {
            "thickness": _number(properties.get("thickness") or 0.0, 0, 100),
            "verdict": Verdict[properties.get("verdict", "unchecked").upper()],
        }
    elif kind == "door":
        common |= optional("sill", "head")
        common |= {key: _typed(properties.get(key, False), bool) for key in ("closed", "automatic")}
        common["swing"] = _swing(properties["swing"]) if properties.get("swing") else None
    elif kind == "window":
        common |= optional("sill", "head")
    if line_type := _LINES.get(kind):
        for (start, end), part in _named(_segments(geometry), name):
            yield line_type(start, end, part, **common)
        return
    for outline, part in _named(sorted(_polygons(geometry), key=lambda one: -one.area), name):
        if kind == "query":
            stand = _point(properties.get("stand") or outline.representative_point().coords[0])
            rank = _whole(properties.get("rank", 1))
            if (action := properties.get("action", "scan")) not in get_args(Action):
                raise ValueError(f"action {action!r:.40} is none of {', '.join(get_args(Action))}")
            asked: dict[str, Any] = optional("heading", "gain") | {
                "action": action,
                "space": None if properties.get("space") is None else str(properties["space"]),
                "reachable": _typed(properties.get("reachable", True), bool),
            }
            yield Query(part, outline, _typed(properties["reason"], str), stand, rank, **asked)
        elif kind in get_args(FixtureKind):
            leads_to = (
                None if properties.get("leads_to") is None else _whole(properties["leads_to"])
            )
            way = tuple(map(_point, properties.get("way") or ()))
            yield Fixture(part, kind, outline, leads_to=leads_to, way=way, **common)
        elif kind in get_args(ZoneKind):
            yield Zone(part, kind, outline, called)
        else:
            sizes = optional("area_tolerance", "ceiling_height")
            yield Space(part, kind, outline, confidence=confidence, name=called, **sizes, **common)


def _swing(swing: Any) -> Swing:
    if swing["hinge"] not in ("start", "end") or swing["side"] not in ("left", "right"):
        raise ValueError("a swing's hinge is 'start' or 'end', and its side 'left' or 'right'")
    return Swing(swing["hinge"], swing["side"])


def _location(place: Any) -> Georeference:
    latitude, longitude, heading = (_number(place[k]) for k in ("latitude", "longitude", "heading"))
    return Georeference(latitude, longitude, heading, at=_point(place.get("at", (0, 0))))


def _named(parts: list[T], name: str) -> Iterator[tuple[T, str]]:
    return ((part, f"{name}.{i + 1}" if i else name) for i, part in enumerate(parts))


def _segments(geometry: Any) -> list[tuple[Point, Point]]:
    if geometry["type"] != "LineString":
        raise ValueError(f"a {geometry['type']!r} where a LineString belongs")
    return [(a, b) for a, b in pairwise(map(_point, geometry["coordinates"])) if a != b]


def _polygons(geometry: Any) -> list[Polygon]:
    if geometry["type"] not in ("Polygon", "MultiPolygon"):
        raise ValueError(f"a {geometry['type']!r} where a Polygon belongs")
    parts = [geometry["coordinates"]] if geometry["type"] == "Polygon" else geometry["coordinates"]
    polygons = []
    for rings in parts:
        shell, *holes = map(_ring, rings)
        polygon = shapely.polygons(shell, holes or None)
        if not polygon.is_valid or polygon.is_empty:
            reason = "no corners" if polygon.is_empty else shapely.is_valid_reason(polygon)
            raise ValueError(f"invalid polygon: {reason}")
        polygons.append(polygon)
    return polygons


def _ring(corners: Any) -> shapely.LinearRing:
    points = np.array(corners, dtype=object)
    is_plain = points.ndim == 2 and points.shape[1] == 2 and {*map(type, points.flat)} == {float}
    if not (is_plain and (np.abs(points := points.astype(float)) <= _LARGEST).all()):
        points = np.reshape([_point(corner) for corner in corners], (-1, 2))  # it names the fault
    return shapely.LinearRing(points)


def _level(index: int, header: Any, features: list[Feature]) -> Level:
    lines = tuple(
        ReferenceLine(
            _point(line["start"]),
            _point(line["end"]),
            _number(line["depth"]),
            _whole(line["level"]),
            tuple(map(_number, line.get("partitions", []))),
        )
        for line in header.get("reference_lines", [])
    )
    return Level(
        index,
        _number(header.get("elevation", 3.0 * index)),
        tuple(feature for feature in features if isinstance(feature, Space)),
        tuple(feature for feature in features if isinstance(feature, Wall)),
        tuple(feature for feature in features if isinstance(feature, Door)),
        tuple(feature for feature in features if isinstance(feature, Query)),
        lines,
        _keys(header.get("scans", [])),
        tuple(feature for feature in features if isinstance(feature, Window)),
        tuple(feature for feature in features if isinstance(feature, Fixture)),
        MultiPolygon(_polygons(header["seen_floor"]) if "seen_floor" in header else []),
        tuple(feature for feature in features if isinstance(feature, Passage)),
        stations=tuple(feature for feature in features if isinstance(feature, Station)),
        zones=tuple(feature for feature in features if isinstance(feature, Zone)),
    )


def _grammar(grammar: Any) -> Grammar:
    rules = tuple(
        Rule(_typed(rule["name"], str), tuple(map(_number, rule["widths"])), _number(rule["prior"]))
        for rule in grammar["rules"]
    )
    if not all(rule.widths and min(rule.widths) > 0 for rule in rules):
        raise ValueError("a rule needs widths above zero")
    transitions = {
        name: {follower: _number(share) for follower, share in row.items()}
        for name, row in grammar["transitions"].items()
    }
    return Grammar(rules, transitions)


def _days(days: Any) -> tuple[str, str]:
    first, last = (date.fromisoformat(day).isoformat() for day in days)
    return first, last


def _keys(keys: Any) -> tuple[ScanKey, ...]:
    return tuple(map(_key, keys))


@lru_cache(maxsize=16_384)
def _key(text: str) -> ScanKey:
    recording, scan = text.rsplit(":", 1)
    return ScanKey(recording, int(scan))


def _point(values: Any) -> Point:
    x, y, *_ = values
    return _number(x), _number(y)


def _number(value: Any, low: float = -_LARGEST, high: float = _LARGEST) -> float:
    if not isinstance(value, int | float) or math.isnan(value):
        raise ValueError(f"{value!r:.40} is not a number")
    if not low <= value <= high:
        raise ValueError(f"{value:g} is out of range")
    return float(value)


def _whole(value: Any) -> int:
    if not _number(value).is_integer():
        raise ValueError(f"{value} is not a whole number")
    return int(value)


def _typed(value: Any, wanted: type[T]) -> T:
    if not isinstance(value, wanted):
        raise TypeError(f"{value!r:.40} is not of type {wanted.__name__}")
    return value
