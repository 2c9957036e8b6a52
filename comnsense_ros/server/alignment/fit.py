"""Laying sheets over each other: the nearest fit, and what speaks for and against it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Pose2
from comnsense_ros.server.alignment.plane import (
    Points,
    cross,
    dot,
    heading,
    move,
    oriented,
    pose_taking,
)
from comnsense_ros.server.alignment.sheet import NORMAL_LEVER, SPACING, Laid, overlaps

TOLERANCE = 0.11  # m between two sightings of one face
GATES = (0.5, 0.3, 0.15, 0.1)  # m
MAX_PARTNERS = 8
ENOUGH_COVER = 2.5  # times a sheet's own area
IN_FRONT = 0.45  # m: whoever saw the floor there should have seen the face
SAME_DOOR = 0.25  # m
_DOOR_WORTH = 0.75  # m of wall
_HOPELESS_SHARE = 0.2
_DAMPING = 0.3  # m of wall that holds a direction which nothing else does
_TURN_LEVER = 3.0  # m


@dataclass(frozen=True)
class Evidence:
    """Metres of face."""

    agreed: float = 0.0
    across: float = 0.0
    """What of that holds the fit in its weakest direction, as doors do along a hallway."""
    mine_crossed: float = 0.0
    """Standing where the other side saw free floor."""
    theirs_crossed: float = 0.0
    missed: float = 0.0
    """Not seen by the other side, which saw the floor before it. The mean of both sides."""
    furnishings_agreed: float = 0.0
    furnishings_missed: float = 0.0
    """Rooms may be built alike, but are never furnished alike."""
    mixed: bool = False
    """Between a laser and a camera, of which only the laser can object."""

    @property
    def crossed(self) -> float:
        return self.mine_crossed + self.theirs_crossed

    @property
    def score(self) -> float:
        return self.agreed - 3 * self.crossed - self.missed - 2 * self.furnishings_missed

    @property
    def merit(self) -> float:
        """As `score`, but without the two long walls that any two hallways have in common."""
        against = 1.5 * self.crossed + self.missed / 2 + 2 * self.furnishings_missed
        return self.across + self.furnishings_agreed - against


def partners(one: Laid, others: Sequence[Laid], margin: float = 0.5) -> list[Laid]:
    """Those that overlap it most."""
    if not others:
        return []
    areas = overlaps(one.bounds, np.array([other.bounds for other in others]), margin)
    best = np.argsort(-areas, kind="stable")[:MAX_PARTNERS]
    covered = np.cumsum(areas[best]) - areas[best]
    best = best[covered < ENOUGH_COVER * overlaps(one.bounds, one.bounds[None], margin)]
    return [others[index] for index in best if areas[index] > 0 and others[index].sheet.faces.size]


def _offsets(points: Points, normals: Points, other: Laid, gate: float) -> Floats:
    """How far each point lies before the other's nearest like face; infinite if none is near."""
    back = other.pose.inverse()
    points, normals = move(back, points), normals * heading(back)
    distances, nearest = other.sheet.tree.query(
        oriented(points, normals, NORMAL_LEVER), distance_upper_bound=gate + SPACING * 0.8
    )
    found = np.isfinite(distances)
    theirs = other.sheet.samples
    offsets = np.full(len(points), np.inf)
    at = nearest[found]
    offsets[found] = dot(points[found] - theirs.points[at], theirs.normals[at])
    return offsets


def _laid_samples(one: Laid) -> tuple[Points, Points]:
    samples = one.sheet.samples
    return move(one.pose, samples.points), samples.normals * heading(one.pose)


def _pulls(
    mine: Sequence[Laid], theirs: Sequence[Sequence[Laid]], gate: float
) -> Iterator[tuple[Points, Points, Floats, Floats]]:
    for one, others in zip(mine, theirs, strict=True):
        points, normals = _laid_samples(one)
        for other in others:
            offsets = _offsets(points, normals, other, gate)
            near = np.abs(offsets) < gate
            yield points[near], normals[near], offsets[near], one.sheet.samples.lengths[near]
            doors, along, slips = _door_slips(one, other, gate + SAME_DOOR / 2)
            yield doors, along, slips, np.full(len(doors), _DOOR_WORTH / 2)


def _door_slips(one: Laid, other: Laid, gate: float) -> tuple[Points, Points, Floats]:
    """The doors that both have, their directions, and how far along the first's are."""
    own, theirs = (side.sheet.landmarks for side in (one, other))
    doors = move(one.pose, own.points[own.is_door])
    along = own.directions[own.is_door] * heading(one.pose)
    apart = doors[:, None] - move(other.pose, theirs.points[theirs.is_door])
    alike = dot(along[:, None], theirs.directions[theirs.is_door] * heading(other.pose)) > 0.9
    rows, columns = np.nonzero(alike & (np.abs(apart) < gate))
    return doors[rows], along[rows], dot(apart[rows, columns], along[rows])


