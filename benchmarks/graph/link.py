"""What a device with the demo's first bag sends on a veth, to a server in another namespace."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from support.graph import DEMO_BAGS, Graph, until
from support.hosts import Network

from benchmarks.graph import sniffer
from benchmarks.graph.usage import Figures
from comnsense_ros.core.settings import Settings
from comnsense_ros.nodes.runtime.graph import Server, device_nodes, server_nodes

RATE = 5.0


def measure(scratch: Path) -> Figures:
    with Network() as network, Graph(scratch) as graph:
        centre, walker, survey = network.add_host(), network.add_host(), scratch / "survey"
        server = [
            graph.start(n, host=centre, network=True) for n in server_nodes("/", Server(survey))
        ]
        for node in server:
            node.says("no data yet")
        tap = graph.spawn([*walker.prefix, sys.executable, sniffer.__file__])
        tap.says("listening")
        before = walker.bytes_sent
        nodes = device_nodes("/", "walker", Settings(), DEMO_BAGS[0], RATE)
        device = [graph.start(node, host=walker, network=True) for node in nodes]
        assert device[0].ends() == 0, device[0].output
        on_the_interface = walker.bytes_sent - before
        tap.interrupt()
        sent = json.loads(tap.output.splitlines()[-1])
        until((survey / "run.json").exists)
        (row,) = json.loads((survey / "run.json").read_text())["devices"]
        yield "sensor data on the device", f"{row['bytes_raw']:,} B"
        yield "bytes_up in run.json", f"{row['bytes_up']:,} B"
        yield "messages seen on the interface", f"{sent['messages']:,} B"
        yield "discovery", f"{sent['discovery']:,} B"
        other = sent["all"] - sent["messages"] - sent["discovery"]
        yield "headers, heartbeats and acknowledgements", f"{other:,} B"
        yield "all", f"{sent['all']:,} B; the interface counted {on_the_interface:,} B"
