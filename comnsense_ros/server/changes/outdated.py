"""Taking what is out of date out of a scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely import LineString
from shapely.geometry.base import BaseGeometry
from shapely.geometry.polygon import orient

from comnsense_ros.core.geometry import Bools, Floats, Segment, moved
from comnsense_ros.core.geometry.intervals import Span, subtract
from comnsense_ros.core.geometry.polygons import polygons_in
from comnsense_ros.core.geometry.segments import directions_of, points_along
from comnsense_ros.core.geometry.strips import part_of, shared_length, span_on, strip
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.report import Face, PlacedScan, Report
from comnsense_ros.server.changes.visits import (
    SAME_WALL,
    STEP,
    WITNESSES,
    Occasion,
    Testimony,
    free_floor,
    testimony,
)

_SHORTEST_FACE = 0.3  # m
_HALF_WALL = 0.15  # m, with the blur of a floor's outline


def without_furniture(
    visit: Occasion, later: Sequence[Occasion], cleared: BaseGeometry
) -> list[PlacedScan]:
    """The visit's scans, less the faces and obstacles where the newest visit saw clear floor.

    Within `cleared`, a wall is known to be gone, so one scan is believed.
    """

    def asked(points: Floats, directions: Floats, high: Bools) -> Testimony:
        witnesses = np.where(shapely.contains_xy(cleared, *points.T), 1, WITNESSES)
        return testimony(later[::-1], points, directions, high, witnesses)

    points, faces = points_along(visit.face_ends, STEP)
    said = asked(points, directions_of(visit.face_ends)[faces], visit.is_high[faces])
    clear, solid, total = (
        np.bincount(faces, weights, len(visit.faces)) for weights in (said.clear, said.solid, None)
    )
    is_gone = (clear > total / 2) & (solid < total / 10)
    scans = []
    for number, scan in enumerate(visit.scans):
        cells = scan.pose.apply(scan.report.obstacles)
        cleared_cells = asked(cells, 0 * cells, np.zeros(len(cells), bool)).clear
        scans.append(_without(scan, is_gone[visit.face_scans == number], cleared_cells))
    return scans


@remembered
def _without(scan: PlacedScan, faces: Bools, obstacles: Bools) -> PlacedScan:
    kept = tuple(face for face, gone in zip(scan.report.faces, faces, strict=True) if not gone)
    report = replace(scan.report, faces=kept, obstacles=scan.report.obstacles[~obstacles])
    return replace(scan, report=report)


@remembered
def opened(scan: PlacedScan, line: Segment) -> PlacedScan:
    """The scan without what it saw on a line that has since become clear."""
    report, line = scan.report, moved(line, scan.pose.inverse())

    def remainders(face: Face) -> list[Face]:
        if shared_length(line, face, SAME_WALL) <= 0:
            return [face]
        spans = subtract((0.0, face.length), [span_on(face, line)])
        return [_part(face, span) for span in spans if span[1] - span[0] >= _SHORTEST_FACE]

    inside = shapely.contains_xy(strip(line, (-SAME_WALL, SAME_WALL)), *report.obstacles.T)
    faces = tuple(part for face in report.faces for part in remainders(face))
    report = replace(report, faces=faces, obstacles=report.obstacles[~inside])
    return replace(scan, report=_without_openings(report, line))


def _part(face: Face, span: Span) -> Face:
    support = max(1, round(face.support * (span[1] - span[0]) / face.length))
    return replace(part_of(face, span), support=support)


@remembered
def walled(scan: PlacedScan, line: Segment) -> PlacedScan:
    """The scan without the floor, path and doorways that it saw on a line where a wall now is."""
    report, line = scan.report, moved(line, scan.pose.inverse())
    body = strip(line, (-_HALF_WALL, _HALF_WALL), (-STEP, line.length + STEP))
    if any(body.intersects(shapely.Polygon(ring).envelope) for ring in report.free):
        report = replace(report, free=rings_of(free_floor(report) - body))
    if len(report.trace) > 1 and body.intersects(LineString(report.trace)):
        steps = shapely.linestrings(np.stack([report.trace[:-1], report.trace[1:]], axis=1))
        cuts = np.flatnonzero(shapely.intersects(steps, body)) + 1
        kept = max(np.split(np.arange(len(report.trace)), cuts), key=len)
        heights = report.trace_heights[kept] if len(report.trace_heights) else report.trace_heights
        report = replace(report, trace=report.trace[kept], trace_heights=heights)
    return replace(scan, report=_without_openings(report, line))


def _without_openings(report: Report, line: Segment) -> Report:
    kept = (o for o in report.openings if shared_length(line, o, SAME_WALL) < o.length / 2)
    return replace(report, openings=tuple(kept))


def rings_of(floor: BaseGeometry) -> tuple[Floats, ...]:
    rings = (ring for part in polygons_in(floor, 0.1) for ring in shapely.get_rings(orient(part)))
    return tuple(shapely.get_coordinates(ring)[:-1] for ring in rings)