def snap(mine: Sequence[Laid], others: Sequence[Laid], gates: Sequence[float] = GATES) -> Pose2:
    """The small motion that brings `mine` onto the others' faces."""
    motion = Pose2()
    theirs = [partners(one, others) for one in mine]
    for gate in gates if any(theirs) else ():
        pulls = _pulls([one.moved(motion) for one in mine], theirs, gate)
        points, normals, offsets, lengths = map(np.concatenate, zip(*pulls, strict=True))
        if not len(points):
            break
        centre = complex(points.mean())
        rows = np.column_stack([normals.real, normals.imag, cross(points - centre, normals)])
        weighted = rows.T * lengths / (1 + (2 * offsets / gate) ** 2)
        held = _DAMPING * np.diag([1, 1, _TURN_LEVER**2])
        x, y, yaw = np.linalg.solve(weighted @ rows + held, -weighted @ offsets)
        motion = pose_taking(centre, centre + complex(x, y), yaw) @ motion
    return motion


def _judge(one: Laid, others: Sequence[Laid]) -> tuple[Bools, Bools, Bools]:
    """Which samples the others bear out, saw through, or should have seen."""
    points, normals = _laid_samples(one)
    agreed, crossed, missed = np.zeros((3, len(points)), bool)
    for other in others:
        agreed |= np.abs(_offsets(points, normals, other, TOLERANCE)) < TOLERANCE
    rest = np.flatnonzero(~agreed)
    solid = one.sheet.samples.solid[rest]
    for other in others:
        # A camera sees over what a laser hits, and a laser under what a camera sees.
        if one.sheet.planar <= other.sheet.planar:
            back = other.pose.inverse()
            crossed[rest] |= solid & other.sheet.is_clear(move(back, points[rest]))
            before = other.sheet.is_clear(move(back, points[rest] + IN_FRONT * normals[rest]))
            missed[rest] |= before & (solid | (one.sheet.planar == other.sheet.planar))
    return agreed, crossed, missed & ~crossed


def _tally(one: Laid, verdicts: tuple[Bools, Bools, Bools]) -> Floats:
    """Lengths: agreed, crossed, missed, furnishings agreed and furnishings missed."""
    agreed, crossed, missed = verdicts
    _, _, lengths, solid, salience = one.sheet.samples
    # To a laser all furniture is solid, and what stands free is legs and clutter.
    furnishing = ~solid & (not one.sheet.planar)
    kinds = np.array([crossed, missed & solid, agreed & furnishing, missed & furnishing])
    tally: Floats = np.append(agreed @ lengths, kinds @ (lengths * salience))
    return tally


def is_hopeless(mine: Sequence[Laid], others: Sequence[Laid]) -> bool:
    """A quick test that allows for a rough pose."""
    near = crossed = 0.0
    for one in mine:
        samples = one.sheet.samples
        points, normals = (part[samples.solid][::3] for part in _laid_samples(one))
        found, inside = np.zeros((2, len(points)), bool)
        for other in partners(one, others):
            found |= np.isfinite(_offsets(points, normals, other, GATES[0]))
            inside |= other.sheet.is_clear(move(other.pose.inverse(), points))
        weights = (samples.lengths * samples.salience)[samples.solid][::3]
        near += float(weights @ found)
        crossed += float(weights @ (inside & ~found))
    return bool(crossed >= _HOPELESS_SHARE * near)


def weigh(mine: Sequence[Laid], others: Sequence[Laid]) -> Evidence:
    own, theirs = np.zeros((2, 5))
    doors, mixed = 0.0, True
    spread = 0j  # of doubled angles, in which opposite normals add and square ones cancel
    for one in mine:
        near = partners(one, others) if one.sheet.faces.size else []
        if not near:
            continue
        verdicts = _judge(one, near)
        tally = _tally(one, verdicts)
        back = np.sum([_tally(other, _judge(other, [one])) for other in near], axis=0)
        # Partners repeat each other, so their sum is scaled to what is shared once.
        repeats = max(1.0, back[0] / max(tally[0], 1.0))
        if all(other.sheet.planar != one.sheet.planar for other in near):
            # Only the laser can object, so its objections count double.
            tally[1:3], back[1:3] = 2 * tally[1:3], 2 * back[1:3]
        else:
            mixed = False
        own, theirs = own + tally, theirs + back / repeats
        along = np.concatenate([_door_slips(one, other, SAME_DOOR)[1] for other in near])
        doors += _DOOR_WORTH * len(along) / repeats
        spread += _DOOR_WORTH * (along**2).sum() / repeats
        spread += (one.sheet.samples.lengths * _laid_samples(one)[1] ** 2)[verdicts[0]].sum()
    missed, furnishings_agreed, furnishings_missed = ((own + theirs)[2:] / 2).tolist()
    return Evidence(
        agreed=float(own[0]),
        across=float(own[0] + doors - abs(spread)) / 2,
        mine_crossed=float(own[1]),
        theirs_crossed=float(theirs[1]),
        missed=missed,
        furnishings_agreed=furnishings_agreed,
        furnishings_missed=furnishings_missed,
        mixed=mixed,
    )
