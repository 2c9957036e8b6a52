"""Of the rounds of a robot that passes one place again and again, only some are needed.

They are the first and the last to see each place, and one whole view of the floor from before each
change and one from after it. So a month of rounds costs what a few do.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from comnsense_ros.core.memo import Memo
from comnsense_ros.core.model.evidence import MIN_TRUST, WITNESSES, EvidenceMap
from comnsense_ros.core.model.report import PlacedScan, Report
from comnsense_ros.server.agreement import LEAST_AGREEMENT
from comnsense_ros.server.changes.stage import differences
from comnsense_ros.server.changes.visits import PAUSE, Visit
from comnsense_ros.server.changes.walls import Draw
from comnsense_ros.server.storeys import split_storeys

PASSES = 2 * WITNESSES
"""The number of scans of each place that are never spared."""
_WORTH_FLOOR, _WORTH_WALL = 3.0, 1.5  # square metres and metres, for which a scan is needed
_FEWEST_SCANS = 16  # that are thinned at a time
_PLACE = 2.0  # m

Place = Callable[[Sequence[Report]], Sequence[PlacedScan]]
Numbers = tuple[int, ...]


class Scan(Protocol):
    time: float
    places: frozenset[complex]

    def read(self) -> Report: ...


def places_of(report: Report) -> frozenset[complex]:
    """The squares that its trace passes, by the pose that it claims."""
    return frozenset((np.floor(report.pose.apply(report.trace) / _PLACE) @ (1, 1j)).tolist())


def passes(scans: Iterable[Scan]) -> float:
    """How many of the scans pass a place, on average."""
    places = [place for scan in scans for place in scan.places]
    return len(places) / max(len(set(places)), 1)


@dataclass(frozen=True)
class Progress:
    """The rounds that are kept, by their numbers, after the first `count`."""

    count: int = 0
    first: Numbers = ()
    latest: Numbers = ()
    """With `first`, the witnesses of each place among the rounds that are not `waiting`."""
    waiting: Numbers = ()
    watch: int = 0
    """The first round of the half day that is next compared with the past. A pause follows each."""
    views: tuple[Numbers, ...] = ()
    """What `latest` was at the end of the last two watches."""
    changes: tuple[Numbers, ...] = ()
    """The views from before and after each change, in turn."""


@dataclass(frozen=True)
class Patrol:
    """A robot's rounds in the order of capture. Each is a recording, or a scan of a long one."""

    rounds: Sequence[Sequence[Scan]]
    place: Place
    draw: Draw

    def advanced(self, state: Progress, count: int) -> Progress:
        for number in range(state.count, count):
            if passes(self._scans(state.latest)) > 4 * PASSES:
                break  # they agree too little to stand in for each other
            if state.watch < number and self._time(number) > self._time(state.watch) + PAUSE:
                state = self._watched(self._thinned(state))
            elif self._size(state.waiting) >= max(_FEWEST_SCANS, self._size(state.latest)):
                state = self._thinned(state)
            if (
                state.views
                and self.rounds[number][0].time <= self._time(state.views[-1][-1]) + PAUSE
            ):
                state = replace(state, watch=number + 1)
            state = replace(state, count=number + 1, waiting=(*state.waiting, number))
        return state

    def needed(self, state: Progress) -> set[int]:
        latest = self._witnesses((*state.latest, *state.waiting)[::-1], _as_claimed)
        if not state.views:
            first = self._witnesses(sorted({*state.first, *state.waiting}), _as_claimed)
            state = replace(state, first=first)
        # Changes are found between visits, so a pause must part the old state from the new.
        for before, after in zip(state.changes[::2], state.changes[1::2], strict=True):
            latest = tuple(k for k in latest if not before[-1] < k < after[0])
        return {*state.first, *latest, *range(state.count, len(self.rounds))}.union(*state.changes)

    def _thinned(self, state: Progress) -> Progress:
        """Drop the waiting rounds that add nothing. They are aligned only if most seem to."""

        def witnesses(kept: Numbers, step: int) -> Numbers:
            numbers = (*kept, *state.waiting)[::step]
            found = self._witnesses(numbers, _as_claimed)
            if len(found) > len(kept) + len(state.waiting) / 2:
                return min(found, self._witnesses(numbers, self.place), key=len)
            return found

        with Memo().in_use():  # the plan's memo would keep the cells of every round
            first = state.first if state.views else witnesses(state.first, 1)
            return replace(state, first=first, latest=witnesses(state.latest, -1), waiting=())

    def _watched(self, state: Progress) -> Progress:
        """End a watch, and note a change if its view differs from either of the last two."""
        view = tuple(k for k in state.latest if k >= state.watch)
        before = next((one for one in state.views[::-1] if self._differ(one, view)), None)
        views = (state.latest,) if before else (*state.views[-1:], state.latest)
        changes = (*state.changes, before, view) if before else state.changes
        return replace(state, watch=state.count, views=views, changes=changes)

    def _differ(self, before: Numbers, after: Numbers) -> bool:
        with Memo().in_use():
            scans = self.place([scan.read() for scan in self._scans((*before, *after))])
            for storey in split_storeys([scan for scan in scans if scan.weight >= MIN_TRUST]):
                sides: tuple[list[PlacedScan], ...] = [], []
                for scan in storey.scans:
                    sides[(scan.report.captured or 0.0) > self._time(before[-1])].append(scan)
                visits = [Visit(side) for side in sides if side]
                if any(one.is_sure for one in differences(visits, self.draw)):
                    return True
        return False

    def _witnesses(self, numbers: Sequence[int], place: Place) -> Numbers:
        """The rounds that add to those before them in this order, or that cannot be judged."""
        reports = {k: [scan.read() for scan in self.rounds[k]] for k in numbers}
        storeys = split_storeys(place([report for k in numbers for report in reports[k]]))
        placed = {x.report.key: (x, k) for k, one in enumerate(storeys) for x in one.scans}
        maps: dict[int, EvidenceMap] = defaultdict(EvidenceMap)
        found: list[int] = []
        for number in numbers:
            own = [placed[report.key] for report in reports[number] if report.key in placed]
            news = [maps[storey].news_in(scan) for scan, storey in own]
            if (
                not found
                or len(own) <= len(reports[number]) / 2
                or any(one.floor >= _WORTH_FLOOR or one.wall >= _WORTH_WALL for one in news)
                or np.mean([one.agreement for one in news]) < LEAST_AGREEMENT
            ):
                found.append(number)
                for scan, storey in own:
                    maps[storey].add(scan)
        return tuple(sorted(found))

    def _scans(self, numbers: Iterable[int]) -> list[Scan]:
        return [scan for k in numbers for scan in self.rounds[k]]

    def _size(self, numbers: Iterable[int]) -> int:
        return len(self._scans(numbers))

    def _time(self, number: int) -> float:
        return self.rounds[number][-1].time


def _as_claimed(reports: Sequence[Report]) -> list[PlacedScan]:
    return [PlacedScan(report, report.pose, report.floor_z) for report in reports]
