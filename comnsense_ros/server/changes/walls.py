"""Walls that one visit saw where another saw clear floor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_opening, find_objects, label
from shapely import LineString

from comnsense_ros.core.geometry import Bools, Floats, Segment
from comnsense_ros.core.geometry.segments import directions_of, lengths_of, points_along, relative
from comnsense_ros.core.geometry.strips import part_of, shared_length
from comnsense_ros.server.changes.lines import (
    DOORWAY,
    FURNITURE_DEPTH,
    SOME,
    Sighting,
    lasting_crossings,
    line_through,
)
from comnsense_ros.server.changes.visits import (
    PARALLEL,
    SAME_WALL,
    STEP,
    WITNESSES,
    Occasion,
    testimony,
)

_SHORTEST = 1.8  # m; desks, cupboards and door leaves are shorter
_HIDDEN = 2.4  # m of a wall's end that furniture may hide
_LEAST_CLEAR = 0.4  # m of a face that must be gone, for its line to be looked at
_MOST = 0.6  # of a line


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
    found: list[tuple[Sighting, Occasion]] = []
    for seed in np.argsort(-gone, kind="stable")[: np.count_nonzero(gone >= _LEAST_CLEAR)]:
        if not used[seed]:
            line, members = line_through(own, int(seed))
            used[members] = True
            found += _lacking_on(line, own, others)
    # The cupboards along a wall go with it. The wall is what was seen from both sides.
    kept: list[Segment] = []
    for saw, other in sorted(found, key=lambda pair: not pair[0].is_thin):
        if all(shared_length(saw.line, k, FURNITURE_DEPTH) < saw.line.length / 2 for k in kept):
            kept.append(saw.line)
            yield Lacking(saw.line, other)


def _lacking_on(
    line: Segment, own: Occasion, others: Sequence[Occasion]
) -> Iterator[tuple[Sighting, Occasion]]:
    whole = Sighting(part_of(line, (-_HIDDEN, line.length + _HIDDEN)), own)
    said = testimony(others, whole.points, whole.directions, whole.high)
    # A change ends where the wall stood at both visits, or at neither. A short face is furniture.
    stands = binary_opening(said.solid & whole.seen, np.ones(round(_SHORTEST / STEP)))
    is_open = binary_opening(whole.gaps, np.ones(round(DOORWAY / STEP)))
    for (run,) in find_objects(label(~stands & ~is_open)[0]):
        gone = run.start + np.flatnonzero((said.clear & whole.seen)[run])
        if len(gone) * STEP < 2 * _LEAST_CLEAR:
            continue
        other = others[int(np.bincount(said.source[gone]).argmax())]
        crossings = np.concatenate(
            [lasting_crossings(whole.line, *pair) for pair in ((own, other), (other, own))]
        )
        low, meets_low = _end(whole, stands, crossings, gone[0], run.start, -1)
        high, meets_high = _end(whole, stands, crossings, gone[-1], run.stop - 1, 1)
        if high - low >= _SHORTEST:
            saw = Sighting(part_of(whole.line, (low, high)), own)
            # In a wall that still stands, a stretch that is struck here and there is glass.
            if stands.any() and other.is_struck(saw.points, saw.high).mean() > SOME:
                continue
            if _is_wall(saw, meets_low and meets_high, other) and _is_sure(saw, own, other, others):
                yield saw, other


def _end(
    whole: Sighting, stands: Bools, crossings: Floats, last: int, limit: int, side: int
) -> tuple[float, bool]:
    """Where a wall that is gone up to point `last` ended, and whether that end was closed."""
    place, room = float(whole.places[last]), STEP * abs(limit - last)
    reach = side * (crossings - place)
    reach = reach[(reach > -FURNITURE_DEPTH) & (reach < min(room + SAME_WALL, _HIDDEN))]
    if len(reach):
        return place + side * float(min(reach, key=abs)), True
    ahead = side * (whole.places - place)
    goes_on = stands[(ahead > 0) & (ahead < room + 2 * STEP)].any()
    is_closed = goes_on or not whole.gaps[(ahead > 0) & (ahead < DOORWAY)].any()
    return place + side * min(room, 2 * SAME_WALL), bool(is_closed)


def _is_wall(saw: Sighting, is_closed: bool, other: Occasion) -> bool:
    """A camera tells a wall by its height. To a laser it parts a floor from side to side."""

    def solid(points: Floats) -> Bools:
        return other.is_solid(points, saw.directions, saw.high)

    def is_open_beside(side: int) -> bool:
        step = side * FURNITURE_DEPTH * saw.line.normal
        is_seen = np.mean(other.free_votes(saw.points + step) > 0) > SOME
        return bool(is_seen and solid(saw.points + step / 2).mean() < _MOST)

    if np.mean((other.free_votes(saw.points) > 0) & ~solid(saw.points)) < 1 - _MOST:
        return False
    if not (saw.is_thin or (is_open_beside(1) and is_open_beside(-1))):
        return False  # a row of cupboards, with the wall behind it
    if STEP * saw.to_the_ceiling.sum() >= _SHORTEST:
        return True
    widest_gap = DOORWAY if saw.from_both_sides.mean() > _MOST else 2 * STEP
    is_barrier = STEP * saw.seen.sum() >= _SHORTEST and STEP * saw.gaps.sum() <= widest_gap
    return bool(is_closed and is_barrier)


def _is_sure(saw: Sighting, own: Occasion, other: Occasion, others: Sequence[Occasion]) -> bool:
    """The newer side of a change needs two scans, or one that went round the wall or through it."""
    witnesses = own.voices[saw.scans].sum()
    if np.mean(saw.free_votes > witnesses) > 0.5:
        return False  # its own visit saw through it
    if own.first > other.first:
        return witnesses >= WITNESSES or (saw.is_thin and _fits(own, saw.scans[0], other, saw.line))
    clearing = [np.unique(one.floors_at(saw.points[saw.seen])[1]) for one in others]
    if (
        sum(one.voices[scans].sum() for one, scans in zip(others, clearing, strict=True))
        >= WITNESSES
    ):
        return True
    number = clearing[others.index(other)]
    if not len(number) or len((scan := other.scans[number[0]]).report.trace) < 2:
        return False
    walked = LineString(scan.pose.apply(scan.report.trace)).crosses(LineString(saw.line.ends))
    return walked and _fits(other, number[0], own, saw.line)


def _fits(visit: Occasion, scan: int, other: Occasion, line: Segment) -> bool:
    """The other visit saw the scan's other walls too, so the scan is not out of place."""
    ends = visit.face_ends[(visit.face_scans == scan) & ~visit.is_furniture]
    offsets = np.abs(relative(line.ends, ends.mean(axis=1))[1])
    ends = ends[(lengths_of(ends) >= _SHORTEST) & (offsets > SAME_WALL)]
    points, faces = points_along(ends, STEP)
    directions = directions_of(ends)[faces]
    agrees = other.is_solid(points, directions)
    parallel = np.abs(directions @ line.direction) > PARALLEL
    return all(len(part) and part.mean() > _MOST for part in (agrees[parallel], agrees[~parallel]))
