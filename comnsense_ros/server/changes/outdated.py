"""Taking what is out of date out of a scan."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely import LineString
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import AnySegment, Bools, Floats
from comnsense_ros.core.geometry.intervals import subtract
from comnsense_ros.core.geometry.segments import (
    abreast,
    directions_of,
    ends_of,
    lines_of,
    points_along,
)
from comnsense_ros.core.geometry.strips import part_of
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.evidence import CELL, WITNESSES
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.server.changes.visits import SAME_WALL, Testimony, Visit, testimony


def without_furniture(
    visit: Visit, later: Sequence[Visit], cleared: BaseGeometry
) -> list[PlacedScan]:
    """The visit's scans, less the faces and obstacles where the newest visit saw clear floor.

    Within `cleared`, builders are known to have been, so one scan is believed.
    """

    def asked(points: Floats, directions: Floats, high: Bools) -> Testimony:
        witnesses = np.where(shapely.contains_xy(cleared, *points.T), 1, WITNESSES)
        return testimony(later[::-1], points, directions, high, witnesses)

    ends, owners = visit.returns.ends, visit.returns.owners
    points, faces = points_along(ends, CELL)
    said = asked(points, directions_of(ends)[faces], visit.is_high[faces])
    clear, solid, total = (np.bincount(faces, x, len(ends)) for x in (said.clear, said.solid, None))
    is_gone = (clear > total / 2) & (solid < total / 10)
    cells = np.concatenate([one.obstacles for one in visit.sightings])
    stops = np.cumsum([len(one.obstacles) for one in visit.sightings])
    gone_cells = np.split(asked(cells, 0 * cells, np.zeros(len(cells), bool)).clear, stops)
    return [_without(x, is_gone[owners == k], gone_cells[k]) for k, x in enumerate(visit.scans)]


@remembered
def _without(scan: PlacedScan, faces: Bools, obstacles: Bools) -> PlacedScan:
    if not (faces.any() or obstacles.any()):
        return scan
    kept = tuple(face for face, gone in zip(scan.report.faces, faces, strict=True) if not gone)
    report = replace(scan.report, faces=kept, obstacles=scan.report.obstacles[~obstacles])
    return replace(scan, report=report)


@remembered
def erased(scan: PlacedScan, line: Floats) -> PlacedScan:
    """The scan without all that it saw on a line, where a wall or door has since come or gone."""
    report, line = scan.report, scan.pose.inverse().apply(line)
    near, body = (LineString(line).buffer(x, cap_style="flat") for x in (SAME_WALL, SAME_WALL / 2))
    steps = np.stack([report.trace[:-1], report.trace[1:]], axis=1)
    cuts = np.flatnonzero(shapely.intersects(lines_of(steps), body)) + 1
    kept = max(np.split(np.arange(len(report.trace)), cuts), key=len)
    hole = shapely.get_coordinates(shapely.orient_polygons(body, exterior_cw=True))[:-1]
    is_on_floor = any(body.intersects(shapely.Polygon(ring).envelope) for ring in report.free)
    report = replace(
        report,
        faces=tuple(_remainders(report.faces, line)),
        openings=tuple(x for x in report.openings if not near.contains(shapely.Point(x.middle))),
        obstacles=report.obstacles[~shapely.contains_xy(near, *report.obstacles.T)],
        free=(*report.free, hole) if is_on_floor else report.free,
        trace=report.trace[kept],
        trace_heights=report.trace_heights[kept[: len(report.trace_heights)]],
    )
    return replace(scan, report=report)


def _remainders(faces: Sequence[AnySegment], line: Floats) -> Iterator[AnySegment]:
    beside, _, spans, _ = abreast(ends_of(faces), line[None], SAME_WALL)
    for number, face in enumerate(faces):
        if number not in beside:
            yield face
            continue
        for span in subtract((0.0, face.length), spans[beside == number]):
            if span[1] - span[0] >= SAME_WALL:
                yield part_of(face, span)
