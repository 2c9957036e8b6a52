"""The plan of the building as it was last seen, and how that differs from earlier visits."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final

import shapely
from shapely import LineString

from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.evidence import MIN_TRUST
from comnsense_ros.core.model.plan import Level, Plan, Space
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.review import Change
from comnsense_ros.server.changes.doors import doors_lacking
from comnsense_ros.server.changes.outdated import erased, without_furniture
from comnsense_ros.server.changes.visits import (
    SAME_WALL,
    Lacking,
    Visit,
    visits_of,
)
from comnsense_ros.server.changes.walls import Draw, walls_lacking
from comnsense_ros.server.corrections.features import Feature, counterparts, shape_of
from comnsense_ros.server.storeys import split_storeys

_AROUND = 12.0  # m around a change, within which scans are drawn to show its rooms
_REFURNISHED = 3.0  # m around a change, within which one scan shows that furniture has gone
_SAME_ROOM = 0.85  # the overlap of a room that has not changed


def plan_as_last_seen(scans: Sequence[PlacedScan], draw: Draw) -> tuple[Plan, tuple[Change, ...]]:
    """Capture times decide what is newer, so the order of arrival does not matter."""
    current = {scan.report.key: scan for scan in scans}
    found: list[tuple[Sequence[PlacedScan], list[Change]]] = []
    for storey in split_storeys([scan for scan in scans if scan.weight >= MIN_TRUST]):
        changes, updated = _changes(storey.scans, draw)
        current |= {scan.report.key: scan for scan in updated}
        found.append((storey.scans, changes))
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
    if not (visits := visits_of(scans)):
        return [], []
    lacking = list(differences(visits, draw))
    changes = [_change(one) for one in lacking if one.is_sure]
    changes += _rooms_changed(visits, changes, draw)
    current = {scan.report.key: scan for scan in _brought_up_to_date(visits, changes)}
    # A wall stays until enough scans have seen through it.
    for doubt in (one for one in lacking if one.is_removed and not one.is_sure):
        for key in (scan.report.key for scan in doubt.missed_by.scans):
            current[key] = erased(current[key], doubt.line.ends)
    return changes, list(current.values())


def differences(visits: Sequence[Visit], draw: Draw) -> Iterator[Lacking]:
    """What each visit saw, and later or earlier ones lack."""
    for k, own in enumerate(visits):
        for others in visits[k + 1 :], visits[:k][::-1]:
            yield from walls_lacking(own, others, draw)
            yield from doors_lacking(own, others)


def _change(lacking: Lacking) -> Change:
    """A change, dated from the start of one visit to the end of the other."""
    visits = lacking.seen_by, lacking.missed_by
    after, before = min(one.first for one in visits), max(one.last for one in visits)
    change: Final = "removed" if lacking.is_removed else "added"
    return Change(lacking.kind, change, 0, LineString(lacking.line.ends), after, before)


def _brought_up_to_date(visits: Sequence[Visit], changes: Sequence[Change]) -> list[PlacedScan]:
    scans = []
    for k, visit in enumerate(visits):
        since = [
            c for c in changes if c.kind != "room" and visit.last < c.before <= visits[-1].last
        ]
        cleared = shapely.GeometryCollection([c.shape for c in since]).buffer(_REFURNISHED)
        own = without_furniture(visit, visits[k + 1 :], cleared)
        for change in since:
            own = [erased(scan, shapely.get_coordinates(change.shape)) for scan in own]
        scans += own
    return scans


def _rooms_changed(visits: Sequence[Visit], changes: Sequence[Change], draw: Draw) -> list[Change]:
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
