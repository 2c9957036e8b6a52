"""Devices and the server in network namespaces. `make faults` runs the long form."""

import json
import sys
import time

import pytest
from support.box_reports import box_report
from support.graph import DEMO_BAGS, LONG, comnsense, stored_reports, until
from support.graph_faults import GIVEN, expected_reports, start_device
from support.hosts import CAN_MAKE_HOSTS, Network

from comnsense_ros.core import wire
from comnsense_ros.core.settings import Settings
from comnsense_ros.nodes.runtime.graph import NodeSpec, Server, server_nodes
from comnsense_ros.nodes.runtime.network import LOCAL_PROFILE
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.survey import edit_survey

pytestmark = pytest.mark.skipif(not CAN_MAKE_HOSTS, reason="needs root, iproute2 and nftables")

GUIDED = GIVEN | {"grammar.enabled": True}
LOSS = 20  # percent
PARTITION = 30.0 if LONG else 3.0

# A process with stock settings, which prints the servers that answer it.
VISITOR = """
import rclpy
from comnsense_ros.srv import ListContributors as Service

rclpy.init()
node = rclpy.create_node("visitor")
for name, patience in ("opened", 200), ("default", 5):
    client = node.create_client(Service, f"/{name}/list_contributors")
    if client.wait_for_service(patience):
        answer = client.call_async(Service.Request())
        rclpy.spin_until_future_complete(node, answer)
        print(name)
"""

# It prints whether each server lets it edit and withdraw.
MEDDLER = """
import rclpy
from comnsense_ros.srv import Edit, Withdraw

rclpy.init()
node = rclpy.create_node("visitor")
for name in "guarded", "trusting":
    for kind, service, fields in (
        (Edit, "edit", {"action": "project", "arguments": ["Annex"]}),
        (Withdraw, "withdraw", {"contributor": "first"}),
    ):
        client = node.create_client(kind, f"/{name}/{service}")
        client.wait_for_service(200)
        answer = client.call_async(kind.Request(**fields))
        rclpy.spin_until_future_complete(node, answer)
        print(name, service, answer.result().success)
"""


@pytest.fixture
def network():
    with Network() as made:
        yield made


def test_another_host_reaches_only_a_graph_that_was_opened(network, graph, tmp_path):
    home, away = network.add_host(), network.add_host()
    wide_open = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_STATIC_PEERS": away.address}
    for name in "default", "opened":
        node = NodeSpec("map_aggregator", f"/{name}", {"output": str(tmp_path / name)})
        graph.start(node, host=home, network=name == "opened", **wide_open).says("no data yet")
        if name == "default":
            assert home.run("ss -Hanut | awk '{print $5}' | cut -d: -f1 | sort -u") == "127.0.0.1\n"
    visitor = graph.spawn(
        [*away.prefix, sys.executable, "-c", VISITOR],
        ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET",
        ROS_STATIC_PEERS=home.address,
    )
    assert (visitor.ends(), visitor.output) == (0, "opened\n")


def test_another_host_changes_a_survey_only_if_that_is_allowed(network, graph, tmp_path):
    home, away = network.add_host(), network.add_host()
    for name, allowing in ("guarded", {}), ("trusting", {"remote_edits": True}):
        with Aggregator(tmp_path / name, None, Settings()) as survey:
            survey.submit(wire.encode_report(box_report()))
        node = NodeSpec("map_aggregator", f"/{name}", {"output": str(tmp_path / name), **allowing})
        graph.start(node, host=home, network=True).says("no data yet")
    visitor = graph.spawn(
        [*away.prefix, sys.executable, "-c", MEDDLER],
        ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET",
        ROS_STATIC_PEERS=home.address,
    )
    assert visitor.ends() == 0
    assert visitor.output.splitlines() == [
        *("guarded edit False", "guarded withdraw False"),
        *("trusting edit True", "trusting withdraw True"),
    ]
    assert edit_survey(tmp_path / "guarded", "name", "room_1", "Lab").startswith("correction 1")


def test_a_device_meets_only_the_link_and_stays_closed_itself(network, graph, tmp_path):
    """Its user runs Cyclone, and has exported the profile that is meant for drivers."""
    centre, walker = network.add_host(), network.add_host()
    for node in server_nodes("/", Server(tmp_path / "survey")):
        graph.start(node, GUIDED, host=centre, network=True).says("no data yet")
    before = walker.traffic
    extractor, _ = start_device(
        graph,
        DEMO_BAGS[0],
        0.0,
        GUIDED | {"link.hypothesis_timeout": 60.0},
        host=walker,
        network=True,
        RMW_IMPLEMENTATION="rmw_cyclonedds_cpp",
        FASTRTPS_DEFAULT_PROFILES_FILE=str(LOCAL_PROFILE),
    )
    own_sockets = f"ss -Hanutp | grep 'pid={extractor.pid},' | awk '{{print $5}}' | cut -d: -f1"
    assert set(until(lambda: walker.run(own_sockets)).split()) == {"127.0.0.1"}
    assert extractor.ends() == 0
    assert sum(walker.traffic - before) < 60_000
    until((tmp_path / "survey" / "run.json").exists)
    assert json.loads((tmp_path / "survey" / "run.json").read_text())["devices"][0]["hypotheses"]


def test_a_survey_completes_over_a_thin_lossy_link_and_a_partition(network, graph, tmp_path):
    bags, survey = DEMO_BAGS[:1], tmp_path / "survey"
    if LONG:
        assert comnsense("simulate", "-o", tmp_path / "walks", "--devices", 3).returncode == 0
        bags = sorted(file.parent for file in tmp_path.glob("walks/*/metadata.yaml"))
    expected = expected_reports(bags, tmp_path / "expected")
    centre, *hosts = everyone = [network.add_host() for _ in range(1 + len(bags))]
    for host in everyone:
        host.lose(LOSS)
    for host in hosts:
        network.throttle(host, 9600)
    # The first device's network has no multicast, so it names its peer.
    hosts[0].forbid_multicast()
    for node in server_nodes("/", Server(survey)):
        graph.start(node, GUIDED, host=centre, network=True)
    peers = [{"ROS_STATIC_PEERS": centre.address}, *[{}] * len(hosts[1:])]
    devices = [
        start_device(graph, bag, 5.0 if LONG else 10.0, GUIDED, host=host, network=True, **peer)[0]
        for bag, host, peer in zip(bags, hosts, peers, strict=True)
    ]
    until(lambda: stored_reports(survey))
    for host in everyone:
        host.lose(100)
    before = len(stored_reports(survey))
    time.sleep(PARTITION)
    for host in everyone:
        host.lose(LOSS)
    assert [device.ends() for device in devices] == [0] * len(bags)
    # Which scans had their hypothesis in time depends on the link.
    got, wanted = (
        sorted(wire.decode_report(x).key for x in own) for own in (stored_reports(survey), expected)
    )
    assert got == wanted
    print(f"{before} reports before the partition, {len(expected)} of {len(expected)} in the end")
