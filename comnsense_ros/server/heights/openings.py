"""Windows, from what the scans saw of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints, as_point, moved
from comnsense_ros.core.geometry.noding import groups_of
from comnsense_ros.core.geometry.segments import (
    abreast,
    directions_of,
    ends_of,
    lengths_of,
    relative,
)
from comnsense_ros.core.model.plan import Level, Wall, Window
from comnsense_ros.core.model.report import Opening, OpeningKind, PlacedScan
from comnsense_ros.core.model.trace import ScanKey

_IN_WALL = 0.35  # m from a wall's line to its faces
_NARROWEST = 0.4  # m
_SHARED = 0.5  # of the shorter of two sightings, if they are of one opening


class _Sighting(NamedTuple):
    opening: Opening
    scan: ScanKey


def windows_in(level: Level, scans: Sequence[PlacedScan]) -> tuple[Window, ...]:
    """The reported windows that lie in a measured wall, and not at a door."""
    seen = [
        _Sighting(moved(opening, scan.pose), scan.report.key)
        for scan in scans
        for opening in scan.report.openings
        if opening.kind == OpeningKind.WINDOW
    ]
    if not seen:
        return ()
    ends = ends_of(one.opening for one in seen)
    groups = np.unique(groups_of(len(seen), *_overlapping(ends, ends)), return_inverse=True)[1]
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups)))[:-1]
    walls = [wall for wall in level.walls if wall.status == "measured"]
    wholes = np.reshape([_merged(ends[own]) for own in members], (-1, 2, 2))
    hosts: dict[int, list[Wall]] = defaultdict(list)
    for group, wall in np.transpose(_overlapping(wholes, ends_of(walls))).tolist():
        hosts[group].append(walls[wall])
    in_doors = set(_overlapping(wholes, ends_of(level.doors))[0].tolist())
    windows: list[Window] = []
    for group in sorted(hosts.keys() - in_doors):
        own = [seen[index] for index in members[group]]
        start, end = max((_laid_on(wholes[group], wall) for wall in hosts[group]), key=_length)
        if np.linalg.norm(end - start) < _NARROWEST:
            continue
        head = _median(one.opening.head for one in own)
        windows.append(
            Window(
                as_point(start),
                as_point(end),
                f"{level.index}/window_{len(windows) + 1}",
                seen_by=tuple(sorted({one.scan for one in own})),
                # Each sighting, and wall seen above it, halves the doubt.
                confidence=1 - 0.5 ** min(len(own) + (head is not None), 5),
                sill=_median(one.opening.sill for one in own),
                head=head,
            )
        )
    return tuple(windows)


def _overlapping(first: Floats, second: Floats) -> tuple[Ints, Ints]:
    """The pairs that lie side by side, whichever way they run."""
    i, j, spans, _ = abreast(first, second, _IN_WALL)
    shorter = np.minimum(lengths_of(first[i]), lengths_of(second[j]))
    kept = spans[:, 1] - spans[:, 0] > _SHARED * shorter
    return i[kept], j[kept]


def _merged(ends: Floats) -> Floats:
    """One span for several sightings. Wider ones count most, as a view may end early."""
    longest, shares = ends[lengths_of(ends).argmax()], np.linspace(0, 1, len(ends))
    lows, highs = np.sort(np.sort(relative(longest[None], ends)[0], axis=1), axis=0).T
    span = np.interp(0.2, shares, lows), np.interp(0.8, shares, highs)
    return np.asarray(longest[0] + np.outer(span, directions_of(longest)))


def _laid_on(ends: Floats, wall: Wall) -> Floats:
    along = np.sort((ends - wall.start) @ wall.direction).clip(0, wall.length)
    return np.asarray(wall.start + np.outer(along, wall.direction))


def _length(ends: Floats) -> float:
    return float(np.linalg.norm(ends[1] - ends[0]))


def _median(heights: Iterable[float | None]) -> float | None:
    seen = [height for height in heights if height is not None]
    return round(median(seen), 3) if seen else None
