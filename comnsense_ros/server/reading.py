"""The stored reports that a plan needs, each decoded once."""

from __future__ import annotations

import hashlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import astuple, replace
from typing import Any

from comnsense_ros.core.model.report import Report
from comnsense_ros.server.changes.walls import Draw
from comnsense_ros.server.corrections.draft import fingerprint
from comnsense_ros.server.patrols import PASSES, Patrol, Place, Progress, passes, places_of
from comnsense_ros.server.store.validation import read_report

FEWEST_SCANS = 30
"""No scan is spared before a patrol has made this many."""
_HELD = 1000  # decoded reports, before it is known which are needed
_UNDER_WAY = 600.0  # s since a recording's last scan, within which more may follow
_MOST_NEEDED = 2 / 3  # of the scans; an ordinary walk passes along a hallway many times too

Patrols = Mapping[str, Sequence[Any]]
"""Each patrol's `Progress` as JSON, by the digest of the rounds that it has taken in."""


class _Stored:
    """A stored report, which is held only as bytes while no plan needs it."""

    __slots__ = ("_report", "data", "date", "digest", "key", "places", "source", "time")

    def __init__(self, data: bytes, dates: Mapping[str, float]) -> None:
        self.data, report = data, read_report(data)
        self.key, self.date = report.key, dates.get(report.key.recording)
        self._report: Report | None = self._dated(report)
        self.time = self._report.captured or 0.0
        self.digest = hashlib.sha256(data + repr(self.date).encode()).digest()
        self.places = places_of(report) if report.free else frozenset()
        # A robot's bags may each have a name of their own. The phones of a crowd stay apart.
        device = "" if report.planar and self.time else report.device
        self.source = device, report.frame_id, report.planar

    def _dated(self, report: Report) -> Report:
        return report if self.date is None else replace(report, captured=self.date)

    def read(self) -> Report:
        return self._report or self._dated(read_report(self.data))

    def hold(self) -> Report:
        self._report = self.read()
        return self._report

    def release(self) -> None:
        self._report = None


class ReportReader:
    """Decodes reports and spares a patrol's. It keeps its work from one plan to the next."""

    def __init__(self, place: Place, draw: Draw) -> None:
        self._place, self._draw = place, draw
        self._stored: dict[bytes, _Stored] = {}

    def needed(
        self,
        reports: Sequence[bytes],
        dates: Mapping[str, float],
        apart: Collection[str],
        known: Patrols,
    ) -> tuple[list[Report], Patrols]:
        """The reports to plan from. Recordings `apart` are judged alone; `known` is a cache."""
        groups: dict[object, list[_Stored]] = defaultdict(list)
        before, self._stored = self._stored, {}
        for data in reports:
            one = before.get(data)
            if not one or one.date != dates.get(one.key.recording):
                one = _Stored(data, dates)
                if len(self._stored) > _HELD:
                    one.release()
            self._stored[one.data] = one
            if one.places:
                recording = one.key.recording
                groups[one.source, recording if recording in apart else None].append(one)
        spared: set[_Stored] = set()
        patrols: dict[str, Sequence[Any]] = {}
        for own in groups.values():
            if len(own) >= FEWEST_SCANS and passes(own) > PASSES:
                spared |= self._spared(_rounds(own), known, patrols)
        for one in spared:
            one.release()
        return [one.hold() for one in self._stored.values() if one not in spared], patrols

    def _spared(
        self, rounds: list[list[_Stored]], known: Patrols, patrols: dict[str, Sequence[Any]]
    ) -> set[_Stored]:
        patrol, state = Patrol(rounds, self._place, self._draw), Progress()
        for digest, fields in known.items():
            if digest == _digest(rounds[: fields[0]]):
                state = Progress(*map(_frozen, fields))
        ends = [own[-1].time for own in rounds]
        state = patrol.advanced(state, bisect_left(ends, ends[-1] - _UNDER_WAY))
        patrols[_digest(rounds[: state.count])] = astuple(state)
        needed = patrol.needed(patrol.advanced(state, len(rounds)))
        if sum(len(rounds[k]) for k in needed) >= _MOST_NEEDED * sum(map(len, rounds)):
            return set()
        return {one for k, own in enumerate(rounds) if k not in needed for one in own}


def _rounds(scans: Iterable[_Stored]) -> list[list[_Stored]]:
    """The scans as rounds. A recording that is no patrol by itself is one round."""
    recordings: dict[str, list[_Stored]] = defaultdict(list)
    for one in sorted(scans, key=lambda one: (one.time, one.key)):
        recordings[one.key.recording].append(one)
    rounds: list[list[_Stored]] = []
    for own in recordings.values():
        rounds += [[one] for one in own] if passes(own) > PASSES else [own]
    return sorted(rounds, key=lambda own: (own[-1].time, own[-1].key))


def _digest(rounds: Sequence[Sequence[_Stored]]) -> str:
    return fingerprint((b"".join(one.digest for one in own) + b"," for own in rounds), {})


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
