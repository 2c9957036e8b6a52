"""Growing the survey from its anchor, one track at a time and the surest first."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from functools import cached_property

import numpy as np

from comnsense_ros.core.settings.alignment import StartPose
from comnsense_ros.server.alignment.atlas import Atlas
from comnsense_ros.server.alignment.claims import LOCALISED, ONWARD, Claims
from comnsense_ros.server.alignment.layout import Layout
from comnsense_ros.server.alignment.loops import close_own_loops, follow
from comnsense_ros.server.alignment.matching import DECISIVE, ScoredFit, best_match
from comnsense_ros.server.alignment.plane import Poses
from comnsense_ros.server.alignment.priors import WIDEST_WINDOW, PosePrior
from comnsense_ros.server.alignment.tracks import Track
from comnsense_ros.server.alignment.votes import PairIndex, Votes
from comnsense_ros.server.store.anchor import Origin

TRUST = 9.0  # log odds for a firm claim that nothing better has replaced
IN_LINE = 6.0  # log odds for a shared frame in which walls run on in line
WIDEST_GAP = 200.0  # m from the plan, for what is placed on trust
LIKELY_PARTNERS = 3
_SLIGHT = 4.0  # m of wall in common


class Turn(IntEnum):
    """Every turn applies the same test. A later one allows more candidates or less evidence."""

    CLAIMED = 0
    """The track overlaps the plan at or near a claim."""
    IN_LINE = 1
    """It overlaps nothing, but in a shared frame its walls continue the plan's."""
    SEARCHED = 2
    """It overlaps the plan anywhere."""
    TRUSTED = 3
    """Nothing better was found than a claim that little contradicts."""


