"""Growing the survey from its anchor, one track at a time and the surest first."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum, auto

import numpy as np

from comnsense_ros.core.geometry import Ints
from comnsense_ros.core.settings.alignment import StartPose
from comnsense_ros.server.alignment.atlas import Atlas
from comnsense_ros.server.alignment.claims import LOCALISED, ONWARD, Claims
from comnsense_ros.server.alignment.fitting import carried
from comnsense_ros.server.alignment.layout import Layout
from comnsense_ros.server.alignment.loops import close_own_loops, follow, lay_map
from comnsense_ros.server.alignment.matching import DECISIVE, ScoredFit, best_match
from comnsense_ros.server.alignment.plane import Poses
from comnsense_ros.server.alignment.priors import WIDEST_WINDOW, PosePrior
from comnsense_ros.server.alignment.tracks import Track
from comnsense_ros.server.store.anchor import Origin

TRUST = 9.0  # log odds for a firm claim that nothing better has replaced
IN_LINE = 6.0  # log odds for a shared frame in which walls run on in line
WIDEST_GAP = 200.0  # m from the plan, for what is placed on trust
_SLIGHT = 4.0  # m of wall in common


class Turn(IntEnum):
    """The stages of placing a track. Later ones allow more candidates or less evidence."""

    CLAIMED = auto()
    """The track overlaps the plan at or near a claim."""
    IN_LINE = auto()
    """The track overlaps nothing, but in a shared frame its walls continue the plan's."""
    SEARCHED = auto()
    """The track overlaps the plan anywhere."""
    TRUSTED = auto()
    """Nothing better was found than a claim that little contradicts."""


