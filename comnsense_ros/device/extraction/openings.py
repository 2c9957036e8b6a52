"""Doorways: door-sized gaps between the faces of a line, lintels, and recessed leaves."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, Point
from comnsense_ros.core.model.report import Face, Opening, OpeningKind, wall_height
from comnsense_ros.device.extraction.elevations import STRIP, Elevations
from comnsense_ros.device.extraction.faces import END_MARGIN, Run
from comnsense_ros.device.extraction.lines import FIRST, point_on
from comnsense_ros.device.extraction.recesses import find_recesses
from comnsense_ros.device.extraction.strips import Strips

DOOR_WIDTHS = (0.55, 2.0)  # m
GLASS_FRONT = 8.0  # m, under a lintel

Gap = tuple[Point, Point, slice]


def find_openings(
    lines: Floats,
    faces: list[dict[Run, Face]],
    elevations: Elevations,
    strips: Strips,
    path: Floats,
) -> list[Opening]:
    walked = shapely.LineString(path if len(path) > 1 else None)
    starts, rows = elevations.starts.tolist(), lines.tolist()
    openings = []
    for line, own, whole in zip(rows, faces, pairwise(starts), strict=True):
        for gap in (
            *_between(own, strips),
            *_under_end_lintels(line, whole, list(own), elevations, strips),
        ):
            if opening := _opening(*gap, strips, walked):
                openings.append(opening)
    for index, first, end, lintel in find_recesses(elevations.starts, elevations.relief):
        line, leaf = rows[index], slice(first, end)
        beside = [face for run, face in faces[index].items() if run[0] <= end and first <= run[1]]
        if np.mean(strips.open[leaf]) < 0.3 and not any(_is_furniture(f, strips) for f in beside):
            along = line[FIRST] + (np.array([first, end]) - starts[index]) * STRIP
            start, stop = (point_on(line, distance) for distance in along)
            openings.append(
                Opening(start, stop, OpeningKind.CLOSED, lintel, head=_head(strips, leaf))
            )
    return openings


def _head(strips: Strips, gap: slice) -> float | None:
    seen = np.sort(strips.head[gap][~np.isnan(strips.head[gap])])
    return float(seen[len(seen) // 3]) if len(seen) >= 3 else None


def _is_furniture(face: Face, strips: Strips) -> bool:
    return face.overlooked and face.high < wall_height(strips.ceiling, overlooked=True)


def _between(faces: dict[Run, Face], strips: Strips) -> Iterator[Gap]:
    for (before, left), (after, right) in pairwise(faces.items()):
        if not _is_furniture(left, strips) and not _is_furniture(right, strips):
            yield left.end, right.start, slice(before[1], after[0])


def _under_end_lintels(
    line: list[float], whole: Run, runs: list[Run], elevations: Elevations, strips: Strips
) -> Iterator[Gap]:
    """The gaps under lintels at a line's ends, where a door in a corner has no face beside it."""
    for first, end in [(whole[0], runs[0][0]), (runs[-1][1], whole[1])] if runs else [whole]:
        if end - first < DOOR_WIDTHS[0] / STRIP:
            continue
        under = first + np.flatnonzero(strips.lintel[first:end])
        if DOOR_WIDTHS[0] <= len(under) * STRIP <= DOOR_WIDTHS[1] and len(under) > 0.7 * (
            under[-1] - under[0]
        ):
            start = point_on(line, elevations.extent[under[0], 0] - END_MARGIN)
            stop = point_on(line, elevations.extent[under[-1], 1] + END_MARGIN)
            yield start, stop, slice(under[0], under[-1] + 1)


def _opening(
    start: Point, end: Point, gap: slice, strips: Strips, walked: shapely.LineString
) -> Opening | None:
    width = math.dist(start, end)
    half = width / STRIP / 2
    lintel = bool(np.count_nonzero(strips.lintel[gap]) >= half * 0.6)
    if not DOOR_WIDTHS[0] <= width <= (GLASS_FRONT if lintel else DOOR_WIDTHS[1]):
        return None
    if walked.intersects(shapely.linestrings(np.array([start, end]))):
        return Opening(start, end, OpeningKind.WALKED, lintel, head=_head(strips, gap))
    if np.count_nonzero(strips.open[gap]) >= half:
        return Opening(start, end, OpeningKind.SEEN_THROUGH, lintel, head=_head(strips, gap))
    return None
