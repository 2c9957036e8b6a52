"""Of a device that passes one place again and again, only some scans are needed.

They are the first and the last to see each wall, door and piece of floor, for as long as it lasted.
So a month of rounds costs what a few do, and each change keeps the scans that show it.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.raster import rasterise
from comnsense_ros.core.geometry.segments import ends_of, points_along
from comnsense_ros.core.model.report import Face, Report
from comnsense_ros.server.changes.visits import PAUSE, WITNESSES

CELL = 0.3  # m
FEWEST_SCANS = 30
"""No scan is spared before a device has made this many."""
_SHORTEST_WALL = 1.2  # m; people and door leaves are narrower
_STOREY = 2.0  # m of height that share their cells
_FLOOR, _WALL, _OPENING = range(3)
_WORTH = np.array([CELL**2 / 3.0, CELL / 1.5, 1.0])
"""A scan is needed for 3 square metres of floor, 1.5 m of wall, or one opening."""
_SMALL_SCAN = 0.25  # of all that it saw, for which it is needed too
_REFUTED = 2 * WITNESSES  # scans that looked in vain for what only one saw
_ROW, _LAYER = 1 << 20, 1 << 40
_AROUND = (np.arange(-1, 2)[:, None] * _ROW + np.arange(-1, 2)).ravel()
_WITNESSES = "first", "last", "old", "older", "missed_by"
"""`old` and `older` are what `last` was when the last two half days ended."""
_SIGHTINGS = np.dtype(
    [("key", np.int64), ("count", np.int32), ("misses", np.int32)]
    + [(name, np.float64) for name in ("time", "missed_at")]
    + [(name, np.int32, WITNESSES) for name in _WITNESSES]
)


class Patrol:
    """It takes one device's reports in the order of their capture, at the poses that they claim.

    Where those poses drift, every round looks new, and none is spared.
    """

    def __init__(self) -> None:
        self._seen = np.empty(0, _SIGHTINGS)
        self._time = math.nan
        self._enough: list[float] = []
        self._earned: Counter[int] = Counter()
        """This is what scans are worth for things that went and came back."""

    def __len__(self) -> int:
        return len(self._enough)

    def add(self, report: Report) -> None:
        number, time = len(self), math.nan if report.captured is None else report.captured
        sure, near, absent = _sightings(report)
        is_walk = len(report.trace) and not len(report.trace_heights)
        self._enough.append(min(1.0, _SMALL_SCAN * _WORTH[sure % 3].sum()) if is_walk else 0.0)

        self._time = time
        new = np.setdiff1d(near, self._seen["key"], assume_unique=True)
        places = np.searchsorted(self._seen["key"], new)
        self._seen = seen = np.insert(self._seen, places, _unseen(new))
        rows = np.searchsorted(seen["key"], near)
        own = seen[rows]
        returned = (own["misses"] >= WITNESSES) & (time - own["time"] > PAUSE)
        if returned.any():
            worth = self._worth(own[returned])
            self._earned.update({int(k): worth[k] for k in np.flatnonzero(worth)})
            own[returned] = _unseen(near[returned])
        # A sighting in the next cell shows that the thing is still there, but earns nothing.
        _note_sighting(own, np.where(np.isin(near, sure), number, -1), time)

        found = np.searchsorted(seen["key"], absent).clip(max=max(len(seen) - 1, 0))
        missed = found[seen["key"][found] == absent]
        early = missed[seen["misses"][missed] < WITNESSES]
        seen["missed_by"][early, seen["misses"][early]] = number
        seen["missed_at"][missed[seen["misses"][missed] == 0]] = time
        seen["misses"][missed] += 1
        seen[rows] = own

    def needed(self) -> Bools:
        """An ordinary walk keeps all its scans, though it passes along a hallway many times."""
        worth = self._worth(self._seen)
        worth[list(self._earned)] += list(self._earned.values())
        needed: Bools = worth >= self._enough
        return needed if np.mean(needed) < 2 / 3 else np.ones_like(needed)

    def _worth(self, seen: NDArray[Any]) -> Floats:
        """Give each scan's worth, from the things of which it is a witness."""
        kinds, is_sure = seen["key"] % 3, seen["count"] >= WITNESSES
        is_gone = (seen["misses"] >= WITNESSES) & is_sure & (seen["first"].max(axis=1) >= 0)
        # Changes are found between visits, so a pause must part the old state from the new.
        is_past = np.where(
            is_gone, seen["missed_at"] - seen["time"] <= PAUSE, self._time - seen["time"] > PAUSE
        )
        is_past &= seen["older"].max(axis=1) >= 0
        last = np.where(is_past[:, None], seen["older"], seen["last"])
        witnesses = np.hstack(
            [seen["first"], last, np.where(is_gone[:, None], seen["missed_by"], -1)]
        )
        witnesses.sort(axis=1)
        is_real = is_sure | (kinds == _FLOOR) | (seen["misses"] < _REFUTED)
        weights = (np.diff(witnesses, prepend=-1) > 0) * (_WORTH[kinds] * is_real)[:, None]
        return np.bincount(witnesses.ravel() + 1, weights.ravel(), len(self) + 1)[1:].astype(float)


