"""Growing the survey from its anchor, one track at a time and the surest first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from comnsense_ros.core.settings.alignment import StartPose
from comnsense_ros.server.alignment import verdicts
from comnsense_ros.server.alignment.atlas import Atlas, Placed
from comnsense_ros.server.alignment.claims import REACH, Claim, Claims, Ground
from comnsense_ros.server.alignment.drift import bent_onto
from comnsense_ros.server.alignment.fit import weigh
from comnsense_ros.server.alignment.kinship import FARTHEST
from comnsense_ros.server.alignment.scattered import gathered
from comnsense_ros.server.alignment.searches import Searches
from comnsense_ros.server.alignment.sheet import Laid
from comnsense_ros.server.alignment.tracks import Track
from comnsense_ros.server.alignment.trials import (
    Fit,
    laid_at,
    origins_in,
    promising,
    try_origins,
)
from comnsense_ros.server.alignment.votes import Votes
from comnsense_ros.server.store.anchor import Origin

Way = Callable[[int], Placed | None]
_FIRM = (Ground.SHARED, Ground.SAME_DEVICE, Ground.USER)


class Placer:
    def __init__(
        self, tracks: Sequence[Track], pins: Mapping[int, Origin], starts: Mapping[str, StartPose]
    ) -> None:
        self._tracks = tracks
        self.atlas = Atlas()
        self.doubts: dict[int, verdicts.Doubt] = {}
        """Why a track has no place, if anything was found against it."""
        self._claims = Claims(tracks, self.atlas, starts)
        self._searches = Searches(tracks, self.atlas)
        self._nearly: dict[int, Origin] = {}
        ways = (
            self._as_claimed,
            self._near_claim,
            self._in_shared_frame,
            self._bent,
            self._on_trust,
        )
        self._due: dict[Way, set[int]] = {
            way: set(range(len(tracks))) - pins.keys() for way in ways
        }
        """A way is tried again only once something has changed around a track's claims."""
        for number, origin in pins.items():
            self.atlas.add(number, Placed(tracks[number], origin, held=True))
            self._claims.note(number)

    def run(self) -> None:
        """Whenever a track is placed, the surer ways get their turn again."""
        while len(self.atlas.placed) < len(self._tracks) and (
            self._place_one(self._as_claimed)
            or self._place_one(self._near_claim)
            or self._place_one(self._in_shared_frame)
            or self._find_one(self._searches.promising())
            or self._place_one(self._bent)
            or self._find_one(self._searches.remaining())
            or self._place_one(self._on_trust)
        ):
            pass

    def _add(self, number: int, placed: Placed) -> None:
        self.atlas.add(number, placed)
        waiting = set(range(len(self._tracks))) - self.atlas.placed.keys()
        everyone = self._claims.note(number) or not waiting
        for way, due in self._due.items():
            margin = FARTHEST if way == self._in_shared_frame else 2 * REACH
            due |= waiting if everyone else self._claims.touched_by(number, margin)
            due &= waiting

    def _place_one(self, way: Way) -> bool:
        due = self._due[way]
        for number in sorted(due):
            due.remove(number)
            if placed := way(number):
                self._add(number, placed)
                return True
        return False

    def _find_one(self, searches: Iterator[tuple[int, Votes]]) -> bool:
        for number, votes in searches:
            if placed := self._by_search(number, votes):
                self._add(number, placed)
                return True
        return False

    def _claimed(self, number: int, *grounds: Ground) -> Iterator[tuple[Claim, list[Laid]]]:
        for claim in self._claims.of(number):
            if claim.ground in grounds:
                yield claim, laid_at(self._tracks[number].storeys, claim.origin)

    def _as_claimed(self, number: int) -> Placed | None:
        for claim, laid in self._claimed(number, Ground.SHARED, Ground.SAME_DEVICE):
            if verdicts.leaves_no_doubt(weigh(laid, self.atlas.sheets_near(laid))):
                return Placed(self._tracks[number], claim.origin, claim.held)
        return None

    def _near_claim(self, number: int) -> Placed | None:
        storeys = self._tracks[number].storeys
        for claim, _ in self._claimed(number, *_FIRM):
            laid = [one for window in claim.windows for one in laid_at(storeys, window.origin)]
            if near := self.atlas.sheets_near(laid):
                origins = [one for w in claim.windows for one in origins_in(w, storeys, near)]
                if fit := verdicts.best_nearby(try_origins(storeys, near, origins), claim):
                    return self._at(number, fit)
        return None

    def _trusted(self, number: int, *grounds: Ground) -> Placed | None:
        for claim, laid in self._claimed(number, *grounds):
            if verdicts.can_be_trusted(claim, laid, self.atlas.sheets):
                return Placed(self._tracks[number], claim.origin, claim.held)
            if claim.ground == Ground.USER:
                self.doubts[number] = verdicts.Doubt.START_POSE
        return None

    def _in_shared_frame(self, number: int) -> Placed | None:
        return self._trusted(number, Ground.SHARED)

    def _on_trust(self, number: int) -> Placed | None:
        return self._trusted(number, *(ground for ground in Ground if ground != Ground.SHARED))

    def _by_search(self, number: int, votes: Votes) -> Placed | None:
        """A look-alike elsewhere overrules neither a user nor a device's own tracking."""
        if any(self._claimed(number, Ground.USER)) or self._trusted(number, Ground.SAME_DEVICE):
            return None
        storeys = self._tracks[number].storeys
        origins = [
            *promising(storeys, self.atlas.sheets, votes),
            *(claim.origin for claim in self._claims.of(number)),
        ]
        fits = try_origins(storeys, self.atlas.sheets, origins)
        verdict = verdicts.best_anywhere(fits)
        if isinstance(verdict, Fit):
            return self._at(number, verdict)
        self.doubts[number] = verdict
        if verdict == verdicts.Doubt.CONTRADICTED and (nearly := verdicts.near_miss(fits)):
            self._nearly[number] = nearly.origin
            self._due[self._bent].add(number)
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
        origins = [claim.origin for claim, _ in self._claimed(number, *_FIRM)]
        if number in self._nearly:
            origins.append(self._nearly.pop(number))
        for origin in origins:
            near = self.atlas.scans_near(laid_at(track.storeys, origin))
            if near and (placed := self._if_worth_it(bent_onto(track, origin, near), origin)):
                return placed
        for claim, laid in self._claimed(number, Ground.SHARED):
            near = self.atlas.sheets_near(laid)
            if near and (
                placed := self._if_worth_it(gathered(track, claim.origin, near), claim.origin)
            ):
                return placed
        return None

    def _if_worth_it(self, bent: Track | None, origin: Origin) -> Placed | None:
        if bent and verdicts.is_worth_bending(
            weigh(laid_at(bent.storeys, origin), self.atlas.sheets)
        ):
            return Placed(bent, origin, held=False)
        return None
