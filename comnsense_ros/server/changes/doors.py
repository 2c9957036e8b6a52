"""Doorways that one visit saw where another saw unbroken wall."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from comnsense_ros.core.geometry import Segment, as_point
from comnsense_ros.core.geometry.segments import PARALLEL, directions_of, relative
from comnsense_ros.core.model.evidence import CELL, WITNESSES
from comnsense_ros.core.model.report import Opening, OpeningKind
from comnsense_ros.server.changes.visits import DOORWAY, FURNITURE_DEPTH, SAME_WALL, Lacking, Visit

_SAME_DOOR = 0.4  # m between the middles of two sightings
_FARTHEST_MOVE = 6.0  # m along one wall
_LEAF = 0.06  # m; two faces closer than this are those of a shut door


def _openings(visit: Visit) -> Iterator[Opening]:
    return (opening for one in visit.sightings for opening in one.openings)


def _doorways_of(visit: Visit, walks: int = 1) -> Iterator[Segment]:
    """Each door that was walked, or seen open more than once. A recess may be a cupboard's."""
    left = [one for one in _openings(visit) if one.kind != OpeningKind.WINDOW]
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
    is_near = math.dist(door.middle, other.middle) < _SAME_DOOR
    return bool(is_near and abs(door.direction @ other.direction) > PARALLEL)


def doors_lacking(own: Visit, others: Sequence[Visit]) -> Iterator[Lacking]:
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
                yield Lacking("door", door, own, other)
                break


def _has_doorway(visit: Visit, door: Segment) -> bool:
    return any(_is_same(door, one) for one in _openings(visit))


def _has_moved(door: Segment, own: Visit, other: Visit) -> bool:
    """Each visit saw a door where the other saw a wall with floor on both sides."""
    return _has_floor_on_both_sides(door, other) and any(
        math.dist(door.middle, one.middle) < _FARTHEST_MOVE
        and np.abs(relative(door.ends, one.ends)[1]).max() < SAME_WALL
        and not _has_doorway(own, one)
        and _sides_walled_up(one, own)
        and _has_floor_on_both_sides(one, own)
        for one in _doorways_of(other)
    )


def _has_floor_on_both_sides(door: Segment, visit: Visit) -> bool:
    row = door.middle + np.outer([-0.4, 0, 0.4], door.direction)
    depths = np.array([1, 1.5])[:, None, None] * FURNITURE_DEPTH * door.normal
    return all(visit.free_votes((row + k * depths).reshape(-1, 2)).any() for k in (1, -1))


def _sides_walled_up(door: Segment, visit: Visit) -> int:
    """From how many sides a wall was seen in the doorway. Two faces a leaf apart are no wall."""
    points = door.middle + np.outer([-2 * CELL, 0, 2 * CELL], door.direction)
    _, face = visit.walls_at(points, door.direction)
    across = np.flatnonzero(np.bincount(face) == len(points))
    ends = visit.returns.ends[across]
    facing = np.sign(directions_of(ends) @ door.direction)
    depths = -relative(ends, np.broadcast_to(door.middle, (len(ends), 1, 2)))[1][:, 0]
    sides = [np.median(depths[facing == side]) for side in (1, -1) if side in facing]
    if len(sides) < 2:
        return len(sides)
    witnesses = visit.voices[np.unique(visit.returns.owners[across])].sum()
    return 0 if sum(sides) <= _LEAF else min(int(witnesses), 2)
