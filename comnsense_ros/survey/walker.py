"""One recording's device, with no link between it and the server."""

from __future__ import annotations

import ctypes
import json
import mmap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from comnsense_ros.core import wire
from comnsense_ros.core.errors import RecordingError, UnsoundError
from comnsense_ros.core.model.frames import Event, Reading, Transform
from comnsense_ros.core.model.grammar import Building, Hypothesis
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.model.surfels import Tile
from comnsense_ros.core.model.trace import Trace
from comnsense_ros.core.settings import Settings
from comnsense_ros.device.calibration.first_frames import size_of
from comnsense_ros.device.stage import Device, Scan
from comnsense_ros.export.text import counted
from comnsense_ros.quality.assessor import Assessor
from comnsense_ros.recordings import Recording
from comnsense_ros.server.hypotheses.guide import Guide
from comnsense_ros.server.hypotheses.stages import RuleInference, hypothesise, segment_trace

_ACKNOWLEDGEMENT = wire.layout_of("Acknowledgement")
_STATUS = wire.layout_of("DeviceStatus")
_NOTEWORTHY_LOSS = 0.1
_BURST_BYTES, _BURST_EVENTS = 2**21, 1000
_STATUSES = 2  # at the start and at the end


def _size(layout: wire.Layout, **texts: str) -> int:
    """The CDR size of a message that only the graph sends, whatever its numbers are."""
    blank = {name: "" if kind == "string" else 0 for name, kind in layout.items()}
    return len(wire.to_cdr(layout, blank | texts))


def _bursts(events: Iterable[Event | Tile]) -> Iterator[list[Event | Tile]]:
    """Group events, as reading and localising each run faster with their code in the caches."""
    burst, size = [], 0
    for event in events:
        burst.append(event)
        size += size_of(event) if isinstance(event, Reading) else _BURST_BYTES // _BURST_EVENTS
        if size >= _BURST_BYTES or isinstance(event, Tile):
            yield burst
            burst, size = [], 0
    yield burst


@dataclass
class Batch:
    stats: DeviceStats
    reports: list[bytes] = field(default_factory=list)
    hypotheses: list[Hypothesis] = field(default_factory=list)
    finished: bool = False
    notes: list[str] = field(default_factory=list)


class Walker:
    """Every message is packed, so that bytes and results are the graph's.

    With no `building` there is no server to ask for hypotheses.
    """

    def __init__(
        self,
        name: str,
        recording: Recording,
        settings: Settings,
        is_first: bool,
        building: Building | None = None,
    ) -> None:
        self._is_first, self._settings = is_first, settings
        self._guide = Guide(building, settings) if building else None
        self._inference = RuleInference(settings)
        self._recording = recording
        assess = Assessor(settings.quality).assess if settings.quality.enabled else None
        self._device = Device(name, recording.id, settings, assess, recording.source())
        self._device.stats.bytes_up += _STATUSES * _size(_STATUS, name=name, recording=recording.id)
        self._scans = self._read()
        self.readings = ctypes.c_int64.from_buffer(mmap.mmap(-1, 8))
        """Read so far. It is shared with a forked process."""

    def _read(self) -> Iterator[Scan]:
        """Yield the scans. An unsound recording is left out, unless it is the survey's first."""
        try:
            yield from self._localise()
        except UnsoundError as error:
            if self._is_first:
                raise
            self._recording.note(f"left out: {error}")

    def _localise(self) -> Iterator[Scan]:
        for burst in _bursts(self._recording.events()):
            self.readings.value += sum(not isinstance(event, Transform) for event in burst)
            yield from self._naming_the_input(self._device.feed, *burst)
        yield from self._naming_the_input(self._device.finish)
        stats = self._device.stats
        if 0 < stats.frames <= stats.frames_dropped:
            raise RecordingError(f"{self._recording.path}: {self._device.pose_lookup.waiting_for}")

    def _naming_the_input(
        self, step: Callable[..., list[Scan]], *events: Event | Tile
    ) -> list[Scan]:
        try:
            return step(*events)
        except RecordingError as error:
            raise type(error)(f"{self._recording.path}: {error}") from error

    def _notes(self) -> list[str]:
        notes = [*self._recording.notes, *self._device.pose_lookup.notes]
        stats = self._device.stats
        if stats.frames_dropped > _NOTEWORTHY_LOSS * stats.frames:
            notes.append(f"{stats.frames_dropped} of {stats.frames} frames had no usable pose")
        if stats.scans_left_out:
            notes.append(f"left out {counted(stats.scans_left_out, 'scan')}")
        return notes

    def _ask(self, guide: Guide, trace: Trace) -> Hypothesis:
        stats = self._device.stats
        question = wire.pack_trace(trace, stats.name)
        trace = wire.unpack_trace(question)
        building = guide.building_round(trace, stats.name)
        motion = segment_trace(trace, building, self._settings)
        inference = self._inference.infer(motion, building)
        answer = wire.pack_hypothesis(hypothesise(inference, building, self._settings))
        stats.bytes_up += len(wire.to_cdr(wire.TRACE, question))
        stats.bytes_down += len(wire.to_cdr(wire.HYPOTHESIS, answer))
        return wire.unpack_hypothesis(answer)

    def advance(self, scans: int) -> Batch:
        stats = self._device.stats
        batch = Batch(stats)
        for scan in islice(self._scans, scans):
            guide = self._guide if self._device.wants_hypothesis(scan) else None
            if guide:
                batch.hypotheses.append(self._ask(guide, scan.trace))
            report = self._device.extract(scan, batch.hypotheses[-1] if guide else None)
            batch.reports.append(wire.encode_report(report))
            if self._guide and scan.frames:
                self._guide.learn(wire.decode_report(batch.reports[-1]))
            stats.bytes_up += len(batch.reports[-1])
            stats.bytes_down += _size(_ACKNOWLEDGEMENT, recording=report.key.recording)
        batch.finished = len(batch.reports) < scans
        batch.notes = self._notes() if batch.finished else []
        stats.bytes_up += len(json.dumps(stats.calibration)) * batch.finished
        return batch
