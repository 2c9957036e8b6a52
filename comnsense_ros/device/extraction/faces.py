"""Faces are the solid runs of a line."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints, left_of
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


def faces_by_line(
    lines: Floats, elevations: Elevations, strips: Strips, planar: bool
) -> list[dict[Run, Face]]:
    """Each line's faces in order, furniture included."""
    return [
        {run: face for run in runs if (face := _face(line, run, elevations, strips, planar))}
        for line, runs in zip(lines.tolist(), _solid_runs(elevations, strips), strict=True)
    ]


def worth_sending(by_line: list[dict[Run, Face]], planar: bool) -> list[Face]:
    faces = [face for own in by_line for face in own.values() if planar or _may_be_wall(face)]
    return _without_echoes(faces)


def _solid_runs(elevations: Elevations, strips: Strips) -> list[list[Run]]:
    solid = np.flatnonzero(strips.solid)
    line = np.searchsorted(elevations.starts, solid, side="right") - 1
    holes = np.cumsum(strips.open | strips.recessed)[solid]
    breaks = (np.diff(solid) > MAX_BLIND_STRIPS + 1) | (np.diff(holes) > 1) | (np.diff(line) > 0)
    runs: list[list[Run]] = [[] for _ in elevations.starts[1:]]
    bounds = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(solid)] if len(solid) else []
    for first, end in pairwise(bounds):
        if end - first >= 2:
            runs[line[first]] += _split_off_leaves(solid[first:end], strips)
    return runs


def _split_off_leaves(own: Ints, strips: Strips) -> list[Run]:
    """A door leaf or a cupboard in line with a wall is a lower, overlooked end of its run."""
    tall = np.flatnonzero(
        (strips.high[own] >= wall_height(strips.ceiling)) & ~strips.overlooked[own]
    )
    cuts = [0, len(own)]
    if len(tall) >= 2:
        for cut, tail in ((tall[0], own[: tall[0]]), (tall[-1] + 1, own[tall[-1] + 1 :])):
            if np.count_nonzero(strips.overlooked[tail]) >= max(2, len(tail) / 3):
                cuts.append(int(cut))
    return [(int(own[first]), int(own[end - 1]) + 1) for first, end in pairwise(sorted(cuts))]


def _face(
    line: list[float], run: Run, elevations: Elevations, strips: Strips, planar: bool
) -> Face | None:
    own = run[0] + np.flatnonzero(strips.solid[run[0] : run[1]])
    first = float(elevations.extent[own[0], 0]) - END_MARGIN
    last = float(elevations.extent[own[-1], 1]) + END_MARGIN
    support = int(elevations.hits[own].sum())
    if last - first < MIN_LENGTH[planar] or support < MIN_SAMPLES[planar]:
        return None
    rank = (len(own) - 1) // 4
    low, high = float(np.sort(strips.low[own])[rank]), float(np.sort(strips.high[own])[-1 - rank])
    tall = own[strips.high[own] >= wall_height(strips.ceiling)]
    if len(tall) >= 4 and tall[-1] - tall[0] > 0.7 * (run[1] - run[0]):
        # Piers on both sides: what is low between them is a sill, however wide its window.
        high = float(np.median(strips.high[tall]))
    if not planar and high - low < MIN_HEIGHT_SEEN:
        return None
    sums = elevations.moments[own].sum(axis=0)
    if planar and last - first < MIN_FAR_LENGTH and sums[0] < FAR_WEIGHT * support:
        return None
    _, t, d, tt, td, dd = (sums / sums[0]).tolist()
    # The whole line knows the direction better than a short run of it does.
    slope = (td - t * d) / (tt - t * t + 0.3**2)
    # A strip that was seen as high as the face reaches, and no higher, tells nothing.
    topped = strips.overlooked[own] & (strips.high[own] > high - 0.35)
    return Face(
        point_on(line, first, d + slope * (first - t)),
        point_on(line, last, d + slope * (last - t)),
        low,
        high,
        support,
        sigma=math.sqrt(max(dd - d * d, 0.0)),
        overlooked=bool(np.count_nonzero(topped) > 0.3 * len(own)),
    )


def _may_be_wall(face: Face) -> bool:
    """Plain furniture stays on the device. A long low face may be a wall under windows."""
    if face.overlooked:
        return face.length >= (0.5 if face.high > FURNITURE_HEIGHT else 2.5)
    return face.high > FURNITURE_HEIGHT or face.length >= 0.6


def _without_echoes(faces: list[Face]) -> list[Face]:
    """Noise and pose error leave weak copies beside a face, which would only cost bytes."""
    if not faces:
        return faces
    ends = np.array([(face.start, face.end) for face in faces])
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    directions = (ends[:, 1] - ends[:, 0]) / lengths[:, None]
    relative = ends[None] - ends[:, None, :1]
    along = np.einsum("ijkd,id->ijk", relative, directions)
    off = np.einsum("ijkd,id->ijk", relative, left_of(directions))
    beside = (along > -ECHO) & (along < lengths[:, None, None] + ECHO) & (np.abs(off) < ECHO)
    support = np.array([face.support for face in faces])
    echoes = beside.all(axis=2) & (directions @ directions.T > 0.5)
    echoes &= (support / lengths)[:, None] > 2 * support / lengths
    return [face for face, echo in zip(faces, echoes.any(axis=0), strict=True) if not echo]