class Placer:
    def __init__(
        self, tracks: Sequence[Track], starts: Mapping[str, StartPose], correct: bool
    ) -> None:
        self.atlas = Atlas(tracks)
        self.claims = Claims(self.atlas, starts)
        self.matches: dict[int, ScoredFit] = {}
        """This holds the match that placed a track, or else the last search that failed to."""
        self._tracks, self._correct = tracks, correct
        self._index = PairIndex(self.atlas.submaps)
        self._queue: list[tuple[Turn, int]] = []
        self._tried: dict[tuple[Turn, int], int] = {}
        self._unannounced: list[int] = []

    def run(self, pins: Mapping[int, Origin]) -> None:
        """A track gets another turn when one near it is placed, and all do once that ends."""
        for number, origin in pins.items():
            self._add(number, 0, Poses.of([origin]), held=True)
        waiting = [number for number in range(len(self._tracks)) if number not in pins]
        for number in waiting if self._correct else ():
            close_own_loops(self._tracks[number])
        self._call(self.claims.starts, Turn.CLAIMED, Turn.TRUSTED)
        before = 0
        while before < len(self.atlas.held) < len(self._tracks):
            self._take_turns()
            before = len(self.atlas.held)
            self._call(waiting, *Turn)
            self._take_turns()

    def _call(self, numbers: Iterable[int], *turns: Turn) -> None:
        for number in numbers:
            for turn in turns if number not in self.atlas.held else ():
                heapq.heappush(self._queue, (turn, number))

    def _take_turns(self) -> None:
        while len(self.atlas.held) < len(self._tracks) and (self._queue or self._unannounced):
            if self._unannounced and not (self._queue and self._queue[0][0] < Turn.SEARCHED):
                self._call(self._partners[self._unannounced.pop()], Turn.SEARCHED)
                continue
            turn, number = heapq.heappop(self._queue)
            size = len(self.atlas.held)
            if number in self.atlas.held or self._tried.get((turn, number)) == size:
                continue
            self._tried[turn, number] = size
            if match := self._match(turn, number):
                is_accepted = _is_accepted(turn, match)
                if is_accepted or turn == Turn.SEARCHED or number not in self.matches:
                    self.matches[number] = match
                if is_accepted:
                    held = bool(match.prior and match.prior.held and match.as_claimed)
                    self._add(number, match.fit.scan, match.motion, held)

    def _match(self, turn: Turn, number: int) -> ScoredFit | None:
        track, firm = self._tracks[number], self.claims.firm(number)
        priors, votes, keys = firm or self.claims.shared(number), None, self.atlas.keys
        if turn == Turn.SEARCHED:
            if firm and number in self.claims.starts:  # no look-alike overrules the user
                return None
            votes = self._votes(number)
        elif turn == Turn.TRUSTED and firm:
            gap = self.atlas.gaps(firm[0].motion @ track.poses, keys).min() if len(keys) else 0.0
            # A walk that goes on about where it was needs no other frame to explain it.
            doubted = firm[0].log_odds < -math.log(2)
            trusted = [prior for prior in firm if doubted or prior.sigmas != ONWARD]
            priors = [_raised(prior, TRUST) for prior in trusted if gap < WIDEST_GAP]
        elif turn != Turn.CLAIMED:
            priors = [
                _raised(prior, IN_LINE)
                for prior in ([] if firm else priors)
                if prior.log_odds == LOCALISED and self.claims.runs_in_line(number, prior.motion)
            ]
        if votes is None:
            if not priors:
                return None
            nodes = self.atlas.nodes(number)
            laid = (motion @ track.poses for motion in dict.fromkeys(p.motion for p in priors))
            near = [self.atlas.keys_around(nodes, poses, WIDEST_WINDOW) for poses in laid]
            keys = near[0] if len(near) == 1 else keys[np.isin(keys, np.concatenate(near))]
        mine = Layout(track.submaps, track.poses, np.arange(len(track)))
        return best_match(mine, track.step_sigmas, self.atlas.part(keys)[0], priors, votes)

    def _add(self, number: int, seed: int, origin: Poses, held: bool) -> None:
        known = len(self.atlas.keys)
        follow(self.atlas, number, seed, origin, held, self._correct)
        beside, near = self.claims.note(number, self.atlas.keys[known:])
        self._call(beside, Turn.CLAIMED)
        self._call(near, Turn.IN_LINE)
        recording = self._tracks[number].recording
        neighbours = range(max(number - 1, 0), min(number + 2, len(self._tracks)))
        siblings = [other for other in neighbours if self._tracks[other].recording == recording]
        self._call(siblings, Turn.CLAIMED, Turn.SEARCHED, Turn.TRUSTED)
        self._unannounced.append(number)

    def _votes(self, number: int) -> Votes:
        self._index.extend(self.atlas.keys[self._index.size :])
        nodes, others, inside, weights = self._index.matches(self.atlas.nodes(number))
        scans = nodes - self.atlas.starts[number]
        motions = self.atlas.poses[others] @ inside @ self._tracks[number].poses[scans].inverse()
        return Votes(scans, motions, weights)

    @cached_property
    def _partners(self) -> dict[int, set[int]]:
        """These tracks look most like each track, so they are searched for once it is placed."""
        partners: dict[int, set[int]] = defaultdict(set)
        waiting = [number for number in range(len(self._tracks)) if number not in self.atlas.held]
        if len(waiting) <= LIKELY_PARTNERS:
            return defaultdict(lambda: set(waiting))
        index = PairIndex(self.atlas.submaps)
        index.extend(np.arange(len(self.atlas.submaps)))
        for number in waiting:
            _, others, _, weights = index.matches(self.atlas.nodes(number))
            backing = np.bincount(self.atlas.owners[others], weights, len(self._tracks))
            backing[number] = 0
            for other in np.argsort(-backing, kind="stable")[:LIKELY_PARTNERS].tolist():
                partners[other].add(number)
        return partners


def _is_accepted(turn: Turn, match: ScoredFit) -> bool:
    # Where an overlap leaves any doubt, a search has its say first.
    if turn == Turn.CLAIMED:
        return match.is_sure and (match.as_claimed or match.fit.evidence.is_clean)
    if turn == Turn.IN_LINE:
        return match.is_sure and match.fit.evidence.agreed < _SLIGHT
    # A claim that is trusted leaves few places, one of which must be right.
    is_firm = turn == Turn.TRUSTED and match.prior is not None and match.prior.sigmas != ONWARD
    return match.is_sure or (is_firm and match.log_odds > DECISIVE)


def _raised(prior: PosePrior, log_odds: float) -> PosePrior:
    return prior._replace(log_odds=prior.log_odds + log_odds)
