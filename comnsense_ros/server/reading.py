"""The stored reports that a plan needs, each decoded once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from comnsense_ros.core.model.report import Report
from comnsense_ros.server.patrols import FEWEST_SCANS, Patrol
from comnsense_ros.server.store.validation import read_report

_HELD = 1000  # decoded reports of a device, before it is known which are needed
_Group = tuple[str, str, bool, str]


class _Stored:
    """A report that no plan needs is held only as its bytes."""

    __slots__ = ("_report", "data", "date", "key", "order", "source")

    def __init__(self, data: bytes, dates: Mapping[str, float]) -> None:
        self.data, report = data, read_report(data)
        self.key, self.date = report.key, dates.get(report.key.recording)
        self._report: Report | None = self._dated(report)
        self.source = report.device, report.frame_id, report.planar
        self.order = self._report.captured or 0.0, report.key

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
    """What it gives depends only on its arguments, but it is quicker if they have merely grown."""

    def __init__(self) -> None:
        self._stored: dict[bytes, _Stored] = {}
        self._patrols: dict[_Group, tuple[list[_Stored], Patrol]] = {}

    def needed(
        self, reports: Sequence[bytes], dates: Mapping[str, float], apart: Collection[str]
    ) -> list[Report]:
        """The recordings `apart` have a frame of their own, whatever their device calls it."""
        groups: dict[_Group, list[_Stored]] = defaultdict(list)
        before, self._stored = self._stored, {}
        for data in reports:
            one = before.get(data)
            if not one or one.date != dates.get(one.key.recording):
                one = _Stored(data, dates)
            self._stored[one.data] = one
            recording = one.key.recording
            own = groups[(*one.source, recording * (recording in apart))]
            own.append(one)
            if len(own) > _HELD and data not in before:
                one.release()
        spared = set(self._spared(groups))
        for one in spared:
            one.release()
        return [one.hold() for one in self._stored.values() if one not in spared]

    def _spared(self, groups: Mapping[_Group, list[_Stored]]) -> Iterator[_Stored]:
        before, self._patrols = self._patrols, {}
        for group, own in groups.items():
            if len(own) < FEWEST_SCANS:
                continue
            own.sort(key=lambda one: one.order)
            earlier, patrol = before.get(group, ([], Patrol()))
            if own[: len(earlier)] != earlier:
                patrol = Patrol()
            for one in own[len(patrol) :]:
                patrol.add(one.read())
            self._patrols[group] = own, patrol
            yield from (one for one, needed in zip(own, patrol.needed(), strict=True) if not needed)
