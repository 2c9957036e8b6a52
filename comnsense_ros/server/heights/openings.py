"""Windows, from what the scans saw of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from comnsense_ros.core.geometry import Floats, Ints, as_point, moved
from comnsense_ros.core.geometry.segments import directions_of, ends_of, near_pairs, relative
from comnsense_ros.core.model.plan import Level, Wall, Window
from comnsense_ros.core.model.report import Opening, OpeningKind, PlacedScan
from comnsense_ros.core.model.trace import ScanKey

_IN_WALL = 0.35  # m from a wall's line to its faces
_PARALLEL = 0.95
_NARROWEST = 0.4  # m
_SHARED = 0.5  # of the shorter of two sightings, if they are of one opening


class _Sighting(NamedTuple):
    opening: Opening
    scan: ScanKey


def windows_in(level: Level, scans: Sequence[PlacedScan]) -> tuple[Window, ...]:
    """A hole counts only in a wall of the plan, and not where that has a door."""
    seen = [one for one in _sightings(scans) if one.opening.kind == OpeningKind.WINDOW]
    if not seen:
        return ()
    ends = ends_of(one.opening for one in seen)
    pairs = _overlapping(ends, ends)
    links = sparse.coo_matrix((np.ones(len(pairs[0])), pairs), (len(seen), len(seen)))
    groups = connected_components(links, directed=False)[1]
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


def _sightings(scans: Sequence[PlacedScan]) -> list[_Sighting]:
    return [
        _Sighting(moved(opening, scan.pose), scan.report.key)
        for scan in scans
        for opening in scan.report.openings
    ]


def _overlapping(first: Floats, second: Floats) -> tuple[Ints, Ints]:
    """The pairs that lie side by side, whichever way they run."""
    i, j = near_pairs(first, second, _IN_WALL)
    along = np.sort(relative(first[i], second[j])[0], axis=1)
    lengths = np.linalg.norm(first[i, 1] - first[i, 0], axis=1)
    shared = np.minimum(along[:, 1], lengths) - np.maximum(along[:, 0], 0)
    kept = np.abs((directions_of(first[i]) * directions_of(second[j])).sum(axis=1)) > _PARALLEL
    kept &= shared > _SHARED * np.minimum(lengths, along[:, 1] - along[:, 0])
    return i[kept], j[kept]


def _merged(ends: Floats) -> Floats:
    """A sighting may end early where the view did, so the wider ones count most."""
    longest = max(ends, key=_length)
    along = np.sort(relative(longest[None], ends)[0], axis=1)
    span = np.percentile(along[:, 0], 20), np.percentile(along[:, 1], 80)
    return np.asarray(longest[0] + np.outer(span, directions_of(longest)))


def _laid_on(ends: Floats, wall: Wall) -> Floats:
    along = np.sort((ends - wall.start) @ wall.direction).clip(0, wall.length)
    return np.asarray(wall.start + np.outer(along, wall.direction))


def _length(ends: Floats) -> float:
    return float(np.linalg.norm(ends[1] - ends[0]))


def _median(heights: Iterable[float | None]) -> float | None:
    seen = [height for height in heights if height is not None]
    return round(float(np.median(seen)), 3) if seen else None
