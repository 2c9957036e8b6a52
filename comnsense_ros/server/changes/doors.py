"""Doorways that one visit saw where another saw unbroken wall."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from comnsense_ros.core.geometry import Segment, as_point
from comnsense_ros.core.geometry.segments import directions_of, relative
from comnsense_ros.core.model.report import Opening, OpeningKind
from comnsense_ros.server.changes.visits import PARALLEL, SAME_WALL, STEP, WITNESSES, Occasion
from comnsense_ros.server.changes.walls import Lacking

_SAME_DOOR = 0.4  # m between the middles of two sightings
_LEAF = 0.06  # m; two faces closer than this are those of a shut door


def doorways_of(visit: Occasion) -> Iterator[Segment]:
    """Each door that several scans saw, or that somebody walked through."""
    left = [one for one in visit.openings if one.kind != OpeningKind.WINDOW]
    while left:
        first = min(left, key=lambda one: one.kind)
        same = [one for one in left if _is_same(first, one)]
        left = [one for one in left if not _is_same(first, one)]
        is_sure = any(one.kind == OpeningKind.WALKED or one.lintel for one in same)
        if is_sure and len(same) >= WITNESSES:
            along, off = relative(first.ends, np.concatenate([one.ends for one in same]))
            span = np.median(np.sort(along.reshape(-1, 2)), axis=0)
            middle = (off.min() + off.max()) / 2 * first.normal
            start, end = first.start + np.outer(span, first.direction) + middle
            yield Segment(as_point(start), as_point(end))


def _is_same(door: Segment, other: Opening) -> bool:
    is_near = np.linalg.norm(door.middle - other.middle) < _SAME_DOOR
    return bool(is_near and abs(door.direction @ other.direction) > PARALLEL)


def doors_lacking(own: Occasion, others: Sequence[Occasion]) -> Iterator[Lacking]:
    """Each door of `own` that is walled up in the first of `others` to have seen its place."""
    for door in doorways_of(own):
        for other in others:
            if any(_is_same(door, one) for one in other.openings_near(door.middle, SAME_WALL)):
                break
            if _is_walled_up(door, other):
                yield Lacking(door, other)
                break


def _is_walled_up(door: Segment, visit: Occasion) -> bool:
    """From one side a shut door can look like wall. From both it is too thin."""
    points = door.middle + np.outer([-2 * STEP, 0, 2 * STEP], door.direction)
    _, face = visit.faces_at(points, np.broadcast_to(door.direction, points.shape))
    across = np.flatnonzero(np.bincount(face, minlength=len(visit.faces)) == len(points))
    ends = visit.face_ends[across]
    facing = np.sign(directions_of(ends) @ door.direction)
    depths = -relative(ends, np.broadcast_to(door.middle, (len(ends), 1, 2)))[1][:, 0]
    sides = [depths[facing == side] for side in (1, -1)]
    if (
        not all(map(len, sides))
        or visit.voices[np.unique(visit.face_scans[across])].sum() < WITNESSES
    ):
        return False
    return bool(sum(map(np.median, sides)) > _LEAF)
