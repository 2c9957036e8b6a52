"""Walls that one visit saw where another saw clear floor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import binary_opening, find_objects, label

from comnsense_ros.core.geometry import Bools, Floats, Segment, as_point
from comnsense_ros.core.geometry.segments import (
    directions_of,
    lengths_of,
    near_pairs,
    points_along,
    relative,
)
from comnsense_ros.core.model.report import WALL_HEIGHT
from comnsense_ros.server.changes.visits import (
    PARALLEL,
    SAME_WALL,
    STEP,
    WITNESSES,
    Occasion,
    testimony,
)
from comnsense_ros.server.corrections.strips import part_of, shared_length

SHORTEST = 1.8  # m; desks, cupboards and door leaves are shorter
DOORWAY = 1.2  # m; a wall goes on past such a gap
FURNITURE_DEPTH = 0.9  # m
_HIDDEN = 2.4  # m of a wall's end that furniture may hide
_LEAST_CLEAR = 0.4  # m of a line that must be gone, for it to be looked at
_SOME, _MOST = 0.25, 0.7  # of a line; furniture may hide the rest


class Lacking(NamedTuple):
    """A wall or door that one visit saw, and that a later or earlier one did not."""

    line: Segment
    visit: Occasion
    """The one that lacks it."""


def walls_lacking(own: Occasion, others: Sequence[Occasion]) -> Iterator[Lacking]:
    """Each wall of `own` that is missing in the first of `others` to have seen its place."""
    points, faces = points_along(own.face_ends, STEP)
    said = testimony(others, points, directions_of(own.face_ends)[faces], own.is_high[faces])
    gone = STEP * np.bincount(faces, said.clear, len(own.faces)) * ~own.is_furniture
    used = np.zeros(len(own.faces), bool)
    found: list[Lacking] = []
    for seed in np.argsort(-gone, kind="stable")[: np.count_nonzero(gone >= _LEAST_CLEAR)]:
        if not used[seed]:
            line, members = _line_through(own, int(seed))
            used[members] = True
            found += _lacking_on(line, own, others)
    # The cupboards along a wall go with it. The wall is what was seen from both sides.
    kept: list[Segment] = []
    for one in sorted(found, key=lambda one: -_Sighting(one.line, own).strength):
        if all(shared_length(one.line, k, FURNITURE_DEPTH) < one.line.length / 2 for k in kept):
            kept.append(one.line)
            yield one


class _Sighting:
    """How one visit saw a line, at points along it."""

    def __init__(self, line: Segment, visit: Occasion) -> None:
        self.places = np.arange(STEP / 2, line.length, STEP)
        self.points = line.start + np.outer(self.places, line.direction)
        self.directions = np.broadcast_to(line.direction, self.points.shape)
        point, face = visit.faces_at(self.points, self.directions)
        point, face = point[~visit.is_furniture[face]], face[~visit.is_furniture[face]]

        def where(chosen: ArrayLike) -> Bools:
            return np.isin(np.arange(len(self.places)), point[np.asarray(chosen, bool)])

        facing = directions_of(visit.face_ends[face]) @ line.direction
        self.sides = where(facing > 0), where(facing < 0)
        self.seen = self.sides[0] | self.sides[1]
        self.gaps = (visit.free_votes(self.points) > 0) & ~self.seen
        self.high = where(visit.is_high[face])
        self.to_the_ceiling = where([visit.faces[k].high >= WALL_HEIGHT for k in face])
        self.witnesses = visit.voices[np.unique(visit.face_scans[face])].sum()
        self.strength = float(np.sum(self.sides) + min(map(np.sum, self.sides)))


def _line_through(own: Occasion, seed: int) -> tuple[Segment, list[int]]:
    """The middle line of the faces that continue one, or stand back to back with it."""
    ends = own.face_ends
    along, off = relative(ends[seed], ends.reshape(-1, 2))
    along, off = along.reshape(-1, 2), off.reshape(-1, 2)
    cosines = directions_of(ends) @ own.faces[seed].direction
    in_line = (np.abs(cosines) > PARALLEL) & (np.abs(off).max(axis=1) < SAME_WALL)
    low, high = along[seed]
    members = np.zeros(len(ends), bool)
    while True:
        near = in_line & (along.max(axis=1) > low - DOORWAY) & (along.min(axis=1) < high + DOORWAY)
        if (near == members).all():
            break
        members, low, high = near, along[near].min(), along[near].max()
    sides = [members & (cosines * side > 0) for side in (1, -1)]
    weights = lengths_of(ends) ** 2
    middle = np.mean(
        [np.average(off[s].mean(axis=1), weights=weights[s]) for s in sides if s.any()]
    )
    face = own.faces[seed]
    start, end = face.start + np.outer([low, high], face.direction) + middle * face.normal
    return Segment(as_point(start), as_point(end)), np.flatnonzero(members).tolist()


def _lacking_on(line: Segment, own: Occasion, others: Sequence[Occasion]) -> Iterator[Lacking]:
    line = part_of(line, (-_HIDDEN, line.length + _HIDDEN))
    saw = _Sighting(line, own)
    said = testimony(others, saw.points, saw.directions, saw.high)
    # A change ends where the wall stood at both visits, or at neither. Shorter faces are furniture.
    stands = binary_opening(said.solid & saw.seen, np.ones(int(SHORTEST / STEP)))
    is_open = binary_opening(saw.gaps, np.ones(int(DOORWAY / STEP) + 1))
    for (run,) in find_objects(label(~stands & ~is_open)[0]):
        gone = run.start + np.flatnonzero((said.clear & saw.seen)[run])
        if len(gone) * STEP < 2 * _LEAST_CLEAR:
            continue
        other = others[int(np.bincount(said.source[gone]).argmax())]
        crossings = np.concatenate([_crossings(line, own, other), _crossings(line, other, own)])
        span, is_closed = [], True
        for side, k in (-1, 0), (1, -1):
            end, last = saw.places[gone[k]], np.arange(len(stands))[run][k]
            room = side * (saw.places[last] - end)
            reach = side * (crossings - end)
            reach = reach[(reach > -SAME_WALL) & (reach < min(room + SAME_WALL, _HIDDEN))]
            span.append(end + side * min(reach, default=min(room, 2 * SAME_WALL)))
            is_closed &= len(reach) > 0 or room > _HIDDEN or stands[(last + side) % len(stands)]
        wall = part_of(line, (span[0], span[1]))
        is_wall = wall.length >= SHORTEST and _is_wall(wall, is_closed, own, other)
        if is_wall and _is_sure(wall, own, others):
            yield Lacking(wall, other)


def _crossings(line: Segment, visit: Occasion, other: Occasion) -> Floats:
    """How far along the line it meets faces of one visit that the other saw too."""
    ends = visit.face_ends[near_pairs(line.ends[None], visit.face_ends, FURNITURE_DEPTH)[1]]
    along, off = (v.reshape(-1, 2) for v in relative(line.ends, ends.reshape(-1, 2)))
    across = np.abs(directions_of(ends) @ line.direction) < 0.8
    reaches = (off.min(axis=1) < FURNITURE_DEPTH) & (off.max(axis=1) > -FURNITURE_DEPTH)
    chosen = across & reaches & (lengths_of(ends) > FURNITURE_DEPTH)
    ends, along, off = ends[chosen], along[chosen], off[chosen]
    points, faces = points_along(ends, STEP)
    lasting = other.is_solid(points, directions_of(ends)[faces])
    shares = np.bincount(faces, lasting, len(ends)) / np.bincount(faces, None, len(ends))
    places: Floats = along[:, 0] + np.diff(along)[:, 0] * off[:, 0] / (off[:, 0] - off[:, 1])
    return places[shares > _SOME]


def _is_wall(line: Segment, is_closed: bool, own: Occasion, other: Occasion) -> bool:
    """A camera tells a wall by its height. To a laser it parts a floor from side to side."""
    saw = _Sighting(line, own)
    is_thin = min(side.mean() for side in saw.sides) > _SOME
    # Behind a row of cupboards stands the wall, not open floor.
    beside = (saw.points + side * FURNITURE_DEPTH * line.normal for side in (1, -1))
    if not (is_thin or all(np.mean(other.free_votes(row) > 0) > _SOME for row in beside)):
        return False
    if STEP * saw.to_the_ceiling.sum() >= SHORTEST:
        return True
    if not is_closed or STEP * saw.seen.sum() < SHORTEST:
        return False
    has_door = STEP * np.logical_and(*saw.sides).sum() >= SHORTEST and saw.seen.mean() > _MOST
    return bool(STEP * saw.gaps.sum() <= (DOORWAY if has_door else 2 * STEP))


def _is_sure(line: Segment, own: Occasion, others: Sequence[Occasion]) -> bool:
    """The newer side of a change needs several scans, and the visit must not refute its wall."""
    saw = _Sighting(line, own)
    if np.mean(own.free_votes(saw.points) > saw.witnesses) > 0.5:
        return False
    if own.first > others[0].first:
        return bool(saw.witnesses >= WITNESSES)
    clearing = (one.voices[np.unique(one.floors_at(saw.points[saw.seen])[1])] for one in others)
    return sum(map(np.sum, clearing)) >= WITNESSES
