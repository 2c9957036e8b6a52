"""The plan of the building as it was last seen, and how that differs from earlier visits."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

import shapely
from shapely import LineString

from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.plan import Level, Plan, Space
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.review import Change
from comnsense_ros.server.changes.doors import doors_lacking
from comnsense_ros.server.changes.lines import FURNITURE_DEPTH
from comnsense_ros.server.changes.outdated import opened, walled, without_furniture
from comnsense_ros.server.changes.visits import SAME_WALL, Occasion, occasions_of
from comnsense_ros.server.changes.walls import Lacking, walls_lacking
from comnsense_ros.server.corrections.features import Feature, counterparts, segment_of, shape_of
from comnsense_ros.server.storeys import split_storeys

Draw = Callable[[Sequence[PlacedScan]], Plan]
Finder = Callable[[Occasion, Sequence[Occasion]], Iterator[Lacking]]

_FINDERS: dict[Literal["wall", "door"], Finder] = {"wall": walls_lacking, "door": doors_lacking}
_AROUND = 12.0  # m around a change, within which scans are drawn to show its rooms
_SAME_ROOM = 0.85  # the overlap of a room that has not changed


def plan_as_last_seen(scans: Sequence[PlacedScan], draw: Draw) -> tuple[Plan, tuple[Change, ...]]:
    """Capture times decide what is newer, so the order of arrival does not matter."""
    current = {scan.report.key: scan for scan in scans}
    found: list[tuple[Sequence[PlacedScan], list[Change]]] = []
    for storey in split_storeys([scan for scan in scans if scan.weight > 0]):
        changes, updated = _changes(storey.scans, draw)
        current |= {scan.report.key: scan for scan in updated}
        found += [(storey.scans, changes)] * bool(changes)
    plan = draw(list(current.values()))
    levels = {key: level for level in plan.levels for key in level.scans}
    listed: list[Change] = []
    for own, changes in found:
        indices = Counter(levels[s.report.key].index for s in own if s.report.key in levels)
        for index, _ in indices.most_common(1):
            listed += _named(changes, plan.levels[index])
    return plan, tuple(sorted(listed, key=lambda change: (change.before, change.level)))


@remembered
def _changes(scans: Sequence[PlacedScan], draw: Draw) -> tuple[list[Change], list[PlacedScan]]:
    """Give a storey's changes, and its dated scans without what is out of date."""
    if not (visits := occasions_of(scans)):
        return [], []
    changes = list(_rebuilt(visits))
    changes += _rooms_changed(visits, changes, draw)
    return changes, _brought_up_to_date(visits, changes)


def _rebuilt(visits: Sequence[Occasion]) -> Iterator[Change]:
    """What a visit saw was removed if later ones lack it, and added if earlier ones do."""
    for kind, lacking in _FINDERS.items():
        for k, own in enumerate(visits):
            for line, other in lacking(own, visits[k + 1 :]):
                yield Change(kind, "removed", 0, LineString(line.ends), own.last, other.first)
            for line, other in lacking(own, visits[:k][::-1]):
                yield Change(kind, "added", 0, LineString(line.ends), other.last, own.first)


def _brought_up_to_date(visits: Sequence[Occasion], changes: Sequence[Change]) -> list[PlacedScan]:
    scans = []
    for k, visit in enumerate(visits):
        since = [
            c for c in changes if c.kind != "room" and visit.last < c.before <= visits[-1].first
        ]
        is_solid = [(change.kind == "wall") == (change.change == "added") for change in since]
        gone = [change.shape for change, solid in zip(since, is_solid, strict=True) if not solid]
        cleared = shapely.GeometryCollection(gone).buffer(FURNITURE_DEPTH)
        own = without_furniture(visit, visits[k + 1 :], cleared)
        for change, solid in zip(since, is_solid, strict=True):
            own = [(walled if solid else opened)(scan, segment_of(change.shape)) for scan in own]
        scans += own
    return scans


def _rooms_changed(
    visits: Sequence[Occasion], changes: Sequence[Change], draw: Draw
) -> list[Change]:
    """The rooms beside changed walls, drawn as they were before and after."""
    by_dates: dict[tuple[float, float], list[Change]] = defaultdict(list)
    for change in changes:
        if change.kind == "wall":
            by_dates[change.after, change.before].append(change)
    rooms = []
    for dates, walls in by_dates.items():
        lines = shapely.union_all([wall.shape for wall in walls])

        def beside(time: float, lines: shapely.Geometry = lines) -> list[Space]:
            scans = _brought_up_to_date([v for v in visits if v.first <= time], changes)
            near = [
                s
                for s in scans
                if shapely.dwithin(lines, shapely.Point(s.pose.x, s.pose.y), _AROUND)
            ]
            band = shapely.buffer(lines, 2 * SAME_WALL, cap_style="flat")
            found = (room for level in draw(near).levels for room in level.rooms)
            return [r for r in found if r.status == "measured" and (r.outline & band).area > 0.5]

        old, new = ([room.outline for room in beside(time)] for time in dates)
        same = counterparts(old, new, _SAME_ROOM)
        rooms += [
            Change("room", "removed", 0, s, *dates)
            for k, s in enumerate(old)
            if k not in same.values()
        ]
        rooms += [Change("room", "added", 0, s, *dates) for k, s in enumerate(new) if k not in same]
    return rooms


def _named(changes: Sequence[Change], level: Level) -> Iterator[Change]:
    """Each change on its level, and with its id if it is in the plan."""
    groups: dict[str, Sequence[Feature]] = {
        "wall": level.walls,
        "door": level.doors,
        "room": level.spaces,
    }
    for change in changes:
        features = groups[change.kind] if change.change == "added" else ()
        pairs = counterparts([change.shape], list(map(shape_of, features)))
        yield replace(change, level=level.index, id=next((features[k].id for k in pairs), None))
