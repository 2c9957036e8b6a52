"""Cyclone DDS programs beside a default node and on another host, in network namespaces."""

import re
import sys
from pathlib import Path

import pytest
from support import hosts

from comnsense_ros.nodes.runtime.graph import NodeSpec

pytest.importorskip("cyclonedds")
pytestmark = pytest.mark.skipif(not hosts.CAN_MAKE_HOSTS, reason="needs root and iproute2")

PROGRAM = Path(hosts.__file__).with_name("cyclone_program.py")
MANUAL = Path(__file__).parents[3] / "docs" / "many-hosts.md"
DEVICE = NodeSpec("wall_extractor", "/robot", {"quality.enabled": False, "sensors": "/"})


@pytest.fixture
def network():
    with hosts.Network() as made:
        yield made


def test_cyclone_with_the_manuals_peer_list_exchanges_data_on_this_host_only(network, graph):
    configuration = re.search("CYCLONEDDS_URI='(.*)'", MANUAL.read_text())[1]
    home, away = network.add_host(), network.add_host()
    peers = configuration.replace("127.0.0.1", home.address)
    stranger = graph.spawn([*away.prefix, sys.executable, PROGRAM], CYCLONEDDS_URI=peers)
    stranger.says("started")
    device = graph.start(DEVICE, host=home, RMW_IMPLEMENTATION="rmw_cyclonedds_cpp")
    device.says("no data: nobody publishes")
    assert "rmw_fastrtps_cpp on loopback, not rmw_cyclonedds_cpp" in device.output

    neighbour = graph.spawn([*home.prefix, sys.executable, PROGRAM], CYCLONEDDS_URI=configuration)
    device.says("using /scan")
    neighbour.says("heard the device")
    assert stranger.poll() is None and "heard" not in stranger.output
    bound = home.run(f"ss -Hanutp | grep 'pid={device.pid},' | awk '{{print $5}}' | cut -d: -f1")
    assert set(bound.split()) == {"127.0.0.1"}
