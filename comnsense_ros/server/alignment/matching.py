"""The one test of every match: candidate poses are fitted, and weighed by prior and evidence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.memo import remembered
from comnsense_ros.server.alignment.correspondences import constraints
from comnsense_ros.server.alignment.layout import Layout
from comnsense_ros.server.alignment.likelihood import FitEvidence, weigh
from comnsense_ros.server.alignment.plane import Poses
from comnsense_ros.server.alignment.pose_graph import Constraints, relax, springs
from comnsense_ros.server.alignment.priors import Fitted, PosePrior
from comnsense_ros.server.alignment.submap import Neighbourhood
from comnsense_ros.server.alignment.votes import Votes, votes_nearby, winners

DECISIVE = math.log(100)
ANYWHERE = -19.0
"""This is the log prior of one pose that nobody claimed, in a survey of a few rooms."""
TWINS = 10.0
"""Beyond such log odds more overlap proves little, as a building may repeat itself exactly."""
NARROW, WIDE = (0.25, 0.12), (0.5, 0.3, 0.15, 0.1)  # m, the gates of a fit's steps
TRIED_NEARBY, TRIED_ANYWHERE = 5, 14
STRETCH = 12  # scans
_BENT = 0.6  # m by which a stretch may be off at its ends
_UNHELD = np.array([3.0, 3.0, 0.5])  # a fit's deviations where nothing holds it
_SUREST = np.array([0.05, 0.05, 0.008])
_DAMPING = 50.0


class Fit(NamedTuple):
    scan: int
    """The fit is about this scan, though a stretch of the track round it takes part."""
    pose: Fitted
    evidence: FitEvidence
    strain: float
    """The odds fall by this, for bending the stretch."""


class ScoredFit(NamedTuple):
    fit: Fit
    prior: PosePrior | None
    """This claim explains the fit best, if any does."""
    log_odds: float
    """They are against the track's lying nowhere on the map."""
    has_rival: bool

    @property
    def is_sure(self) -> bool:
        return self.log_odds > DECISIVE and not self.has_rival

    @property
    def as_claimed(self) -> bool:
        return self.prior is not None and self.fit.pose.is_at(self.prior.motion)

    @property
    def motion(self) -> Poses:
        """A claim that is borne out is kept exactly."""
        return self.prior.motion if self.prior and self.as_claimed else self.fit.pose.motion


@remembered
def best_match(
    track: Layout,
    steps: Floats,
    others: Layout,
    priors: Sequence[PosePrior],
    votes: Votes | None = None,
    scan: int | None = None,
) -> ScoredFit | None:
    """Match the key scans of a track against those of `others`, about `scan` if it is given.

    The track may bend by the standard deviations `steps`. Candidates come from near the priors,
    and from `votes` for anywhere else.
    """
    return _Matcher(track, steps, others).match(priors, votes, scan)


