"""Faces are the solid runs of a line, and openings the door-sized gaps between them."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, Ints, Point, left_of
from comnsense_ros.core.report import WALL_HEIGHT, Face, Opening, OpeningKind
from comnsense_ros.device.columns import NORMAL_X, NORMAL_Y, X, Y
from comnsense_ros.device.elevations import RECESS, STRIP, Elevations
from comnsense_ros.device.strips import Strips

MAX_BLIND_STRIPS = 5  # unseen, inside one face
MIN_LENGTH = 0.2  # m
MIN_HEIGHT_SEEN = 0.3  # m
MIN_SAMPLES = 12
FURNITURE_HEIGHT = 1.15  # m: desks and chairs stay below
DOOR_WIDTHS = (0.55, 2.0)  # m
CLOSED_DOOR_WIDTHS = (0.65, 1.25)  # m, where no lintel was seen
LEAF_OVERHANG = 0.3  # m
MIN_FAR_LENGTH = 0.6  # m of a laser face seen only from afar, where clutter smears
FAR_WEIGHT = 0.6  # of a sample about 5 m away
ECHO = 0.13  # m
END_MARGIN = 0.025  # m from a column's middle to its edge

Run = tuple[int, int]


def find_faces(
    lines: Floats, elevations: Elevations, strips: Strips, path: Floats, planar: bool
) -> tuple[list[Face], list[Opening]]:
    faces, openings = [], []
    walked = shapely.linestrings(path) if len(path) > 1 else shapely.LineString()
    for index, runs in enumerate(_solid_runs(elevations, strips)):
        line, own = lines[index].tolist(), (elevations.starts[index], elevations.starts[index + 1])
        found = [(run, _face(line, run, elevations, strips, planar)) for run in runs]
        standing = [(run, face) for run, face in found if face is not None]
        faces += [face for _, face in standing if planar or _may_be_wall(face)]
        gaps = [
            (left.end, right.start, slice(before[1], after[0]))
            for (before, left), (after, right) in pairwise(standing)
            if not any(jamb.overlooked and jamb.high < WALL_HEIGHT for jamb in (left, right))
        ]
        gaps += _under_end_lintels(line, own, [run for run, _ in standing], elevations, strips)
        openings += filter(None, (_opening(*gap, strips, walked) for gap in gaps))
    openings = [o for o in openings if o.kind != OpeningKind.CLOSED or _has_leaf(o, faces)]
    return _without_echoes(faces), openings


def _has_leaf(opening: Opening, faces: list[Face]) -> bool:
    """A closed door fills its recess and ends there; a wall behind two cupboards goes on."""
    ends = np.array([(face.start, face.end) for face in faces]).reshape(-1, 2, 2) - opening.start
    along, behind = ends @ opening.direction, -(ends @ opening.normal)
    overlap = np.diff(along.clip(0, opening.length))[:, 0]
    parallel = (behind > 0).all(axis=1) & (behind < RECESS[1] + 0.2).all(axis=1) & (overlap > 0.3)
    overhang = np.maximum(-along[:, 0], along[:, 1] - opening.length)
    tall = np.array([face.high > WALL_HEIGHT + 0.1 for face in faces], bool)
    if np.any(parallel & ((overhang > LEAF_OVERHANG) | tall & (not opening.lintel))):
        return False
    return opening.lintel or bool(np.any(parallel & (overlap > 0.7 * opening.length)))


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
    tall = np.flatnonzero((strips.high[own] >= WALL_HEIGHT) & ~strips.overlooked[own])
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
    if last - first < MIN_LENGTH or support < (MIN_SAMPLES / 2 if planar else MIN_SAMPLES):
        return None
    rank = (len(own) - 1) // 4
    low, high = float(np.sort(strips.low[own])[rank]), float(np.sort(strips.high[own])[-1 - rank])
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
        _on_line(line, first, d + slope * (first - t)),
        _on_line(line, last, d + slope * (last - t)),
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


def _under_end_lintels(
    line: list[float], own: Run, runs: list[Run], elevations: Elevations, strips: Strips
) -> list[tuple[Point, Point, slice]]:
    """A door in a corner has no face on one side, or on either, but its lintel shows."""
    gaps = []
    for first, end in [(own[0], runs[0][0]), (runs[-1][1], own[1])] if runs else [own]:
        under = first + np.flatnonzero(strips.lintel[first:end])
        if len(under) >= DOOR_WIDTHS[0] / STRIP and len(under) > 0.7 * (under[-1] - under[0]):
            start = _on_line(line, elevations.extent[under[0], 0] - END_MARGIN)
            stop = _on_line(line, elevations.extent[under[-1], 1] + END_MARGIN)
            gaps.append((start, stop, slice(under[0], under[-1] + 1)))
    return gaps


def _on_line(line: list[float], along: float, off: float = 0.0) -> Point:
    u, v = line[NORMAL_X], line[NORMAL_Y]
    return float(line[X] + along * v + off * u), float(line[Y] - along * u + off * v)


def _opening(
    start: Point, end: Point, gap: slice, strips: Strips, walked: shapely.Geometry
) -> Opening | None:
    width = math.dist(start, end)
    if not DOOR_WIDTHS[0] <= width <= DOOR_WIDTHS[1]:
        return None
    half = width / STRIP / 2
    lintel = bool(np.count_nonzero(strips.lintel[gap]) >= half * 0.6)
    if walked.intersects(shapely.linestrings([start, end])):
        kind = OpeningKind.WALKED
    elif np.count_nonzero(strips.open[gap]) >= half:
        kind = OpeningKind.SEEN_THROUGH
    elif np.count_nonzero(strips.recessed[gap] | strips.open[gap]) >= half and (
        lintel or CLOSED_DOOR_WIDTHS[0] <= width <= CLOSED_DOOR_WIDTHS[1]
    ):
        kind = OpeningKind.CLOSED
    else:
        return None
    return Opening(start, end, kind, lintel)
