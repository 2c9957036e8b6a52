"""Which tracks to search the whole survey for, and when to do so again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.server.alignment.atlas import Atlas
from comnsense_ros.server.alignment.tracks import Track
from comnsense_ros.server.alignment.votes import Ballot, Votes

_LIKELIER = 1.1


class Searches:
    """Each search comes with its votes."""

    def __init__(self, tracks: Sequence[Track], atlas: Atlas) -> None:
        self._tracks, self._atlas = tracks, atlas
        self._backing: dict[int, Floats] = {}
        self._best_partner: dict[int, float] = {}
        self._round: Iterator[tuple[int, Votes]] = iter(())
        self._round_began_with = 0

    @cached_property
    def _ballot(self) -> Ballot:
        return Ballot([track.storeys for track in self._tracks])

    def _waiting(self) -> list[int]:
        return [number for number in range(len(self._tracks)) if number not in self._atlas.placed]

    def _votes(self, ballot: Ballot, number: int) -> Votes:
        origins = {other: placed.origin for other, placed in self._atlas.placed.items()}
        return ballot.votes(number, origins)

    def promising(self) -> Iterator[tuple[int, Votes]]:
        """Tracks for which a likelier partner than any before has been placed, which is seldom."""
        placed = np.fromiter(self._atlas.placed, np.intp)
        best = {}
        for number in self._waiting():
            if number not in self._backing:
                self._backing[number] = self._ballot.backing(number)
            best[number] = float(self._backing[number][placed].max())
        for number in sorted(best, key=lambda number: -best[number]):
            if best[number] > _LIKELIER * self._best_partner.get(number, 0.0):
                self._best_partner[number] = best[number]
                yield number, self._votes(self._ballot, number)

    def remaining(self) -> Iterator[tuple[int, Votes]]:
        """Every waiting track once more for as long as the atlas grows.

        Only the atlas stands in these rounds, since many waiting tracks of one place would
        spend all their votes on each other.
        """
        while True:
            if search := next(self._round, None):
                yield search
            elif self._round_began_with == len(self._atlas.placed):
                return
            else:
                self._round_began_with = len(self._atlas.placed)
                self._round = self._one_round(self._ballot.among(self._atlas.placed))

    def _one_round(self, ballot: Ballot) -> Iterator[tuple[int, Votes]]:
        for number in self._waiting():
            if number not in self._atlas.placed:
                yield number, self._votes(ballot, number)
