"""A user's own set-up, under which a node meets none of the default ones, as under Zenoh."""

from contextlib import closing

import pytest
from support.box_reports import box_report
from support.graph import DEMO_BAGS, stored_reports, until
from support.graph_faults import GIVEN, start_device

from comnsense_ros.core import wire
from comnsense_ros.device.outbox import Outbox
from comnsense_ros.nodes.runtime.graph import NodeSpec
from comnsense_ros.nodes.runtime.network import profile

OTHER_PORTS = b"<rtps><port><offsetd1>131</offsetd1><offsetd3>132</offsetd3></port>"


@pytest.fixture
def own_set_up(tmp_path):
    """It stays on loopback, and takes ports of the domain at which no default node calls."""
    file = tmp_path / "own.xml"
    file.write_bytes(profile(False, 0).replace(b"<rtps>", OTHER_PORTS).replace(b">119<", b">9<"))
    return {
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(file),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    }


def test_a_replayed_bag_reaches_a_server_on_the_users_set_up(graph, own_set_up, tmp_path):
    survey = tmp_path / "survey"
    graph.start("map_aggregator", GIVEN | {"output": str(survey)}, network=True, **own_set_up)
    extractor, _ = start_device(
        graph, DEMO_BAGS[0], 0.0, network=True, flags=["--replay"], **own_set_up
    )
    assert extractor.ends() == 0
    assert stored_reports(survey)


def test_an_extractor_that_cannot_meet_its_replayer_says_why(graph, own_set_up):
    extractor, replayer = start_device(graph, DEMO_BAGS[0], 0.0, network=True, **own_set_up)
    replayer.says("no data yet")
    extractor.says("with --replay")


def test_remote_topics_do_not_cut_a_device_off_from_a_default_server(graph, own_set_up, tmp_path):
    report = wire.encode_report(box_report(device="robot"))
    with closing(Outbox(tmp_path / "outbox")) as outbox:
        outbox.put(report)
    graph.start("map_aggregator", {"output": str(tmp_path / "survey")}, **own_set_up)
    robot = NodeSpec("wall_extractor", "/robot", {"outbox": str(tmp_path / "outbox")})
    graph.start(robot, flags=["--remote-topics"], **own_set_up)
    until(lambda: stored_reports(tmp_path / "survey") == [report])
