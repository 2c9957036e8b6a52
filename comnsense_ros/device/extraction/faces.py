"""Faces are the solid runs of a line."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.model.report import Face, wall_height
from comnsense_ros.device.extraction.elevations import Elevations
from comnsense_ros.device.extraction.lines import point_on
from comnsense_ros.device.extraction.strips import Strips

MAX_BLIND_STRIPS = 5  # unseen, inside one face
MIN_LENGTH = (0.2, 0.26)  # m, with heights and from a 2D laser
MIN_HEIGHT_SEEN = 0.3  # m
MIN_SAMPLES = (12, 6)
FURNITURE_HEIGHT = 1.15  # m: desks and chairs stay below
MIN_FAR_LENGTH = 0.6  # m of a laser face seen only from afar, where clutter smears
FAR_WEIGHT = 0.6  # of a sample about 5 m away
ECHO = 0.13  # m
END_MARGIN = 0.025  # m from a column's middle to its edge

Run = tuple[int, int]
"""Strips, from the first to one past the last."""


class _Strip(NamedTuple):
    number: int
    low: float
    high: float
    overlooked: bool
    hits: float
    first: float
    last: float


def faces_by_line(
    lines: Floats, elevations: Elevations, strips: Strips, planar: bool
) -> list[dict[Run, Face]]:
    """Each line's faces in order, furniture included."""
    solid = np.flatnonzero(strips.solid)
    # Runs are short and many, so lists serve them faster than arrays.
    fields = strips.low, strips.high, strips.overlooked, elevations.hits, *elevations.extent.T
    rows = [
        *map(
            _Strip._make, zip(solid.tolist(), *(one[solid].tolist() for one in fields), strict=True)
        )
    ]
    moments = np.zeros((len(solid) + 1, 6))
    np.cumsum(elevations.moments.take(solid, axis=0), axis=0, out=moments[1:])
    tall, faces = wall_height(strips.ceiling), [dict[Run, Face]() for _ in lines]
    for line, start, stop in _solid_runs(solid, elevations, strips):
        for first, end in _split_off_leaves(rows, start, stop, tall):
            if rows[end - 1].last - rows[first].first + 2 * END_MARGIN < MIN_LENGTH[planar]:
                continue
            sums = (moments[end] - moments[first]).tolist()
            if face := _face(lines[line].tolist(), rows[first:end], sums, tall, planar):
                faces[line][rows[first].number, rows[end - 1].number + 1] = face
    return faces


def worth_sending(by_line: list[dict[Run, Face]], planar: bool) -> list[Face]:
    faces = [face for own in by_line for face in own.values() if planar or _may_be_wall(face)]
    return _without_echoes(faces)


def _solid_runs(solid: Ints, elevations: Elevations, strips: Strips) -> list[tuple[int, int, int]]:
    """Each run's line, and its range in `solid`."""
    line = np.searchsorted(elevations.starts, solid, side="right") - 1
    holes = np.cumsum(strips.open | strips.recessed)[solid]
    breaks = (np.diff(solid) > MAX_BLIND_STRIPS + 1) | (np.diff(holes) > 1) | (np.diff(line) > 0)
    bounds = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(solid)]
    owners = line.tolist()
    return [(owners[first], first, end) for first, end in pairwise(bounds) if end - first >= 2]


def _split_off_leaves(rows: list[_Strip], first: int, end: int, tall: float) -> Iterator[Run]:
    """Split a run where a door leaf or cupboard in line with the wall makes its end lower."""
    wall = [at for at in range(first, end) if rows[at].high >= tall and not rows[at].overlooked]
    cuts = [first, end]
    if len(wall) >= 2:
        for cut, tail in (wall[0], rows[first : wall[0]]), (wall[-1] + 1, rows[wall[-1] + 1 : end]):
            if sum(one.overlooked for one in tail) >= max(2, len(tail) / 3):
                cuts.append(cut)
    return pairwise(sorted(cuts))


def _face(
    line: list[float], own: list[_Strip], sums: list[float], tall: float, planar: bool
) -> Face | None:
    first, last = own[0].first - END_MARGIN, own[-1].last + END_MARGIN
    numbers, lows, highs, _, hits, *_ = zip(*own, strict=True)
    support = int(sum(hits))
    if support < MIN_SAMPLES[planar]:
        return None
    rank = (len(own) - 1) // 4
    low, high = sorted(lows)[rank], sorted(highs)[-1 - rank]
    piers = [one for one in own if one.high >= tall]
    if len(piers) >= 4 and piers[-1].number - piers[0].number > 0.7 * (
        numbers[-1] + 1 - numbers[0]
    ):
        # Piers on both sides: what is low between them is a sill, however wide its window.
        high = median(one.high for one in piers)
    if not planar and high - low < MIN_HEIGHT_SEEN:
        return None
    if planar and last - first < MIN_FAR_LENGTH and sums[0] < FAR_WEIGHT * support:
        return None
    _, t, d, tt, td, dd = (value / sums[0] for value in sums)
    # The whole line knows the direction better than a short run of it does.
    slope = (td - t * d) / (tt - t * t + 0.3**2)
    # A strip that was seen as high as the face reaches, and no higher, tells nothing.
    topped = sum(one.overlooked and one.high > high - 0.35 for one in own)
    return Face(
        point_on(line, first, d + slope * (first - t)),
        point_on(line, last, d + slope * (last - t)),
        low,
        high,
        support,
        sigma=math.sqrt(max(dd - d * d, 0.0)),
        overlooked=topped > 0.3 * len(own),
    )


def _may_be_wall(face: Face) -> bool:
    """Whether a face is more than plain furniture. A long low one may lie under windows."""
    if face.overlooked:
        return face.length >= (0.5 if face.high > FURNITURE_HEIGHT else 2.5)
    return face.high > FURNITURE_HEIGHT or face.length >= 0.6


def _without_echoes(faces: list[Face]) -> list[Face]:
    """Drop the weak copies that noise and pose error leave beside a face."""
    if not faces:
        return faces
    ends = np.array([(face.start, face.end) for face in faces])
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    directions = (ends[:, 1] - ends[:, 0]) / lengths[:, None]
    places = ends.view(complex)[..., 0]
    relative = (places - places[:, None, :1]) * directions.view(complex).conj()[..., None]
    along, off = relative.real, relative.imag
    beside = (along > -ECHO) & (along < lengths[:, None, None] + ECHO) & (np.abs(off) < ECHO)
    support = np.array([face.support for face in faces])
    echoes = beside.all(axis=2) & (directions @ directions.T > 0.5)
    echoes &= (support / lengths)[:, None] > 2 * support / lengths
    return [face for face, echo in zip(faces, echoes.any(axis=0), strict=True) if not echo]
