"""A device's end of the link: traces and reports go up, and every byte is counted."""

from __future__ import annotations

import json
import math
import threading
import time
import zlib
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from rclpy.duration import Duration

from comnsense_ros import msg
from comnsense_ros.core import wire
from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.model.report import Report
from comnsense_ros.core.model.trace import Trace
from comnsense_ros.device.outbox import Outbox
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.interfaces.conversion import cdr_size, from_message
from comnsense_ros.nodes.runtime.base import POLL, StageNode

_RESEND_CHECK = 0.25
_SERVER_START = 60.0  # s that a first scan waits for a server which was started with it
_LONGEST_RETRY = 60.0


class Uplink:
    """One report is under way at a time, the oldest, until the server has acknowledged it."""

    def __init__(self, node: StageNode, server: str, device: str, outbox: Outbox) -> None:
        self.bytes_up = self.bytes_down = 0
        self._node, self._server, self._outbox = node, server, outbox
        self._changed = threading.Condition()
        self._pending = next(iter(outbox.pending()), None)
        self._send_at = 0.0
        self._resend_after = _LONGEST_RETRY if node.batch else node.settings.link.resend_after
        self._recording = ""
        self._hypothesis: Hypothesis | None = None
        self._awaits_server = node.batch
        self._traces = node.publisher(msg.Trace, self._topic(names.TRACES), qos.LATCHED)
        self._reports = node.publisher(msg.Report, self._topic(names.REPORTS), qos.QUEUE)
        self._status = node.publisher(
            msg.DeviceStatus, self._topic(names.DEVICE_STATUS), qos.LATCHED
        )
        # Any earlier recording's reports in the outbox were made under the same name.
        answers = self._topic(names.acknowledgements_of(device))
        node.create_subscription(msg.Acknowledgement, answers, self._on_answer, qos.LATCHED)
        node.every(_RESEND_CHECK, self._send_if_due)

    def _topic(self, name: str) -> str:
        return names.join(self._server, name)

    @property
    def waiting(self) -> int:
        return len(self._outbox)

    @property
    def absence(self) -> str:
        if self._reports.get_subscription_count():
            return ""
        return f"no server on {self._reports.topic_name}; reports wait in the outbox"

    def begin(self, recording: str) -> None:
        self._recording = recording
        topic = self._topic(names.hypotheses_of(recording))
        self._node.create_subscription(msg.Hypothesis, topic, self._on_hypothesis, qos.LATCHED)

    def ask(self, trace: Trace) -> Hypothesis | None:
        """It returns the scan's hypothesis, if it comes in time."""
        if not (self._awaits_server or self._traces.get_subscription_count()):
            return None
        timeout = self._node.settings.link.hypothesis_timeout
        timeout, self._awaits_server = _SERVER_START if self._awaits_server else timeout, False
        with self._changed:
            if self._node.batch:  # its server acknowledges once it can guide the next scan
                self._wait(lambda: self._pending is None, math.inf)
            self._publish(self._traces, wire.to_cdr(wire.TRACE, wire.pack_trace(trace)))
            answered = self._wait(
                lambda: self._hypothesis is not None and self._hypothesis.key == trace.key, timeout
            )
            return self._hypothesis if answered else None

    def send(self, report: Report) -> None:
        """The report is in the outbox when this returns."""
        with self._changed:
            self._outbox.put(wire.encode_report(report))
            self._pending = self._pending or self._outbox.pending()[0]
            self._send_if_due()

    def flush(self, timeout: float, even_if_ended: bool = False) -> bool:
        """Wait until every report is acknowledged."""
        with self._changed:
            if even_if_ended:
                return self._changed.wait_for(lambda: self._pending is None, timeout)
            return self._wait(lambda: self._pending is None, timeout)

    def tell(self, stats: DeviceStats, finished: bool = False) -> None:
        """Send the device's totals, which count this message too."""
        status = msg.DeviceStatus(recording=self._recording, finished=finished, name=stats.name)
        status.calibration = json.dumps(stats.calibration)
        with self._changed:
            self.bytes_up += cdr_size(status)
            totals = replace(stats, bytes_up=self.bytes_up, bytes_down=self.bytes_down)
            for name, value in (asdict(totals) | {"calibration": status.calibration}).items():
                setattr(status, name, type(getattr(status, name))(value))
            self._status.publish(status)

    def await_delivery(self, timeout: float) -> None:
        """It waits until the last totals have arrived."""
        self._status.wait_for_all_acked(Duration(seconds=timeout))

    def _wait(self, holds: Callable[[], bool], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not (holds() or self._node.lifetime.ended.is_set()):
            if (left := deadline - time.monotonic()) <= 0:
                break
            self._changed.wait(min(POLL, left))
        return holds()

    def _publish(self, publisher: Any, data: bytes) -> None:
        publisher.publish(data)
        self.bytes_up += len(data)

    def _send_if_due(self) -> None:
        with self._changed:
            if self._pending and time.monotonic() >= self._send_at and not self.absence:
                self._publish(self._reports, self._pending.data)
                self._send_at = time.monotonic() + self._resend_after

    def _on_answer(self, answer: Any) -> None:
        with self._changed:
            self.bytes_down += cdr_size(answer)
            pending = self._pending
            about = ((answer.recording, answer.scan), answer.checksum)
            if not pending or about != (pending.key, zlib.crc32(pending.data)):
                return
            if answer.status == answer.RETRY:
                self._send_at = time.monotonic() + min(_LONGEST_RETRY, answer.retry_after)
                return
            if answer.status == answer.REFUSED:
                self._node.warn(f"a scan was refused, because {answer.reason}")
            self._outbox.remove(pending.number)
            self._pending, self._send_at = next(iter(self._outbox.pending()), None), 0.0
            self._send_if_due()
            self._changed.notify_all()

    def _on_hypothesis(self, message: Any) -> None:
        with self._changed:
            self.bytes_down += cdr_size(message)
            try:
                self._hypothesis = wire.unpack_hypothesis(from_message(wire.HYPOTHESIS, message))
            except ReportError as error:
                self._node.warn(f"a hypothesis was ignored: {error}")
            self._changed.notify_all()
