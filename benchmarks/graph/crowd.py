"""10 and 100 simulated devices report ten rooms each to one server."""

from __future__ import annotations

import random
import time
import zlib
from pathlib import Path

import numpy as np
from support.graph import Graph, Probe, stored_reports

from benchmarks.crowd.campus import ROOMS_A_BLOCK, campus
from benchmarks.graph.usage import Figures, cpu_seconds, megabytes
from comnsense_ros import msg, srv
from comnsense_ros.nodes.interfaces import names, qos

PAUSE = 2.0  # s on average between a device's reports; a walker takes about ten


class Reporter:
    """A device's side of the link, with a publisher and a subscription of its own."""

    def __init__(self, probe: Probe, name: str, reports: list[bytes], waits: list[float]) -> None:
        self.left, self._waits, self._rng = list(reports), waits, random.Random(name)
        self._publisher = probe.publisher(msg.Report, names.REPORTS, qos.QUEUE)
        self._status = probe.publisher(msg.DeviceStatus, names.DEVICE_STATUS, qos.LATCHED)
        topic = names.acknowledgements_of(name)
        self._answers = probe.listen(msg.Acknowledgement, topic, self._on_answer, qos.LATCHED)
        self._status.publish(msg.DeviceStatus(name=name))
        self._sent_at: float | None = None
        self._due = 0.0

    @property
    def is_linked(self) -> bool:
        return bool(self._answers.get_publisher_count())

    def rest(self) -> None:
        self._sent_at, self._due = None, time.monotonic() + self._rng.uniform(0, 2 * PAUSE)

    def send_if_due(self) -> None:
        if self.left and self._sent_at is None and time.monotonic() >= self._due:
            self._sent_at = time.monotonic()
            self._publisher.publish(self.left[0])

    def _on_answer(self, answer: msg.Acknowledgement) -> None:
        assert (answer.status, answer.checksum) == (answer.STORED, zlib.crc32(self.left.pop(0)))
        assert self._sent_at
        self._waits.append(time.monotonic() - self._sent_at)
        self.rest()


def _survey(devices: int, scratch: Path) -> Figures:
    crowd, waits = campus(devices), list[float]()
    with Graph(scratch) as graph:
        server = graph.start("map_aggregator", {"output": str(scratch / "survey")})
        probe = graph.probe()
        reporters = [Reporter(probe, name, reports, waits) for name, reports in crowd.items()]
        probe.until(lambda: all(reporter.is_linked for reporter in reporters))
        for reporter in reporters:
            reporter.rest()
        began = time.monotonic()
        while any(reporter.left for reporter in reporters):
            assert time.monotonic() < began + 600, server.output
            for reporter in reporters:
                reporter.send_if_due()
            probe.spin(0.01)
        ended, used = time.monotonic(), cpu_seconds(server.pid)
        assert probe.call(srv.SavePlan, "save_plan").success
        took, used = time.monotonic() - ended, cpu_seconds(server.pid) - used
        rooms = probe.call(srv.GetPlan, "get_plan").plan.rooms
        sent = sorted(report for reports in crowd.values() for report in reports)
        assert stored_reports(scratch / "survey") == sent
        median, most, longest = np.percentile(waits, [50, 95, 100]) * 1000
        yield f"{devices} devices", f"{len(sent)} reports in {ended - began:.0f} s, none lost"
        yield (
            "  acknowledged in",
            f"{median:.0f} ms median, {most:.0f} ms 95%, {longest:.0f} ms all",
        )
        yield "  rooms measured", f"{rooms} of {devices * ROOMS_A_BLOCK}"
        yield "  last report to saved results", f"{took:.1f} s ({used:.1f} s of CPU)"
        yield "  server in all", f"{cpu_seconds(server.pid):.1f} s, {megabytes(server.pid):.0f} MB"


def measure(scratch: Path) -> Figures:
    for devices in 10, 100:
        (scratch / str(devices)).mkdir()
        yield from _survey(devices, scratch / str(devices))
