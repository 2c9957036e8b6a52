"""Recordings advance in rounds, so that the order of reports never depends on timing or cores."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from itertools import zip_longest
from typing import NamedTuple

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.workers import CAN_FORK, Worker
from comnsense_ros.export.text import counted
from comnsense_ros.recordings import Recording
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.store.intake import Status
from comnsense_ros.survey.inputs import Input
from comnsense_ros.survey.walker import Batch, Walker

Progress = Callable[[int, int], None]
"""Is given the readings done, and how many are expected (0 if unknown)."""

AT_ONCE = 8  # recordings
_ROUND = 16  # scans of each recording
_PROGRESS_PERIOD = 0.1
_FINISHED = "finished"  # a fact of the survey: the recordings that were read to their ends


class _Active(NamedTuple):
    name: str
    walker: Walker
    worker: Worker[int, Batch]


class Rounds:
    def __init__(
        self,
        inputs: Mapping[str, Input],
        aggregator: Aggregator,
        parallel: bool,
        progress: Progress | None,
    ) -> None:
        self._inputs, self._aggregator = inputs, aggregator
        self._recordings = {name: one.recording for name, one in inputs.items()}
        self._finished: dict[str, list[object]] = aggregator.store.fact(_FINISHED) or {}
        recordings = {k: v for k, v in self._recordings.items() if not self._is_stored(k)}
        self._forked = parallel and CAN_FORK and len(recordings) > 1
        self._progress = progress
        self._waiting = deque(recordings)
        self._active: list[_Active] = []
        self._readings_of_finished = 0
        counts = [recording.readings for recording in recordings.values()]
        self._expected = sum(counts) if all(counts) else 0
        self.notes: list[str] = []
        if stored := len(inputs) - len(recordings):
            self.notes.append(f"skipped {counted(stored, 'input')} that the survey already has")

    def _is_stored(self, name: str) -> bool:
        """Whether an earlier run read all of it, and would have made the same reports."""
        one = self._inputs[name]
        if (earlier := self._finished.get(one.recording.id)) != self._state_of(one.recording):
            return False
        return earlier[0] == one.settings.device_digest(one.recording.source().content)

    def _state_of(self, recording: Recording) -> list[object]:
        store = self._aggregator.store
        return [store.digest(recording.id), len(store.reports_of(recording.id)), recording.readings]

    def run(self) -> None:
        try:
            while self._waiting or self._active:
                self._admit()
                self._play()
        finally:
            for one in self._active:
                one.worker.close()

    def mark_finished(self) -> None:
        """Let later runs skip these inputs. A run that fails must not, as it tells no notes."""
        self._aggregator.store.put_fact(_FINISHED, self._finished)

    @property
    def _readings(self) -> int:
        return self._readings_of_finished + sum(one.walker.readings.value for one in self._active)

    def _admit(self) -> None:
        while self._waiting and len(self._active) < AT_ONCE:
            name = self._waiting.popleft()
            is_first = name == next(iter(self._recordings))
            settings, building = self._inputs[name].settings, self._aggregator.guidance().building
            walker = Walker(name, self._recordings[name], settings, is_first, building)
            self._active.append(_Active(name, walker, Worker(name, walker.advance, self._forked)))

    def _play(self) -> None:
        for one in self._active:
            one.worker.start(_ROUND)
        played = [(one, self._await(one)) for one in self._active]
        for turn in zip_longest(*(batch.reports for _, batch in played)):
            for (one, _), data in zip(played, turn, strict=True):
                if data:
                    self._submit(one.name, data)
        for one, batch in played:
            for hypothesis in batch.hypotheses:
                self._aggregator.record_hypothesis(hypothesis)
            self._aggregator.record_stats(self._recordings[one.name].id, batch.stats)
            if batch.finished:
                self.notes += [f"{one.name}: {note}" for note in batch.notes]
                self._readings_of_finished += one.walker.readings.value
                recording = self._recordings[one.name]
                self._finished[recording.id] = self._state_of(recording)
                self._active.remove(one)
                one.worker.close()

    def _await(self, one: _Active) -> Batch:
        while not one.worker.is_ready(_PROGRESS_PERIOD):
            self._show_progress()
        batch = one.worker.result()
        self._show_progress()
        return batch

    def _show_progress(self) -> None:
        if self._progress:
            self._progress(self._readings, self._expected)

    def _submit(self, name: str, data: bytes) -> None:
        answer = self._aggregator.submit(data, paced=False)
        if answer.status == Status.RETRY:
            raise self._aggregator.storage_error or StorageError(answer.reason)
        if answer.status == Status.REFUSED:
            self.notes.append(f"{name}: a scan was refused, because {answer.reason}")
