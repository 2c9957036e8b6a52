"""Which tracks to search the whole survey for, and when to do so again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.server.alignment.atlas import Atlas
from comnsense_ros.server.alignment.tracks import Track
from comnsense_ros.server.alignment.votes import Ballot, Votes


class Searches:
    def __init__(self, tracks: Sequence[Track], atlas: Atlas) -> None:
        self._tracks, self._atlas = tracks, atlas
        self._backing: dict[int, Floats] = {}
        self._when_searched: dict[int, tuple[float, float]] = {}

    @cached_property
    def _ballot(self) -> Ballot:
        return Ballot([track.storeys for track in self._tracks])

    def votes(self, number: int) -> Votes:
        origins = {other: placed.origin for other, placed in self._atlas.placed.items()}
        return self._ballot.votes(number, origins)

    def promising(self) -> Iterator[int]:
        """Those for which a likelier partner than any before has been placed, which is seldom."""
        return self._grown(0)

    def stale(self) -> Iterator[int]:
        """Those for which any partner has."""
        return self._grown(1)

    def _grown(self, measure: int) -> Iterator[int]:
        placed = np.fromiter(self._atlas.placed, np.intp)
        now = {}
        for number in range(len(self._tracks)):
            if number not in self._atlas.placed:
                if number not in self._backing:
                    self._backing[number] = self._ballot.backing(number)
                backing = self._backing[number][placed]
                now[number] = (float(backing.max()), float(backing.sum()))
        for number in sorted(now, key=lambda number: -now[number][0]):
            if now[number][measure] > 1.01 * self._when_searched.get(number, (0.0, 0.0))[measure]:
                self._when_searched[number] = now[number]
                yield number