class Placer:
    def __init__(
        self, tracks: Sequence[Track], starts: Mapping[str, StartPose], correct: bool
    ) -> None:
        self.atlas = Atlas(tracks)
        self.claims = Claims(self.atlas, starts)
        self._tracks, self._correct = tracks, correct
        self._queues: dict[Turn, dict[int, None]] = {turn: {} for turn in Turn}
        self._unqueued = {turn: set(range(len(tracks))) for turn in Turn}
        self._searched: dict[int, int] = {}
        """How many key scans the plan had when each track was last searched for."""
        self._searches: dict[tuple[int, int], ScoredFit | None] = {}

    def run(self, pins: Mapping[int, Origin]) -> None:
        """Place the pinned tracks, then try the others whenever the plan has grown near them."""
        for number, origin in pins.items():
            self._add(number, Poses.of([origin]), None)
        for number, track in enumerate(self._tracks):
            if self._correct and number not in pins:
                close_own_loops(track)
        self._call(self.claims.starts, Turn.CLAIMED, Turn.TRUSTED)
        while turn := next((turn for turn in Turn if self._queues[turn]), None):
            number = next(iter(self._queues[turn]))
            del self._queues[turn][number]
            self._unqueued[turn].add(number)
            if number in self.atlas.held or (turn == Turn.SEARCHED and not self._may_fit(number)):
                continue
            if (match := self.match(turn, number)) and _is_accepted(turn, match):
                self._add(number, match.motion, match)

    def _call(self, numbers: Iterable[int], *turns: Turn) -> None:
        waiting = dict.fromkeys(number for number in numbers if number not in self.atlas.held)
        for turn in turns:
            self._queues[turn] |= waiting

    def _may_fit(self, number: int) -> bool:
        """Whether the track fits what was added to the plan since it was last searched for."""
        atlas, known = self.atlas, self._searched.get(number, 0)
        self._searched[number], new = len(atlas.keys), atlas.keys[known:]
        if number in self.claims.starts or not len(new):  # no look-alike overrules the user
            return False
        keys = atlas.keys_around(new, atlas.poses[new])
        if 2 * len(keys) > len(atlas.keys):
            return True
        match = self._best(number, keys, [], anywhere=True)
        return match is not None and match.log_odds > 0

    def match(self, turn: Turn, number: int) -> ScoredFit | None:
        track, firm = self._tracks[number], self.claims.firm(number)
        priors, keys = firm or self.claims.shared(number), self.atlas.keys
        if turn == Turn.SEARCHED:
            if (number, len(keys)) not in self._searches:
                self._searches[number, len(keys)] = self._best(number, keys, priors, anywhere=True)
            return self._searches[number, len(keys)]
        priors = [prior for prior in priors if prior.vouched]
        if turn == Turn.TRUSTED and firm:
            gap = self.atlas.gaps(firm[0].motion @ track.poses, keys).min() if len(keys) else 0.0
            trusted = self._trusted(number, firm)
            priors = [_raised(prior, TRUST) for prior in trusted if gap < WIDEST_GAP]
        elif turn != Turn.CLAIMED:
            priors = [
                _raised(prior, IN_LINE)
                for prior in ([] if firm else priors)
                if prior.log_odds == LOCALISED and self.claims.runs_in_line(number, prior.motion)
            ]
        if not priors:
            return None
        nodes = self.atlas.nodes(number)
        laid = (motion @ track.poses for motion in dict.fromkeys(p.motion for p in priors))
        near = [self.atlas.keys_around(nodes, poses, WIDEST_WINDOW) for poses in laid]
        keys = near[0] if len(near) == 1 else keys[np.isin(keys, np.concatenate(near))]
        return self._best(number, keys, priors, False)

    def _trusted(self, number: int, firm: Sequence[PosePrior]) -> list[PosePrior]:
        """After a short jump the frame holds. After a long one, its walls must run on in line."""
        if firm[0].log_odds >= -math.log(2):
            return [prior for prior in firm if prior.sigmas != ONWARD]
        is_in_line = self.claims.runs_in_line(number, firm[0].motion)
        return [prior for prior in firm if is_in_line or prior.sigmas == ONWARD]

    def _best(
        self, number: int, keys: Ints, priors: Sequence[PosePrior], anywhere: bool
    ) -> ScoredFit | None:
        track = self._tracks[number]
        mine = Layout(track.submaps, track.poses, np.arange(len(track)))
        return best_match(mine, track.step_sigmas, self.atlas.part(keys)[0], priors, anywhere)

    def _add(self, number: int, origin: Poses, match: ScoredFit | None) -> None:
        track, known = self._tracks[number], len(self.atlas.keys)
        held = not match or bool(match.prior and match.prior.held and match.as_claimed)
        if not track.is_map:
            follow(self.atlas, number, match.fit.scan if match else 0, origin, held, self._correct)
        elif match and self._correct and not held:
            motions = carried(match.fit, track.poses, np.arange(len(track)))
            lay_map(self.atlas, number, origin, motions, held)
        else:
            lay_map(self.atlas, number, origin, origin, held)
        beside, near = self.claims.note(number, self.atlas.keys[known:])
        self._call(beside, Turn.CLAIMED)
        self._call(near, Turn.IN_LINE)
        neighbours = range(max(number - 1, 0), min(number + 2, len(self._tracks)))
        siblings = [n for n in neighbours if self._tracks[n].recording == track.recording]
        self._call(siblings, Turn.CLAIMED)
        for turn in Turn.SEARCHED, Turn.TRUSTED:
            self._call([*siblings, *sorted(self._unqueued[turn])], turn)
            self._unqueued[turn].clear()


def _is_accepted(turn: Turn, match: ScoredFit) -> bool:
    # Where an overlap leaves any doubt, a search has its say first.
    if turn == Turn.CLAIMED:
        return match.is_sure and (match.as_claimed or match.fit.evidence.is_clean)
    if turn == Turn.IN_LINE:
        return match.is_sure and match.fit.evidence.agreed < _SLIGHT
    if turn == Turn.SEARCHED or match.prior is None:
        return match.is_sure
    # Where a walk goes on says nothing of its heading, which only walls in common can give.
    if match.prior.sigmas == ONWARD:
        return match.is_sure and match.fit.evidence.agreed >= _SLIGHT
    # A claim that is trusted leaves few places, one of which must be right.
    return match.log_odds > DECISIVE


def _raised(prior: PosePrior, log_odds: float) -> PosePrior:
    return prior._replace(log_odds=prior.log_odds + log_odds)
