"""The one test of every match: candidate poses are fitted, and weighed by prior and evidence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.memo import remembered
from comnsense_ros.server.alignment.fitting import NARROW, WIDE, Fit, Fitter
from comnsense_ros.server.alignment.layout import Layout
from comnsense_ros.server.alignment.likelihood import distinctness
from comnsense_ros.server.alignment.plane import Poses
from comnsense_ros.server.alignment.priors import Fitted, PosePrior
from comnsense_ros.server.alignment.search import Marks, Peak, Window, peaks
from comnsense_ros.server.archive import archived

DECISIVE = math.log(100)
ANYWHERE = -12.5
"""The log prior of one pose that nobody claimed, in a survey of a few rooms."""
TRIED_NEARBY, TRIED_ANYWHERE, FINALISTS = 5, 20, 4
_PIECE, _BLOCK = 25.0, 80.0  # m round the middle of a track's part, and the plan's, in one raster


class ScoredFit(NamedTuple):
    fit: Fit
    prior: PosePrior | None
    """The claim that explains the fit best, if any does."""
    log_odds: float
    """For this place, against the track's lying nowhere on the map."""
    rivals: tuple[ScoredFit, ...] = ()
    """The best fits in other places, in their order."""

    @property
    def has_rival(self) -> bool:
        others = np.logaddexp.reduce([-math.inf, *(one.log_odds for one in self.rivals)])
        return bool(self.log_odds - others < DECISIVE)

    @property
    def is_sure(self) -> bool:
        return self.log_odds > DECISIVE and not self.has_rival

    @property
    def as_claimed(self) -> bool:
        return self.prior is not None and self.fit.pose.is_at(self.prior.motion)

    @property
    def motion(self) -> Poses:
        """The fitted motion, or exactly the claimed one if the fit bears that out."""
        return self.prior.motion if self.prior and self.as_claimed else self.fit.pose.motion


@remembered
def best_match(
    track: Layout,
    steps: Floats,
    others: Layout,
    priors: Sequence[PosePrior],
    anywhere: bool = False,
    scan: int | None = None,
) -> ScoredFit | None:
    """Match the key scans of a track against those of `others`, about `scan` if it is given.

    The track may bend by the standard deviations `steps`. Candidates come from near the priors,
    and from `anywhere` else if that is asked for.
    """
    matcher = _Matcher(Fitter(track, steps, others), priors)
    seeds = [matcher.seed(track.keys, p.motion) if scan is None else scan for p in priors]
    for seed, prior in zip(seeds, priors, strict=True):
        matcher.attempt(seed, prior.motion, NARROW)
    match = matcher.best()
    is_vouched = match and match.prior and match.prior.vouched
    if match and is_vouched and match.is_sure and match.fit.evidence.is_clean:
        return match
    for seed, prior in zip(seeds, priors, strict=True):
        if not prior.is_sharp:
            matcher.search_near(seed, prior)
    if anywhere:
        matcher.search_anywhere(TRIED_ANYWHERE, furnished=True)
        if any(map(track.submaps[0].interval, others.submaps)):
            matcher.search_anywhere(TRIED_NEARBY, furnished=False)
    if scan is None:
        matcher.examine_finalists()
    return matcher.best()


_searched = archived(peaks)


class _Matcher:
    def __init__(self, fitter: Fitter, priors: Sequence[PosePrior]) -> None:
        self._fitter, self._track, self._others = fitter, fitter.track, fitter.others
        self._priors, self._unclaimed = priors, -math.inf
        self._fits: list[Fit] = []
        self._tried: dict[tuple[float, ...], list[Fitted]] = {NARROW: [], WIDE: []}
        """A fit through narrow gates may have stopped short, so it spares no wide one."""

    def seed(self, scans: Ints, motion: Poses) -> int:
        """The scan that the motion lays nearest to the others."""
        gaps = self._others.gaps(motion @ self._track.poses[scans], self._others.keys)
        return int(scans[gaps.round(6).argmin()])

    def attempt(self, seed: int, motion: Poses, gates: tuple[float, ...] = WIDE) -> None:
        place = self._track.poses.positions[seed]
        if not any(pose.is_like(motion, place, 0.1) for pose in self._tried[gates]):
            self._fits.append(self._fitter.fit(seed, motion, gates))
            self._tried[gates].append(self._fits[-1].pose)

    def search_near(self, seed: int, prior: PosePrior) -> None:
        self.attempt(seed, prior.motion)
        scans, window = self._fitter.stretch(seed), Window(*prior.window(self._track.poses[seed]))
        mine = self._fitter.laid(scans, prior.motion)
        if len(near := self._others.near(mine, self._others.keys, window.reach)):
            theirs = Marks.of(self._others.neighbourhood(near))
            for peak in peaks([Marks.of(mine)], theirs, TRIED_NEARBY, window)[0]:
                motion = peak.motion() @ prior.motion
                self.attempt(self.seed(scans, motion), motion)

    def search_anywhere(self, most: int, furnished: bool) -> None:
        track, others = self._track, self._others
        self._unclaimed = ANYWHERE - math.log1p(len(others.keys) / 30)
        pieces = list(track.cover(_PIECE))
        mine = tuple(Marks.of(track.neighbourhood(scans), furnished) for scans in pieces)
        found: list[tuple[Peak, Ints, Ints]] = []
        for keys in others.cover(_BLOCK):
            theirs = Marks.of(others.neighbourhood(keys), furnished)
            for scans, best in zip(pieces, _searched(mine, theirs, most), strict=True):
                found += [(peak, scans, keys) for peak in best]
        for peak, scans, keys in sorted(found, key=lambda one: -one[0].score)[:most]:
            # A raster has no heights, so the two nearest scans are put on one floor.
            landed = peak.motion().apply(track.centres(scans))
            apart = np.abs(landed[:, None] - others.centres(keys)).round(6)
            own, other = divmod(int(apart.argmin()), len(keys))
            rise = others.poses.heights[keys[other]] - track.poses.heights[scans[own]]
            self.attempt(int(scans[own]), peak.motion(rise))

    def examine_finalists(self) -> None:
        """Extend the best fits over more of the track, and measure their distinctness."""
        is_searched = self._unclaimed > -math.inf
        best = self.best()
        finalists = (best, *best.rivals)[:FINALISTS] if best else ()
        self._fits = [self._fitter.grown(one.fit) for one in finalists]
        for index, fit in enumerate(self._fits):
            if is_searched and fit.evidence.agreed:
                mine = self._fitter.laid(fit.scans, fit.motions)
                theirs = self._others.neighbourhood(fit.near)
                distinct = distinctness(mine, theirs, fit.evidence)
                self._fits[index] = fit._replace(evidence=fit.evidence._replace(distinct=distinct))

    def best(self) -> ScoredFit | None:
        ranked: list[ScoredFit] = []
        for one in sorted(map(self._scored, self._fits), key=lambda one: -one.log_odds):
            if not any(o.fit.pose.is_like(one.fit.pose.motion, one.fit.pose.place) for o in ranked):
                ranked.append(one)
        return ranked[0]._replace(rivals=tuple(ranked[1:])) if ranked else None

    def _scored(self, fit: Fit) -> ScoredFit:
        odds = [p.log_mass(fit.pose) + fit.evidence.log_ratio(p.vouched) for p in self._priors]
        odds.append(self._unclaimed + fit.evidence.log_ratio(vouched=False))
        prior = [*self._priors, None][int(np.argmax(odds))]
        return ScoredFit(fit, prior, float(np.logaddexp.reduce(odds)))
