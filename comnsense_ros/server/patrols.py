"""Of a device that passes one place again and again, only some scans are needed.

They are the first and the last to see each place, and one whole view of the floor from before each
change and one from after it. So a month of rounds costs what a few do, and no change is lost.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints, Segment
from comnsense_ros.core.geometry.raster import rasterise
from comnsense_ros.core.geometry.segments import ends_of, extended, points_along
from comnsense_ros.core.model.report import OpeningKind, Report
from comnsense_ros.server.changes.visits import PAUSE, WITNESSES

CELL = 0.3  # m
FEWEST_SCANS = 30
"""No scan is spared before a device has made this many."""
_SHORTEST_WALL = 1.2  # m; people and door leaves are narrower
_STOREY = 2.0  # m of height that share their cells
_CLEAR, _SOLID = range(2)
_WORTH = np.array([CELL**2 / 3.0, CELL / 1.5])
"""A scan is needed for 3 square metres of floor, or 1.5 m of wall."""
_SMALL_SCAN = 0.25  # of all that it saw, for which it is needed too
_FLICKER = 0.15  # the share of looks that may miss a thing which is there
_BY_CHANCE = 1e-6
_LEAST_CHANGE = 2  # cells that one scan missed, as in a doorway
_ROW, _LAYER = 1 << 20, 1 << 40
_AROUND = (np.arange(-1, 2)[:, None] * _ROW + np.arange(-1, 2)).ravel()
_SIGHTINGS = np.dtype(
    [
        ("key", np.int64),  # a cell, and whether it is solid
        ("first", np.int32, WITNESSES),
        ("last", np.int32, WITNESSES),
        ("count", np.int32),
        ("time", np.float64),
        ("misses", np.int32),  # since it was last seen
        ("missed_at", np.float64),
        ("lapses", np.int32),  # the misses before that
        ("is_noted", np.bool_),  # as part of a change
    ]
)


class _Overview(NamedTuple):
    """These scans were the last to see each place, when half a day ended."""

    time: float
    scans: Ints
    changed_at: float | None
    """This is when the first thing was missed that went in that half day."""


class Patrol:
    """It takes one device's reports in the order of their capture, at the poses that they claim.

    Where those poses drift, every round looks new, and few scans are spared.
    """

    def __init__(self) -> None:
        self._seen = np.empty(0, _SIGHTINGS)
        self._times: list[float] = []
        self._enough: list[float] = []
        self._views: list[_Overview] = []

    def __len__(self) -> int:
        return len(self._times)

    def add(self, report: Report) -> None:
        number, time = len(self), report.captured or 0.0
        if self._times and time // PAUSE > self._times[-1] // PAUSE:
            self._views.append(self._view())
            if self._views[-1].changed_at is not None:
                self._seen["is_noted"] |= self._seen["misses"] > 0
        sure, near, absent = _sightings(report)
        is_walk = len(report.trace) and not len(report.trace_heights)
        self._times.append(time)
        self._enough.append(min(1.0, _SMALL_SCAN * _WORTH[sure % 2].sum()) if is_walk else 0.0)

        new = _unseen(np.setdiff1d(near, self._seen["key"], assume_unique=True))
        places = np.searchsorted(self._seen["key"], new["key"])
        self._seen = seen = np.insert(self._seen, places, new)
        rows = np.searchsorted(seen["key"], near)
        own = seen[rows]
        # What was away for long starts afresh. A door that is shut at night only lapses.
        is_back = own["is_noted"] & (time - own["time"] > 4 * PAUSE)
        own["count"][is_back], own["misses"][is_back], own["lapses"][is_back] = 0, 0, 0
        # A sighting in the next cell shows that the thing is still there, but earns nothing.
        witness = np.where(np.isin(near, sure), number, -1)
        early = np.flatnonzero((own["first"][:, -1] < 0) & (witness >= 0))
        own["first"][early, (own["first"][early] >= 0).sum(axis=1)] = number
        own["last"] = np.column_stack([own["last"][:, 1:], witness])
        own["lapses"] += own["misses"]
        own["count"], own["time"], own["misses"], own["is_noted"] = own["count"] + 1, time, 0, False

        missed = np.flatnonzero(np.isin(seen["key"], absent, assume_unique=True))
        seen["missed_at"][missed[seen["misses"][missed] == 0]] = time
        seen["misses"][missed] += 1
        seen[rows] = own

    def needed(self) -> Bools:
        """An ordinary walk keeps all its scans, though it passes along a hallway many times."""
        times, now = np.array(self._times), self._view()
        (kept, spared), until = np.zeros((2, len(self)), bool), math.inf
        for view in reversed([*self._views, now]):
            if view.changed_at is not None and view.time <= until:
                # Changes are found between visits, so a pause must part the old state from the new.
                earlier = [one for one in self._views if one.time < view.changed_at - PAUSE]
                kept[view.scans] = True
                if earlier:
                    until, kept[earlier[-1].scans] = earlier[-1].time, True
                    spared |= (until < times) & (times < view.changed_at)
        kept[now.scans] = True
        first = self._witnesses("first", self._seen["key"] % 2 == _CLEAR)
        needed: Bools = (kept & (first | ~spared)) | (first & (times < times[0] + PAUSE))
        return needed if np.mean(needed) < 2 / 3 else np.ones_like(needed)

    def _view(self) -> _Overview:
        seen, time = self._seen, self._times[-1]
        is_current = (seen["key"] % 2 == _CLEAR) | (time - seen["time"] < PAUSE)
        scans = np.flatnonzero(self._witnesses("last", is_current & (seen["misses"] < WITNESSES)))
        missed = Counter(seen["missed_at"][self._gone() & ~seen["is_noted"]].tolist())
        changes = (when for when, cells in missed.items() if cells >= _LEAST_CHANGE)
        return _Overview(time, scans, min(changes, default=None))

    def _gone(self) -> Bools:
        """Mark what was seen steadily, and has now been missed more often than chance allows."""
        seen = self._seen
        chance = (seen["lapses"] + 1) / (seen["count"] + seen["lapses"] + 2)
        was_steady = (chance < _FLICKER) & (seen["first"][:, -1] >= 0)
        gone: Bools = was_steady & (chance ** seen["misses"] < _BY_CHANCE)
        return gone

    def _witnesses(self, which: str, rows: Bools) -> Bools:
        """Mark the scans that are the first, or the last, to see enough."""
        seen = self._seen[rows]
        weights = _WORTH[seen["key"] % 2].repeat(WITNESSES)
        worth = np.bincount(seen[which].ravel() + 1, weights, len(self) + 1)[1:]
        witnesses: Bools = worth >= self._enough
        return witnesses


def _unseen(keys: Ints) -> np.ndarray:
    rows = np.zeros(len(keys), _SIGHTINGS)
    rows["key"], rows["first"], rows["last"] = keys, -1, -1
    return rows


def _sightings(report: Report) -> tuple[Ints, Ints, Ints]:
    """Give the sorted keys of what the scan surely saw, may have seen, and saw to be absent."""

    def cells(points: Floats) -> Ints:
        column, row = np.floor(points / CELL).astype(np.int64).T
        return np.unique(math.floor(report.floor_z / _STOREY) * _LAYER + row * _ROW + column)

    def along(segments: Iterable[Segment], inset: float = 0.0) -> Ints:
        ends = report.pose.apply(extended(ends_of(segments), -inset))
        return cells(points_along(ends, CELL / 2)[0])

    def keys(clear: Ints, solid: Ints) -> Ints:
        return np.sort(np.append(2 * clear + _CLEAR, 2 * solid + _SOLID))

    passable = OpeningKind.WALKED, OpeningKind.SEEN_THROUGH
    doorways = along((one for one in report.openings if one.kind in passable), CELL / 2)
    walls = along(f for f in report.faces if f.length >= _SHORTEST_WALL and not f.overlooked)
    struck = np.append(along(report.faces), cells(report.pose.apply(report.obstacles)))
    beside = np.setdiff1d(struck[:, None] + _AROUND, doorways)
    free, walls = np.union1d(cells(_free_cells(report)), doorways), np.setdiff1d(walls, doorways)
    clear = np.setdiff1d(free, beside)
    return keys(clear, walls), keys(np.setdiff1d(free, walls), beside), keys(walls, clear)


def _free_cells(report: Report) -> Floats:
    rings = [report.pose.apply(ring) for ring in report.free]
    points = np.concatenate([[(report.pose.x, report.pose.y)], *rings])
    corner = np.floor(points.min(axis=0) / CELL) * CELL
    width, height = np.ceil((points.max(axis=0) - corner) / CELL).astype(int).tolist()
    (rows, columns), inside = rasterise(rings, corner, CELL, (height, width))
    cells = np.argwhere(inside)[:, ::-1] + np.array([columns.start or 0, rows.start or 0])
    centres: Floats = corner + (cells + 0.5) * CELL
    return centres
