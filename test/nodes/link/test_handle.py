from contextlib import closing

import psutil
import pytest
from support.box_reports import box_report
from support.graph import stored_reports, until
from support.hosts import CAN_MAKE_HOSTS, Network

from comnsense_ros.core import wire
from comnsense_ros.device.outbox import Outbox
from comnsense_ros.nodes.runtime.graph import NodeSpec

pytestmark = pytest.mark.skipif(not CAN_MAKE_HOSTS, reason="needs root, iproute2 and nftables")


def test_a_link_that_dies_is_started_again_and_the_outbox_is_delivered(graph, tmp_path):
    reports = [wire.encode_report(box_report(scan=scan, device="robot")) for scan in range(3)]
    with closing(Outbox(tmp_path / "outbox")) as outbox:
        for report in reports:
            outbox.put(report)
    with Network() as network:
        centre, walker = network.add_host(), network.add_host()
        centre.lose(100)
        server = NodeSpec("map_aggregator", "/north", {"output": str(tmp_path / "survey")})
        robot = NodeSpec("wall_extractor", "/north/robot", {"outbox": str(tmp_path / "outbox")})
        device = graph.start(robot, host=walker, network=True)
        graph.start(server, host=centre, network=True).says("no data yet")
        device.says("no data")
        (link,) = psutil.Process(device.pid).children()
        link.kill()
        centre.lose(0)
        until(lambda: stored_reports(tmp_path / "survey") == sorted(reports))
        assert "the link's process died (by signal 9" in device.output
        (link,) = psutil.Process(device.pid).children()
        device.crash()
        until(lambda: not link.is_running() or link.status() == psutil.STATUS_ZOMBIE)
