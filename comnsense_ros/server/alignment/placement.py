"""Growing the survey from its anchor, one track at a time and the surest first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from comnsense_ros.core.settings.alignment import StartPose
from comnsense_ros.server.alignment import verdicts
from comnsense_ros.server.alignment.atlas import Atlas, Placed
from comnsense_ros.server.alignment.claims import Claim, Claims, Ground
from comnsense_ros.server.alignment.drift import bent_onto
from comnsense_ros.server.alignment.fit import weigh
from comnsense_ros.server.alignment.search import (
    Fit,
    is_clean,
    laid_at,
    origins_in,
    promising,
    try_origins,
)
from comnsense_ros.server.alignment.sheet import Laid
from comnsense_ros.server.alignment.tracks import Track
from comnsense_ros.server.alignment.votes import Ballot
from comnsense_ros.server.anchor import Origin

_WORTH_A_RETRY = 1.1  # times as many votes


class Placer:
    def __init__(
        self, tracks: Sequence[Track], pins: Mapping[int, Origin], starts: Mapping[str, StartPose]
    ) -> None:
        self._tracks = tracks
        self.atlas = Atlas()
        self.doubts: dict[int, verdicts.Doubt] = {}
        """Why a track has no place, if anything was found against it."""
        for number, origin in pins.items():
            self.atlas.add(number, Placed(tracks[number], origin, held=True))
        self._claims = Claims(tracks, self.atlas, starts)
        self._tried: set[object] = set()
        self._ballot: Ballot | None = None
        self._backing: dict[int, float] = {}
        self._best: dict[int, Fit] = {}

    def run(self) -> None:
        ways = (self._as_claimed, self._near_its_claim, self._by_search, self._bent, self._on_trust)
        while any(self._place_some(way) for way in ways):
            pass

    def _place_some(self, way: Callable[[int], Placed | None]) -> bool:
        """After a search or a concession the surer ways get their turn again."""
        waiting = [number for number in range(len(self._tracks)) if number not in self.atlas.placed]
        if way == self._by_search:
            waiting.sort(key=lambda number: -self._votes_for_the_atlas(number))
        before = len(self.atlas.placed)
        for number in waiting:
            if placed := way(number):
                self.atlas.add(number, placed)
                if way != self._as_claimed:
                    break
        return len(self.atlas.placed) > before

    def _untried(self, way: str, number: int) -> Iterator[tuple[Claim, list[Laid]]]:
        """A track's claims with the sheets about each, unless nothing there has changed."""
        for claim in self._claims.of(number):
            near = self.atlas.sheets_near(laid_at(self._tracks[number].storeys, claim.origin))
            if (attempt := (way, number, claim, len(near))) not in self._tried:
                self._tried.add(attempt)
                yield claim, near

    def _as_claimed(self, number: int) -> Placed | None:
        track = self._tracks[number]
        for claim, near in self._untried("claimed", number):
            is_exact = claim.ground in (Ground.SHARED, Ground.SAME_DEVICE)
            if is_exact and verdicts.confirms(weigh(laid_at(track.storeys, claim.origin), near)):
                return Placed(track, claim.origin, claim.held)
        return None

    def _near_its_claim(self, number: int) -> Placed | None:
        track = self._tracks[number]
        for claim, near in self._untried("near", number):
            if near and not claim.ground.is_weak:
                origins = [o for w in claim.windows for o in origins_in(w, track.storeys, near)]
                if fit := verdicts.best_nearby(try_origins(track.storeys, near, origins), claim):
                    return self._at(number, fit)
        return None

    def _votes_for_the_atlas(self, number: int) -> float:
        self._ballot = self._ballot or Ballot([track.storeys for track in self._tracks])
        return float(self._ballot.backing(number)[list(self.atlas.placed)].sum())

    def _by_search(self, number: int) -> Placed | None:
        backing = self._votes_for_the_atlas(number)
        if not self._ballot or backing <= _WORTH_A_RETRY * self._backing.get(number, 0.0):
            return None
        self._backing[number] = backing
        origins = {number: placed.origin for number, placed in self.atlas.placed.items()}
        candidates = [
            *promising(
                self._tracks[number].storeys, self.atlas.sheets, self._ballot.votes(number, origins)
            ),
            *(claim.origin for claim in self._claims.of(number)),
        ]
        fits = try_origins(self._tracks[number].storeys, self.atlas.sheets, candidates)
        verdict = verdicts.best_anywhere(fits)
        if isinstance(verdict, Fit):
            return self._at(number, verdict)
        self.doubts[number] = verdict
        if verdict == verdicts.Doubt.CONTRADICTED:
            self._best[number] = max(fits, key=lambda fit: fit.evidence.across)
        return None

    def _at(self, number: int, fit: Fit) -> Placed:
        """A frame that the survey already has is kept exactly."""
        for claim in self._claims.of(number):
            if claim.ground != Ground.USER and fit.is_at(claim.origin, verdicts.SAME_FRAME):
                return Placed(self._tracks[number], claim.origin, claim.held)
        return Placed(self._tracks[number], fit.origin, held=False)

    def _bent(self, number: int) -> Placed | None:
        """A track that has drifted fits nowhere as a whole."""
        track = self._tracks[number]
        starts = [
            c.origin for c, near in self._untried("bent", number) if near and not c.ground.is_weak
        ]
        if best := self._best.pop(number, None):
            starts.append(best.origin)
        for origin in starts:
            laid = laid_at(track.storeys, origin)
            bent = bent_onto(track, origin, self.atlas.scans_near(laid))
            if bent:
                evidence = weigh(laid_at(bent.storeys, origin), self.atlas.sheets)
                if is_clean(evidence) and verdicts.is_ample(evidence):
                    return Placed(bent, origin, held=False)
        return None

    def _on_trust(self, number: int) -> Placed | None:
        track = self._tracks[number]
        for claim in self._claims.of(number):
            if (attempt := ("trust", number, claim, len(self.atlas.placed))) in self._tried:
                continue
            self._tried.add(attempt)
            if verdicts.can_be_trusted(
                claim, laid_at(track.storeys, claim.origin), self.atlas.sheets
            ):
                return Placed(track, claim.origin, claim.held)
            if claim.ground == Ground.USER:
                self.doubts[number] = verdicts.Doubt.START_POSE
        return None