def _unseen(keys: Ints) -> NDArray[Any]:
    rows = np.zeros(len(keys), _SIGHTINGS)
    rows["key"] = keys
    for name in _WITNESSES:
        rows[name] = -1
    return rows


def _note_sighting(rows: NDArray[Any], witness: Ints, time: float) -> None:
    early = np.flatnonzero(rows["count"] < WITNESSES)
    rows["first"][early, rows["count"][early]] = witness[early]
    is_later = time // PAUSE > np.floor(rows["time"] / PAUSE)
    rows["older"][is_later], rows["old"][is_later] = rows["old"][is_later], rows["last"][is_later]
    rows["last"] = np.column_stack([rows["last"][:, 1:], witness])
    rows["count"], rows["misses"], rows["time"] = rows["count"] + 1, 0, time


def _sightings(report: Report) -> tuple[Ints, Ints, Ints]:
    """Give the sorted keys of what the scan surely saw, may have seen, and saw to be absent."""

    def cells(points: Floats) -> Ints:
        column, row = np.floor(points / CELL).astype(np.int64).T
        return np.unique(int(report.floor_z // _STOREY) * _LAYER + row * _ROW + column)

    def keys(floor: Ints, walls: Ints, openings: Ints) -> Ints:
        return np.sort(
            np.concatenate([3 * floor + _FLOOR, 3 * walls + _WALL, 3 * openings + _OPENING])
        )

    def grown(own: Ints) -> Ints:
        return np.unique(own[:, None] + _AROUND)

    def along(faces: Iterable[Face]) -> Ints:
        return cells(points_along(report.pose.apply(ends_of(faces)), CELL / 2)[0])

    walls = along(f for f in report.faces if f.length >= _SHORTEST_WALL and not f.overlooked)
    struck = grown(np.append(along(report.faces), cells(report.pose.apply(report.obstacles))))
    openings = cells(report.pose.apply(ends_of(report.openings)).mean(axis=1))
    free = cells(_free_cells(report))
    clear = np.setdiff1d(free, struck)
    return (
        keys(clear, walls, openings),
        keys(np.setdiff1d(free, walls), struck, grown(openings)),
        keys(walls, clear, walls),
    )


def _free_cells(report: Report) -> Floats:
    rings = [report.pose.apply(ring) for ring in report.free]
    points = np.concatenate([[(report.pose.x, report.pose.y)], *rings])
    corner = np.floor(points.min(axis=0) / CELL) * CELL
    width, height = np.ceil((points.max(axis=0) - corner) / CELL).astype(int).tolist()
    (rows, columns), inside = rasterise(rings, corner, CELL, (height, width))
    cells = np.argwhere(inside)[:, ::-1] + np.array([columns.start or 0, rows.start or 0])
    centres: Floats = corner + (cells + 0.5) * CELL
    return centres
