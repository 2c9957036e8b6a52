"""A device's end of the link: traces, reports and totals go up, and every byte is counted."""

from __future__ import annotations

import json
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from rclpy.duration import Duration

from comnsense_ros import msg
from comnsense_ros.core import wire
from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.model.report import Report
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.device.outbox import Outbox
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.interfaces.conversion import cdr_size, from_message
from comnsense_ros.nodes.link.handle import Link
from comnsense_ros.nodes.link.profile import SERVER_PERIOD, End
from comnsense_ros.nodes.runtime.base import PATIENCE, POLL, StageNode

_RESEND_CHECK = 0.25
_LONGEST_RETRY = 60.0
_MOMENT = Duration(seconds=1)


class _Route(NamedTuple):
    reports: Any
    traces: Any
    status: Any


class Uplink:
    """One report is under way at a time, the oldest, until the server has acknowledged it.

    It takes the thin link if that finds a server, and otherwise the node's own topics.
    """

    def __init__(self, node: StageNode, server: str, device: str, outbox: Outbox) -> None:
        self.recording = ""
        self.bytes_up = self.bytes_down = 0
        self._node, self._outbox = node, outbox
        self._changed = threading.Condition()
        self._pending = next(iter(outbox.pending()), None)
        self._send_at = 0.0
        self._resend_after = _LONGEST_RETRY if node.batch else node.settings.link.resend_after
        self._servers = 0
        self._question: bytes | None = None
        self._hypothesis: Hypothesis | None = None
        self._topic = names.join(server, names.REPORTS)
        access = node.lifetime.access
        end = End(names.join(server), is_server=False, peers=access.peers)
        self._link = Link(node, end) if access.link else None
        patience = PATIENCE + SERVER_PERIOD if access.link else PATIENCE
        self.patience = _LONGEST_RETRY if node.batch else patience
        """A server that is running is found within so many seconds."""
        ways: list[Any] = [self._link, node] if self._link else [node]
        self._routes = [
            _Route(
                way.publisher(msg.Report, self._topic, qos.NEWEST),
                way.publisher(msg.Trace, names.join(server, names.TRACES), qos.LATCHED),
                way.publisher(
                    msg.DeviceStatus, names.join(server, names.DEVICE_STATUS), qos.LATCHED
                ),
            )
            for way in ways
        ]
        # Any earlier recording's reports in the outbox were made under the same name.
        answers = names.join(server, names.acknowledgements_of(device))
        hypotheses = names.join(server, names.hypotheses_of(device))
        for way in ways:
            way.create_subscription(msg.Acknowledgement, answers, self._on_answer, qos.LATCHED)
            way.create_subscription(msg.Hypothesis, hypotheses, self._on_hypothesis, qos.LATCHED)
        node.every(_RESEND_CHECK, self._send_if_due)

    @property
    def waiting(self) -> int:
        return len(self._outbox)

    @property
    def absence(self) -> str:
        if self._route:
            return ""
        advice = self._node.lifetime.access.server_advice
        return f"no server on {self._topic}; reports wait in the outbox ({advice})"

    @property
    def _route(self) -> _Route | None:
        return next((one for one in self._routes if one.reports.get_subscription_count()), None)

    def send(self, report: Report) -> None:
        """The report is in the outbox when this returns."""
        with self._changed:
            self._question = None
            self._outbox.put(wire.encode_report(report))
            self._pending = self._pending or self._outbox.pending()[0]
            self._send_if_due()

    def ask(self, trace: wire.Fields) -> None:
        """Send a trace once every report is acknowledged, unless the next trace comes first."""
        with self._changed:
            self._question = wire.to_cdr(wire.TRACE, trace)
            self._send_if_due()

    def hypothesis(self, key: ScanKey, timeout: float = 0.0) -> Hypothesis | None:
        deadline = time.monotonic() + timeout
        with self._changed:
            while not (self._hypothesis and self._hypothesis.key == key):
                if (left := deadline - time.monotonic()) <= 0 or self._node.lifetime.ended.is_set():
                    return None
                self._changed.wait(min(POLL, left))
            return self._hypothesis

    def flush(self, timeout: float, even_if_ended: bool = False) -> bool:
        """Wait until every report is acknowledged."""
        deadline = time.monotonic() + timeout
        with self._changed:
            while self._pending and (left := deadline - time.monotonic()) > 0:
                if self._node.lifetime.ended.is_set() and not even_if_ended:
                    break
                self._changed.wait(min(POLL, left))
            return self._pending is None

    def tell(self, stats: DeviceStats, finished: bool = False) -> None:
        """Send the device's totals, which count this message too."""
        status = msg.DeviceStatus(recording=self.recording, finished=finished, name=stats.name)
        status.calibration = json.dumps(stats.calibration)
        with self._changed:
            self.bytes_up += cdr_size(status)
            totals = replace(stats, bytes_up=self.bytes_up, bytes_down=self.bytes_down)
            for name, value in (asdict(totals) | {"calibration": status.calibration}).items():
                setattr(status, name, type(getattr(status, name))(value))
            for route in self._routes:
                route.status.publish(status)

    def await_delivery(self, timeout: float) -> None:
        """Wait until the last totals have arrived, or a moment once the process should end."""
        deadline = time.monotonic() + timeout
        while (route := self._route) and not route.status.wait_for_all_acked(_MOMENT):
            if self._node.lifetime.ended.is_set() or time.monotonic() > deadline:
                return

    def close(self) -> None:
        if self._link:
            self._link.close()

    def _send_if_due(self) -> None:
        with self._changed:
            route, now = self._route, time.monotonic()
            servers = route.reports.get_subscription_count() if route else 0
            if servers > self._servers:  # it may have been started again, and lack the report
                self._send_at = 0.0
            self._servers = servers
            if route and self._question and not self._pending:
                route.traces.publish(self._question)
                self.bytes_up += len(self._question)
                self._question = None
            if not (self._pending and route):
                return
            if self._send_at and not route.reports.wait_for_all_acked(Duration()):
                # DDS is still at it, and a second copy would only clog a slow link.
                self._send_at = max(self._send_at, now + self._resend_after)
            elif now >= self._send_at:
                route.reports.publish(self._pending.data)
                self.bytes_up += len(self._pending.data)
                self._send_at = now + self._resend_after

    def _on_hypothesis(self, message: Any) -> None:
        with self._changed, suppress(ReportError):
            self.bytes_down += cdr_size(message)
            self._hypothesis = wire.unpack_hypothesis(from_message(wire.HYPOTHESIS, message))
            self._changed.notify_all()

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
