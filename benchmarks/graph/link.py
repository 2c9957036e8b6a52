"""What crosses a device's interface for the demo's first bag, and then while a device is idle."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path

from support.graph import DEMO_BAGS, Graph, until
from support.hosts import Network

from benchmarks.graph.usage import Figures, both_ways
from comnsense_ros.core.settings import Settings
from comnsense_ros.nodes.runtime.graph import Server, device_nodes, server_nodes

RATE = 5.0
SETTLING, IDLE = 20, 100  # s

# It ends when the server has heard both idle devices, so discovery is over.
_AWAIT_BOTH = """
import rclpy

rclpy.init()
node = rclpy.create_node("listener")
while not all(node.count_publishers(f"/idle_{w}/acknowledgements") for w in ("multicast", "peers")):
    rclpy.spin_once(node, timeout_sec=0.5)
node.destroy_node()
"""


def measure(scratch: Path) -> Figures:
    with Network() as network, Graph(scratch) as graph:
        centre, walker, survey = network.add_host(), network.add_host(), scratch / "survey"
        server = [
            graph.start(n, host=centre, network=True) for n in server_nodes("/", Server(survey))
        ]
        for node in server:
            node.says("no data yet")
        for way, peers in ("multicast", ""), ("peers", centre.address):
            before, began = walker.traffic, time.monotonic()
            nodes = device_nodes("/", way, Settings(), DEMO_BAGS[0], RATE, recording=way)
            device = [
                graph.start(node, host=walker, network=True, ROS_STATIC_PEERS=peers)
                for node in nodes
            ]
            assert device[0].ends() == 0, device[0].output
            took = time.monotonic() - began
            yield f"with {way}", f"{both_ways(walker.traffic - before)} B in {took:.0f} s"
            for node in device:
                node.interrupt()
        until((survey / "run.json").exists)
        row = json.loads((survey / "run.json").read_text())["devices"][0]
        yield "the messages in that", f"{both_ways([row['bytes_up'], row['bytes_down']])} B"
        yield "sensor data on the device", f"{row['bytes_raw']:,} B"

        hosts = {"multicast": walker, "peers": network.add_host()}
        for way, host in hosts.items():
            peers = centre.address if way == "peers" else ""
            for node in device_nodes("/", f"idle_{way}", Settings()):
                graph.start(node, host=host, network=True, ROS_STATIC_PEERS=peers)
        listener = graph.spawn([*centre.prefix, sys.executable, "-c", _AWAIT_BOTH])
        assert listener.ends() == 0, listener.output
        time.sleep(SETTLING)
        counts = {way: host.traffic for way, host in hosts.items()}
        time.sleep(IDLE)
        for way, host in hosts.items():
            yield f"idle, with {way}", f"{both_ways((host.traffic - counts[way]) / IDLE)} B/s"
