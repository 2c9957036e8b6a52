import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from comnsense_ros.nodes.display import markers
from comnsense_ros.nodes.display.rviz_layout import CAMERA_FRAME, PLAN_FRAME, relayed
from comnsense_ros.nodes.interfaces import names, qos

TFMessage = pytest.importorskip("tf2_msgs.msg").TFMessage


def test_rviz_gets_the_plan_a_camera_over_it_and_the_mounts_and_tf_gets_nothing(graph):
    probe = graph.probe()
    mount = TransformStamped(header=Header(frame_id="base_link"), child_frame_id="laser")
    probe.publisher(TFMessage, "/tf_static", qos.LATCHED).publish(TFMessage(transforms=[mount]))
    wall = markers.lines("wall", [np.array([[90.0, 50, 0], [110, 50, 0]])], (0.0,) * 4, 0.1)
    plan = probe.publisher(MarkerArray, names.PLAN_MARKERS, qos.LATCHED)
    plan.publish(markers.replacement("odom", [wall]))
    drawings = probe.collect(MarkerArray, relayed(names.PLAN_MARKERS))
    frames = probe.collect(TFMessage, relayed("tf_static"))
    graph.start("view_relay")

    def links():
        return {link.child_frame_id: link for message in frames[-1:] for link in message.transforms}

    probe.until(lambda: drawings and len(links()) == 4)
    probe.until(lambda: links()[CAMERA_FRAME].transform.translation.x == 100)
    assert {marker.header.frame_id for marker in drawings[-1].markers} == {PLAN_FRAME}
    assert links()[PLAN_FRAME].header.frame_id == "odom" and links()["laser"] == mount
    assert (probe.node.count_publishers("/tf"), probe.node.count_publishers("/tf_static")) == (0, 1)
