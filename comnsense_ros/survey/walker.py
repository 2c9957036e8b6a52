"""One recording's device, talking to the server's guiding stages with no link between them."""

from __future__ import annotations

import ctypes
import multiprocessing
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from comnsense_ros.core import wire
from comnsense_ros.core.frames import Transform
from comnsense_ros.core.grammar import Guidance, Hypothesis
from comnsense_ros.core.outcome import DeviceStats
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.trace import Trace
from comnsense_ros.device.stage import Device, Scan
from comnsense_ros.quality.assessor import Assessor
from comnsense_ros.recordings import Recording
from comnsense_ros.server.guidance import RuleInference, hypothesise, segment_trace

_ACKNOWLEDGEMENT: wire.Layout = {
    "recording": "string",
    "scan": "uint32",
    "retry_after": "float32",
    "status": "uint8",
    "reason": "string",
}


class Order(NamedTuple):
    guidance: Guidance
    scans: int


@dataclass
class Batch:
    stats: DeviceStats
    reports: list[bytes] = field(default_factory=list)
    hypotheses: list[Hypothesis] = field(default_factory=list)
    finished: bool = False
    notes: list[str] = field(default_factory=list)


class Walker:
    """Every message is packed and unpacked, so that bytes and results are the graph's."""

    def __init__(self, name: str, recording: Recording, settings: Settings) -> None:
        self._recording, self._settings = recording, settings
        assess = Assessor(settings.quality).assess if settings.quality.enabled else None
        self._device = Device(name, recording.id, settings, assess)
        self._inference = RuleInference(settings)
        self._scans = self._read()
        self.readings = multiprocessing.RawValue(ctypes.c_int64, 0)
        """Read so far. It is shared with a forked process."""

    def _read(self) -> Iterator[Scan]:
        for event in self._recording.events():
            self.readings.value += not isinstance(event, Transform)
            yield from self._device.feed(event)
        yield from self._device.finish()

    def advance(self, order: Order) -> Batch:
        stats = self._device.stats
        batch = Batch(stats)
        for scan in islice(self._scans, order.scans):
            hypothesis = None
            if self._settings.grammar.enabled:
                hypothesis = self._ask(scan.trace, order.guidance)
                batch.hypotheses.append(hypothesis)
            report = self._device.extract(scan, hypothesis)
            batch.reports.append(wire.encode_report(report))
            answer = {**report.key._asdict(), "retry_after": 0.0, "status": 0, "reason": ""}
            stats.bytes_up += len(batch.reports[-1])
            stats.bytes_down += len(wire.to_cdr(_ACKNOWLEDGEMENT, answer))
        batch.finished = len(batch.reports) < order.scans
        batch.notes = list(self._recording.notes) if batch.finished else []
        return batch

    def _ask(self, trace: Trace, guidance: Guidance) -> Hypothesis:
        question = wire.pack_trace(trace)
        motion = segment_trace(wire.unpack_trace(question), guidance, self._settings)
        inference = self._inference.infer(motion, guidance)
        answer = wire.pack_hypothesis(hypothesise(inference, guidance, self._settings))
        self._device.stats.bytes_up += len(wire.to_cdr(wire.TRACE, question))
        self._device.stats.bytes_down += len(wire.to_cdr(wire.HYPOTHESIS, answer))
        return wire.unpack_hypothesis(answer)
