"""Trying poses, and telling whether one of them can be believed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import wrap_angle
from comnsense_ros.server.alignment.fit import Evidence, is_hopeless, partners, snap, weigh
from comnsense_ros.server.alignment.plane import heading, move
from comnsense_ros.server.alignment.sheet import Laid
from comnsense_ros.server.alignment.votes import Votes, winners
from comnsense_ros.server.store.anchor import Origin

# What may speak against a fit: so many metres, and so much of what speaks for it.
CROSSED = (0.6, 0.085)
MISSED = (0.6, 0.25)
FURNISHINGS_MISSED = (1.2, 0.6)
_SAME_PLACE = 0.3  # m
_TURN_LEVER = 8.0  # m
_ALWAYS_TRIED, _GLANCED_AT, _TRIED = 2, 60, 16
_TRIES_IN_A_WINDOW = 4


class Window(NamedTuple):
    """Poses that turn little from `origin`'s, and keep `hinge` close to where that puts it."""

    origin: Origin
    hinge: complex
    reach: float
    turn: float


class Fit(NamedTuple):
    origin: Origin
    evidence: Evidence
    centre: complex
    """Of what was fitted, in its own frame."""

    def is_at(self, origin: Origin, within: float = _SAME_PLACE) -> bool:
        return (
            abs(move(origin.pose, self.centre) - move(self.origin.pose, self.centre)) < within
            and abs(heading(origin.pose) - heading(self.origin.pose)) < within / _TURN_LEVER
            and abs(origin.z - self.origin.z) < 1.0
        )

    def is_in(self, window: Window) -> bool:
        shift = move(self.origin.pose, window.hinge) - move(window.origin.pose, window.hinge)
        turn = wrap_angle(self.origin.pose.yaw - window.origin.pose.yaw)
        return abs(shift) < window.reach + _SAME_PLACE and abs(turn) < window.turn


def laid_at(sheets: Sequence[Laid], origin: Origin) -> list[Laid]:
    return [sheet.moved(origin.pose, origin.z) for sheet in sheets]


def is_clean(evidence: Evidence, leniency: float = 1.0) -> bool:
    """No more speaks against it than people, doors and chairs that moved explain."""
    return all(
        against <= leniency * (allowance + share * support)
        for against, support, (allowance, share) in (
            (evidence.crossed, evidence.agreed, CROSSED),
            (evidence.missed, evidence.agreed, MISSED),
            (evidence.furnishings_missed, evidence.furnishings_agreed, FURNISHINGS_MISSED),
        )
    )


def try_origins(
    mine: Sequence[Laid], others: Sequence[Laid], origins: Iterable[Origin]
) -> list[Fit]:
    """The different fits that they lead to, the best first."""
    centre = complex(np.mean([move(one.pose, one.sheet.corners) for one in mine]))
    fits: list[Fit] = []
    for start in origins:
        if any(fit.is_at(start) for fit in fits):
            continue
        origin = Origin(snap(laid_at(mine, start), others) @ start.pose, start.z)
        if not any(fit.is_at(origin) for fit in fits):
            fits.append(Fit(origin, weigh(laid_at(mine, origin), others), centre))
    return sorted(fits, key=lambda fit: -fit.evidence.score)


def promising(mine: Sequence[Laid], others: Sequence[Laid], votes: Votes) -> list[Origin]:
    """The most voted poses whatever speaks against them, and the next that little does."""
    found = winners(votes)
    origins = list(islice(found, _ALWAYS_TRIED))
    hopeful = (
        one for one in islice(found, _GLANCED_AT) if not is_hopeless(laid_at(mine, one), others)
    )
    return [*origins, *islice(hopeful, _TRIED)]


def origins_in(window: Window, mine: Sequence[Laid], others: Sequence[Laid]) -> list[Origin]:
    """The window's middle, and the poses in it at which most landmarks meet."""
    hinge = move(window.origin.pose, window.hinge)
    parts = []
    for one in mine:
        points, directions, is_door = one.sheet.landmarks
        points, directions = move(one.pose, points), directions * heading(one.pose)
        laid = one.moved(window.origin.pose, window.origin.z)
        for other in partners(laid, others, window.reach):
            theirs = other.sheet.landmarks
            targets = move(other.pose, theirs.points)
            turns = theirs.directions * heading(other.pose) / directions[:, None]
            turned = np.angle(turns / heading(window.origin.pose))
            # A landmark's own direction is too rough to swing a far hinge by.
            arms = (window.hinge - points)[:, None]
            fits = np.abs(targets + arms * turns - hinge) < window.reach + 0.02 * np.abs(arms)
            rows, columns = np.nonzero(
                fits & (np.abs(turned) < window.turn) & (is_door[:, None] == theirs.is_door)
            )
            same = np.ones(len(rows))
            parts.append(
                (points[rows], targets[columns], turns[rows, columns], same * window.origin.z, same)
            )
    found = winners(Votes._make(map(np.concatenate, zip(*parts, strict=True)))) if parts else ()
    tried = islice(found, _TRIES_IN_A_WINDOW)
    return [window.origin, *(one for one in tried if not is_hopeless(laid_at(mine, one), others))]
