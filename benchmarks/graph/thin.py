"""The demo's first bag over a link of 9.6 kbit/s that loses 20% of the packets each way."""

from __future__ import annotations

import time
from pathlib import Path

from support.graph import DEMO_BAGS, Graph, stored_reports, until
from support.hosts import Network

from benchmarks.graph.usage import Figures, both_ways
from comnsense_ros.core import wire
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.core.settings import Settings
from comnsense_ros.nodes.runtime.graph import Server, device_nodes, server_nodes
from comnsense_ros.survey import map_recordings

BITS_A_SECOND, LOSS = 9600, 20
RATE = 10.0


def _scans(reports: list[bytes]) -> list[ScanKey]:
    return sorted(wire.decode_report(one).key for one in reports)


def measure(scratch: Path, outage: float = 0.0) -> Figures:
    """The outage begins when the first report is stored."""
    bag, survey = DEMO_BAGS[0], scratch / "survey"
    map_recordings([bag], scratch / "expected", parallel=False)
    expected = stored_reports(scratch / "expected")
    with Network() as network, Graph(scratch) as graph:
        centre, walker = hosts = network.add_host(), network.add_host()
        network.throttle(walker, BITS_A_SECOND)
        for host in hosts:
            host.lose(LOSS)
        server = [
            graph.start(n, host=centre, network=True) for n in server_nodes("/", Server(survey))
        ]
        server[0].says("no data yet")
        before, began = walker.traffic, time.monotonic()
        extractor, *_ = (
            graph.start(node, host=walker, network=True)
            for node in device_nodes("/", bag.name, Settings(), bag, RATE)
        )
        until(lambda: stored_reports(survey))
        yield "the first report is stored after", f"{time.monotonic() - began:.0f} s"
        if outage:
            for host in hosts:
                host.lose(100)
            stored = len(stored_reports(survey))
            time.sleep(outage)
            for host in hosts:
                host.lose(LOSS)
            before, began = walker.traffic, time.monotonic()
            until(lambda: len(stored_reports(survey)) > stored)
            yield f"from the end of {outage:.0f} s of outage, with {stored} stored", ""
            yield "the next report is stored after", f"{time.monotonic() - began:.0f} s"
        assert extractor.ends() == 0, extractor.output
        # A hypothesis that comes too late changes a report, so only the scans are compared.
        assert _scans(stored_reports(survey)) == _scans(expected)
        yield "the device has finished after", f"{time.monotonic() - began:.0f} s"
        yield "reports", f"all {len(expected)}"
        yield "on its interface", f"{both_ways(walker.traffic - before)} B"
        until((survey / "plan.json").exists)
