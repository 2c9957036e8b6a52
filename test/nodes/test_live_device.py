"""A device fed by a sensor's driver in place of our replayer."""

import json
import signal

import pytest
import shapely
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from support.box_reports import box_report
from support.graph import DEMO_BAGS, stored_reports, until
from support.graph_camera import Camera, frames_of
from visualization_msgs.msg import MarkerArray

from comnsense_ros import msg
from comnsense_ros.core import wire
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override
from comnsense_ros.device.outbox import Outbox
from comnsense_ros.nodes.interfaces import qos
from comnsense_ros.nodes.runtime.graph import NodeSpec
from comnsense_ros.recordings import open_bag
from comnsense_ros.survey import map_recordings

EXTRACTOR = NodeSpec("wall_extractor", "/north/robot", {"quality.enabled": False})
AGGREGATOR = NodeSpec("map_aggregator", "/north")


def test_a_best_effort_camera_is_mapped_and_each_lack_is_named(graph, tmp_path):
    frames = frames_of(DEMO_BAGS[0], seconds=120)
    probe = graph.probe()
    health = probe.collect(DiagnosticArray, "/diagnostics", qos.QUEUE)
    remap = ["depth/image:=/front/image_raw"]
    device = graph.start(EXTRACTOR, {"link.idle_timeout": 1.0, "use_sim_time": True}, remap=remap)
    device.says("no data: nobody publishes /front/image_raw, /north/robot/points")
    device.says("no server on /north/reports")
    probe.until(lambda: any(array.status[0].level == DiagnosticStatus.WARN for array in health))

    camera = Camera(probe, "/front")
    camera.await_listener()
    device.says("no data on /front/image_raw")
    unposed = 0
    while "(listening to /front/image_raw" not in device.output:
        first = frames[0].reading
        camera.send(first.stamp - 9 + unposed / 100, first.depth, first.rays, None)
        camera.send(first.stamp - 5 + unposed / 100, first.depth, first.rays, None)
        unposed += 2
        assert unposed < 300, device.output
        probe.spin(0.2)
    assert "depth_optical_frame" in device.output

    # With no server the device works on, and silence ends the last scan.
    drawings = probe.collect(MarkerArray, "/north/markers/devices", qos.QUEUE)
    camera.track("/north/robot/pose")
    camera.play(frames)
    statuses = probe.collect(msg.DeviceStatus, "/north/device_status")
    probe.until(lambda: statuses and statuses[-1].frames == unposed + len(frames))
    assert statuses[-1].frames_dropped < unposed + len(frames) / 4
    probe.until(lambda: drawings)
    assert [len(m.points) for m in drawings[-1].markers if m.ns == "robot position"] == [1]

    server = graph.start(AGGREGATOR, {"output": str(tmp_path / "survey")})
    plans = probe.collect(msg.FloorPlan, "/north/plan")
    probe.until(lambda: plans and plans[-1].rooms >= 1)
    while device.poll() is None:  # an impatient user
        device.send_signal(signal.SIGINT)
        probe.spin(0.01)
    assert (device.returncode, server.interrupt()) == (0, 0)
    assert f"the plan is {tmp_path / 'survey' / 'plan.svg'}" in server.output
    assert "Traceback" not in device.output + server.output
    (row,) = json.loads((tmp_path / "survey" / "run.json").read_text())["devices"]
    assert (row["name"], row["frames"]) == ("robot", unposed + len(frames))


def test_a_device_that_is_told_to_retry_loses_nothing(graph, tmp_path):
    noise = wire.encode_report(box_report("noise", device="robot"))
    letters = [wire.encode_report(box_report(scan=scan, device="robot")) for scan in range(20)]
    outbox = Outbox(tmp_path / "outbox")
    for letter in letters:
        outbox.put(letter)
    outbox.close()
    probe = graph.probe()
    answers = probe.collect(msg.Acknowledgement, "/north/robot/acknowledgements")
    flood = probe.publisher(msg.Report, "/north/reports", qos.QUEUE)
    device = graph.start(EXTRACTOR, {"outbox": str(tmp_path / "outbox"), "link.resend_after": 0.5})
    probe.until(lambda: probe.node.count_publishers("/north/reports") == 2)
    device.send_signal(signal.SIGSTOP)
    graph.callback(device.send_signal, signal.SIGCONT)
    graph.start(AGGREGATOR, {"output": str(tmp_path / "survey")})
    probe.until(flood.get_subscription_count)

    def flood_until_told_to_retry(recording):
        def is_told():
            flood.publish(noise)
            probe.spin(0.005)
            return any((one.recording, one.status) == (recording, one.RETRY) for one in answers)

        until(is_told, pause=lambda _: None)

    flood_until_told_to_retry("noise")  # under the device's name, which uses up its allowance
    device.send_signal(signal.SIGCONT)
    flood_until_told_to_retry("first")
    until(lambda: stored_reports(tmp_path / "survey") == sorted([noise, *letters]))


def test_live_tf_gives_the_walls_that_the_bag_gives(graph, tmp_path):
    pytest.importorskip("tf2_msgs")
    from comnsense_ros.nodes.device.sensor_topics import message_type
    from comnsense_ros.recordings.messages.kinds import Kind

    given = {"grammar.enabled": False, "quality.enabled": False, "recording.end": 100.0}
    settings = override(Settings(), given)
    map_recordings(DEMO_BAGS[0], tmp_path / "bag", settings=settings)
    bag, probe = open_bag(DEMO_BAGS[0], settings.recording), graph.probe()
    publishers = {
        topic: probe.node.create_publisher(
            message_type(kind), topic, qos.LATCHED_QUEUE if kind is Kind.TF_STATIC else qos.QUEUE
        )
        for topic, kind in bag.channels.items()
    }
    assert Kind.TF in bag.channels.values()
    # The mounts were sent before the device started, and another publisher does not latch.
    probe.publisher(message_type(Kind.TF_STATIC), "/tf_static", qos.QUEUE)
    mounts = next(data for _, kind, _, data in bag.messages() if kind is Kind.TF_STATIC)
    publishers["/tf_static"].publish(mounts)
    health = probe.collect(DiagnosticArray, "/diagnostics", qos.QUEUE)
    graph.start(AGGREGATOR, {"output": str(tmp_path / "live")})
    device = graph.start(EXTRACTOR, given | {"sensors": "/", "link.idle_timeout": 60.0})
    probe.until(lambda: all(one.get_subscription_count() for one in publishers.values()))

    def taken():
        pairs = (pair for array in health for pair in array.status[0].values)
        return max((int(pair.value) for pair in pairs if pair.key == "frames"), default=0)

    frames = json.loads((tmp_path / "bag" / "run.json").read_text())["devices"][0]["frames"]
    sent = 0
    for topic, kind, _, data in bag.messages():
        sent += kind.is_range
        due = min(sent - 12, frames)  # DDS holds 15 for a busy device
        probe.until(lambda due=due: taken() >= due)
        if kind is not Kind.TF_STATIC:
            publishers[topic].publish(data)

    def faces(folder):
        reports = map(wire.decode_report, stored_reports(folder))
        lines = [one.pose.apply(face.ends) for one in reports for face in one.faces]
        return shapely.MultiLineString(lines)

    # A live device also ends a scan where it rests, so the walls are compared, not the reports.
    probe.until(lambda: taken() >= frames)
    assert device.interrupt() == 0
    live, recorded = faces(tmp_path / "live"), faces(tmp_path / "bag")
    for one, other in (live, recorded), (recorded, live):
        assert one.difference(other.buffer(0.05)).length < 0.1 * one.length
