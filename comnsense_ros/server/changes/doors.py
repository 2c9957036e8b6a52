"""Doorways that one visit saw where another saw unbroken wall."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from comnsense_ros.core.geometry import Segment, as_point
from comnsense_ros.core.geometry.segments import directions_of, relative
from comnsense_ros.core.geometry.strips import shared_length
from comnsense_ros.core.model.report import Opening, OpeningKind
from comnsense_ros.server.changes.lines import DOORWAY, FURNITURE_DEPTH
from comnsense_ros.server.changes.visits import PARALLEL, SAME_WALL, STEP, WITNESSES, Occasion
from comnsense_ros.server.changes.walls import Lacking

_SAME_DOOR = 0.4  # m between the middles of two sightings
_FARTHEST_MOVE = 5.0  # m along one wall
_LEAF = 0.06  # m; two faces closer than this are those of a shut door


def _doorways_of(visit: Occasion, walks: int = 1) -> Iterator[Segment]:
    """Each door that was walked, or seen open more than once. A recess may be a cupboard's."""
    left = [one for one in visit.openings if one.kind != OpeningKind.WINDOW]
    while left:
        first = min(left, key=lambda one: one.kind)
        same = [one for one in left if _is_same(first, one)]
        left = [one for one in left if not _is_same(first, one)]
        is_walked = first.kind == OpeningKind.WALKED
        is_gap = first.kind == OpeningKind.SEEN_THROUGH and first.length < DOORWAY
        if (is_walked and len(same) >= walks) or (is_gap and len(same) >= WITNESSES):
            along, off = relative(first.ends, np.concatenate([one.ends for one in same]))
            span = np.median(np.sort(along.reshape(-1, 2)), axis=0)
            middle = (off.min() + off.max()) / 2 * first.normal
            start, end = first.start + np.outer(span, first.direction) + middle
            yield Segment(as_point(start), as_point(end))


def _is_same(door: Segment, other: Opening) -> bool:
    is_near = np.linalg.norm(door.middle - other.middle) < _SAME_DOOR
    return bool(is_near and abs(door.direction @ other.direction) > PARALLEL)


def doors_lacking(own: Occasion, others: Sequence[Occasion]) -> Iterator[Lacking]:
    """Each door of `own` that is walled up in the first of `others` to have seen its place.

    From one side a shut door can look like wall, so one side is enough only if the door has moved.
    """
    is_newer = bool(others) and own.first > others[0].first
    for door in _doorways_of(own, WITNESSES if is_newer else 1):
        for other in others:
            if _has_doorway(other, door):
                break
            sides = _sides_walled_up(door, other)
            if sides == 2 or (sides == 1 and _has_moved(door, own, other)):
                yield Lacking(door, other)
                break


def _has_doorway(visit: Occasion, door: Segment) -> bool:
    return any(_is_same(door, one) for one in visit.openings_near(door.middle, SAME_WALL))


def _has_moved(door: Segment, own: Occasion, other: Occasion) -> bool:
    """Each visit saw a door where the other saw a wall with floor on both sides."""
    return _has_floor_on_both_sides(door, other) and any(
        shared_length(door, one, SAME_WALL) > -_FARTHEST_MOVE
        and not _has_doorway(own, one)
        and _sides_walled_up(one, own)
        and _has_floor_on_both_sides(one, own)
        for one in _doorways_of(other)
    )


def _has_floor_on_both_sides(door: Segment, visit: Occasion) -> bool:
    row = door.middle + np.outer([-0.4, 0, 0.4], door.direction)
    depths = np.array([1, 1.5])[:, None, None] * FURNITURE_DEPTH * door.normal
    return all(visit.free_votes((row + k * depths).reshape(-1, 2)).any() for k in (1, -1))


def _sides_walled_up(door: Segment, visit: Occasion) -> int:
    """From how many sides a wall was seen in the doorway. Two faces a leaf apart are no wall."""
    points = door.middle + np.outer([-2 * STEP, 0, 2 * STEP], door.direction)
    _, face = visit.faces_at(points, np.broadcast_to(door.direction, points.shape))
    across = np.flatnonzero(np.bincount(face, minlength=len(visit.faces)) == len(points))
    across = across[~visit.is_furniture[across]]
    ends = visit.face_ends[across]
    facing = np.sign(directions_of(ends) @ door.direction)
    depths = -relative(ends, np.broadcast_to(door.middle, (len(ends), 1, 2)))[1][:, 0]
    sides = [np.median(depths[facing == side]) for side in (1, -1) if side in facing]
    if len(sides) < 2:
        return len(sides)
    witnesses = visit.voices[np.unique(visit.face_scans[across])].sum()
    return 0 if sum(sides) <= _LEAF else min(int(witnesses), 2)