class _Matcher:
    def __init__(self, track: Layout, steps: Floats, others: Layout) -> None:
        self._submaps, self._poses, self._scans = track.submaps, track.poses, track.keys
        self._others, self._among = others, others.keys
        self._variances = np.cumsum(steps**2, axis=0)
        self._fits: list[Fit] = []

    def match(
        self, priors: Sequence[PosePrior], votes: Votes | None, scan: int | None
    ) -> ScoredFit | None:
        seeds = [self._nearest_scan(prior.motion) if scan is None else scan for prior in priors]
        for seed, prior in zip(seeds, priors, strict=True):
            self._try(seed, prior.motion, NARROW)
        match = self._decide(priors, votes is not None)
        if match and match.is_sure and match.fit.evidence.is_clean:
            return match
        for seed, prior in zip(seeds, priors, strict=True):
            if not prior.is_sharp:
                self._try(seed, prior.motion, WIDE, again=True)
                self._search_near(seed, prior)
        if votes:
            for seed, motion in islice(winners(votes, self._poses.positions), TRIED_ANYWHERE):
                self._try(seed, motion, WIDE)
        return self._decide(priors, votes is not None)

    def _nearest_scan(self, motion: Poses) -> int:
        laid = motion @ self._poses[self._scans]
        return int(self._scans[self._others.gaps(laid, self._among).round(6).argmin()])

    def _stretch(self, seed: int) -> Ints:
        """These scans lie surely enough beside the seed to be matched with it."""
        shift, turn = np.abs(self._variances[self._scans] - self._variances[seed]).T
        apart = np.abs(self._poses.positions[self._scans] - self._poses.positions[seed])
        doubt = np.sqrt(shift + turn * apart**2 / 3) + apart / 200
        surest = np.argsort(doubt, kind="stable")[:STRETCH]
        return np.sort(self._scans[surest[doubt[surest] < _BENT]])

    def _laid(self, scans: Ints, motion: Poses) -> Neighbourhood:
        return Neighbourhood([self._submaps[scan] for scan in scans], motion @ self._poses[scans])

    def _search_near(self, seed: int, prior: PosePrior) -> None:
        scans = self._stretch(seed)
        mine, (reach, turn) = self._laid(scans, prior.motion), prior.window(self._poses[seed])
        if len(near := self._others.near(mine, self._among, reach)):
            votes = votes_nearby(mine, self._others.neighbourhood(near), reach, turn)
            for index, motion in islice(winners(votes, mine.poses.positions), TRIED_NEARBY):
                self._try(int(scans[index]), motion @ prior.motion, WIDE)

    def _try(self, seed: int, motion: Poses, gates: Sequence[float], again: bool = False) -> None:
        place = self._poses.positions[seed]
        if again or not any(fit.pose.is_like(motion, place, 0.1) for fit in self._fits):
            self._fits.append(self._fitted(seed, motion, gates))

    def _fitted(self, seed: int, motion: Poses, gates: Sequence[float]) -> Fit:
        scans = self._stretch(seed)
        mine, count = self._laid(scans, motion), len(scans)
        place = complex(self._poses.positions[seed])
        near = self._others.near(mine, self._among)
        if not len(near):
            return Fit(seed, Fitted(motion, place, np.diag(_UNHELD**2)), FitEvidence(), 0.0)
        theirs, own = self._others.neighbourhood(near), np.arange(count)
        sigmas = np.sqrt(np.diff(self._variances[scans], axis=0))
        chain = springs(mine.poses, own[:-1], own[1:], sigmas)
        poses = Poses.joined([mine.poses, theirs.poses])
        free = np.arange(len(poses)) < count
        for gate in gates:
            pulls = constraints(mine, theirs, gate).between(own, np.flatnonzero(~free))
            graph = Constraints.joined([chain, pulls])
            poses, information = relax(poses, graph, free, damping=_DAMPING / count)
            mine = mine.at(poses[:count])
        at = int(np.searchsorted(scans, seed))
        block = np.s_[3 * at : 3 * at + 3]
        information += np.diag(np.tile(_UNHELD**-2, count) / count)
        covariance = np.linalg.inv(information)[block, block] + np.diag(_SUREST**2)
        strain = 2 * np.log1p(chain.stiffness * chain.errors(poses) ** 2 / 4).sum()
        fitted = Fitted(poses[at] @ self._poses[seed].inverse(), place, covariance)
        return Fit(seed, fitted, weigh(mine, theirs), float(strain))

    def _decide(self, priors: Sequence[PosePrior], anywhere: bool) -> ScoredFit | None:
        unclaimed = ANYWHERE - math.log1p(len(self._among) / 30) if anywhere else -math.inf
        matches = []
        for fit in self._fits:
            masses = [*(prior.log_mass(fit.pose) for prior in priors), unclaimed]
            odds = float(np.logaddexp.reduce(masses)) + fit.evidence.log_ratio - fit.strain
            matches.append(ScoredFit(fit, [*priors, None][int(np.argmax(masses))], odds, False))
        if not matches:
            return None
        best = max(matches, key=lambda match: match.log_odds)
        rivals = [
            _tempered(match.log_odds)
            for match in matches
            if not best.fit.pose.is_like(match.fit.pose.motion, match.fit.pose.place)
        ]
        lead = _tempered(best.log_odds) - np.logaddexp.reduce([-math.inf, *rivals])
        return best._replace(has_rival=bool(lead < DECISIVE))


def _tempered(log_odds: float) -> float:
    return TWINS * math.log1p(log_odds / TWINS) if log_odds > 0 else log_odds
