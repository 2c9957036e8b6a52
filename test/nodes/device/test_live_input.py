"""Real publishers, and a device in another process."""

import math

from geometry_msgs.msg import TransformStamped
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import Image, LaserScan, PointCloud2
from std_msgs.msg import Header

from comnsense_ros.nodes.device.live_input import matching_qos
from comnsense_ros.nodes.interfaces import qos
from comnsense_ros.nodes.runtime.graph import NodeSpec
from comnsense_ros.recordings.messages.kinds import Kind


def test_a_device_takes_what_speaks_and_falls_back_from_what_stops(graph):
    probe = graph.probe()
    probe.publisher(PointCloud2, "/cloud_effected", qos_profile_sensor_data)
    colour = probe.publisher(Image, "/rgb_to_depth/image_raw", qos_profile_sensor_data)
    raw, filtered = (
        probe.publisher(LaserScan, topic, qos_profile_sensor_data)
        for topic in ("/scan", "/scan_filtered")
    )
    given = {"quality.enabled": False, "sensors": "/"}
    device = graph.start(NodeSpec("wall_extractor", "/robot", given))
    sweep = LaserScan(
        header=Header(frame_id="laser"), angle_increment=math.tau / 90, ranges=[2.0] * 90
    )

    def publish_until(holds, *lasers):
        def has_happened():
            colour.publish(Image(encoding="bgra8", width=1, height=1, step=4, data=[0] * 4))
            for laser in lasers:
                laser.publish(sweep)
            probe.spin(0.1)
            assert device.poll() is None, device.output
            return holds()

        probe.until(has_happened)

    publish_until(lambda: "using /scan, not /scan_filtered" in device.output, raw, filtered)
    idle = colour, filtered
    publish_until(lambda: not any(one.get_subscription_count() for one in idle), raw)
    publish_until(lambda: "using /scan_filtered" in device.output, filtered)


def test_a_volatile_publisher_does_not_cost_the_latched_mounts(graph):
    robot, device = graph.probe(), graph.probe()
    offered = {"latched": qos.LATCHED, "volatile": QoSProfile(depth=1)}
    publishers = {
        name: robot.publisher(TransformStamped, "/tf_static", profile)
        for name, profile in offered.items()
    }
    publishers["latched"].publish(TransformStamped(child_frame_id="latched"))
    mounts = []
    for profile in matching_qos(list(offered.values()), Kind.TF_STATIC):
        device.listen(TransformStamped, "/tf_static", mounts.append, profile)
    robot.until(publishers["volatile"].get_subscription_count)
    publishers["volatile"].publish(TransformStamped(child_frame_id="volatile"))
    device.until(lambda: {mount.child_frame_id for mount in mounts} == set(offered))
