"""What the page lists and marks on the plan: scans to make, checks, changes and corrections."""

from __future__ import annotations

from collections.abc import Sequence

import shapely
from shapely import Point
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.model.plan import Level, Query
from comnsense_ros.core.model.review import Change, Check, Correction, day_of
from comnsense_ros.export.measures import name_of
from comnsense_ros.export.report.facts import mention
from comnsense_ros.export.report.frame import Json, PageFrame
from comnsense_ros.export.report.wording import sentence_of

BESIDE = 0.5  # m between a place and a space that can name it


def remarks_of(
    level: Level, checks: Sequence[Check], changes: Sequence[Change], frame: PageFrame
) -> list[Json]:
    places, queries = _Places(level), sorted(level.queries, key=lambda query: query.rank)
    own = [_query(query, places, frame) for query in queries]
    own += [_check(number, check, places, frame) for number, check in enumerate(checks, 1)]
    own += [_change(change, places, frame) for change in changes]
    return [remark | {"level": level.index} for remark in own]


class _Places:
    def __init__(self, level: Level) -> None:
        self._spaces = level.spaces
        self._tree = shapely.STRtree([space.outline for space in level.spaces])

    def holding(self, point: Point) -> str | None:
        inside = self._tree.query(point, predicate="intersects")
        return mention(self._spaces[inside[0]].id) if len(inside) else None

    def name(self, shape: BaseGeometry) -> str:
        """The space that a shape lies in, or else the one beside it."""
        point = shape.representative_point()
        if title := self.holding(point):
            return title
        near = self._tree.query(shape, predicate="dwithin", distance=BESIDE)
        beside = min(
            (self._spaces[i] for i in near), key=lambda s: s.outline.distance(point), default=None
        )
        return f"Beside {mention(beside.id)}" if beside else "Outside the spaces"


def _remark(
    kind: str, title: str, where: str, text: str, shape: BaseGeometry | None, frame: PageFrame
) -> Json:
    """The fields that all remarks have. The page finds one again in a new plan by id or middle."""
    path, middle = frame.shape(shape), shape and frame.points(shape.centroid.coords)
    words = {"kind": kind, "title": title, "where": where, "text": text}
    return words | {"id": f"{kind} {text} {path[:40]}", "path": path, "middle": middle}


def _query(query: Query, places: _Places, frame: PageFrame) -> Json:
    own, seen_from = map(places.holding, (query.area.representative_point(), Point(query.stand)))
    where = own or (f"From {seen_from}" if seen_from else places.name(query.area))
    stand = "x {:.1f} m, y {:.1f} m".format(*query.stand)
    title = f"Scan request {query.rank}"
    return _remark("query", title, where, query.reason, query.area, frame) | {
        "number": query.rank,
        "at": frame.points(query.stand),
        "facts": [("Where", where), ("Why", query.reason), ("Stand at", stand)],
    }


def _check(number: int, check: Check, places: _Places, frame: PageFrame) -> Json:
    where = places.name(check.area)
    return _remark("check", f"Check {number}", where, check.reason, check.area, frame) | {
        "number": number,
        "at": frame.points(check.area.representative_point().coords),
        "feature": check.feature,
        "facts": [("Where", where), ("Why", check.reason)],
    }


def _change(change: Change, places: _Places, frame: PageFrame) -> Json:
    where = places.name(change.shape)
    after, before = day_of(change.after), day_of(change.before)
    when = f"on {after}" if after == before else f"between {after} and {before}"
    title = f"{name_of(change.id or change.kind)} {change.change}"
    if (change.kind, change.change) == ("room", "removed"):  # `where` is the room there today
        title = "An earlier room in its place was removed"
    return _remark("change", title, where, f"{title} {when}.", change.shape, frame) | {
        "change": change.change,
        "facts": [("Where", where), ("When", when)],
    }


def correction_remark(correction: Correction, frame: PageFrame) -> Json:
    title = f"Correction {correction.number}"
    problem = [("Not applied", correction.problem)] if correction.problem else []
    text = sentence_of(correction)
    return _remark("correction", title, "", text, correction.place, frame) | {
        "id": title,
        "number": correction.number,
        "level": correction.level,
        "problem": correction.problem,
        "facts": [("Asked", text), *problem, ("As a command", correction.text)],
    }
