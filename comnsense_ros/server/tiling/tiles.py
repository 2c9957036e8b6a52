"""The squares into which a storey is cut, and the scans that each is drawn from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise, product
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import AnySegment
from comnsense_ros.core.geometry.intervals import Span
from comnsense_ros.core.geometry.segments import ends_of, lines_of
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.server.changes.outdated import rings_of
from comnsense_ros.server.changes.visits import free_floor

SIDE = 40.0  # m
MARGIN = 3.0  # m around a tile, within which a scan counts as its evidence
CONTEXT = 10.0  # m around a tile, to which that evidence is cropped
LONGEST_WHOLE, MOST_SCANS = 150.0, 150
"""A storey of up to this many metres and scans is drawn in one piece."""
_OFFSET = 0.137  # m; drawn and simulated walls lie on round numbers
_UNCUT = 1000.0  # m

Bounds = tuple[float, float, float, float]


class Tile(NamedTuple):
    bounds: Bounds
    scans: tuple[PlacedScan, ...]


def tiles_of(scans: Sequence[PlacedScan]) -> list[Tile]:
    """The grid is fixed in the plan's frame, so a tile stays the same as the storey grows."""
    hulls = np.array([_hull(scan) for scan in scans], object)
    low, high = shapely.total_bounds(hulls).reshape(2, 2)
    is_small = max(high - low) <= LONGEST_WHOLE and len(scans) <= MOST_SCANS
    # A narrow storey is not cut lengthwise.
    uncut = [
        _around(a, b) if is_small or b - a < 1.5 * SIDE else None
        for a, b in zip(low, high, strict=True)
    ]
    members: dict[Bounds, list[PlacedScan]] = {}
    for scan, hull, box in zip(scans, hulls, shapely.bounds(hulls).tolist(), strict=True):
        columns, rows = (
            [whole] if whole else _spans(*box[axis::2]) for axis, whole in enumerate(uncut)
        )
        for (x0, x1), (y0, y1) in product(columns, rows):
            if len(columns) == len(rows) == 1 or _is_near(hull, (x0, y0, x1, y1)):
                members.setdefault((x0, y0, x1, y1), []).append(_cropped(scan, (x0, y0, x1, y1)))
    return [Tile(bounds, tuple(members[bounds])) for bounds in sorted(members)]


def _around(low: float, high: float) -> Span:
    return _UNCUT * float(low // _UNCUT - 1), _UNCUT * float(high // _UNCUT + 2)


def _spans(low: float, high: float) -> list[Span]:
    first, last = (int((end - _OFFSET) // SIDE) for end in (low - MARGIN, high + MARGIN))
    return list(pairwise(step * SIDE + _OFFSET for step in range(first, last + 2)))


@remembered
def _cropped(scan: PlacedScan, bounds: Bounds) -> PlacedScan:
    """A laser sees far, and each tile would otherwise draw all of that."""
    window = shapely.box(*bounds).buffer(CONTEXT, join_style="mitre")
    if window.contains(_hull(scan)):
        return scan
    report, window = scan.report, shapely.transform(window, scan.pose.inverse().apply)

    def touching(segments: Sequence[AnySegment]) -> tuple[AnySegment, ...]:
        return tuple(compress(segments, shapely.intersects(window, lines_of(ends_of(segments)))))

    report = replace(
        report,
        faces=touching(report.faces),
        openings=touching(report.openings),
        free=rings_of(free_floor(report) & window),
        obstacles=report.obstacles[shapely.contains_xy(window, *report.obstacles.T)],
    )
    return replace(scan, report=report)


@remembered
def _is_near(hull: BaseGeometry, bounds: Bounds) -> bool:
    return bool(hull.dwithin(shapely.box(*bounds), MARGIN))


@remembered
def _hull(scan: PlacedScan) -> BaseGeometry:
    report = scan.report
    points = [np.zeros((1, 2)), ends_of(report.faces).reshape(-1, 2), report.trace, *report.free]
    return shapely.MultiPoint(scan.pose.apply(np.concatenate(points))).convex_hull
