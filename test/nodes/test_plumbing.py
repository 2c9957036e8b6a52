import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from rclpy.validate_full_topic_name import validate_full_topic_name

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.nodes.device.backlog import Backlog
from comnsense_ros.nodes.device.live_topics import choose_topics
from comnsense_ros.nodes.interfaces import names
from comnsense_ros.nodes.runtime.graph import MAX_BAGS, ROLES, Bag, Server, pipeline_nodes
from comnsense_ros.nodes.runtime.network import private_domain

ROOT = Path(__file__).parents[2]
ROBOT = {
    "/camera/color/image_raw": "sensor_msgs/msg/Image",
    "/camera/depth/image_rect_raw": "sensor_msgs/msg/Image",
    "/camera/depth/camera_info": "sensor_msgs/msg/CameraInfo",
    "/camera/depth/color/points": "sensor_msgs/msg/PointCloud2",
    "/goal_pose": "geometry_msgs/msg/PoseStamped",
    "/odom": "nav_msgs/msg/Odometry",
    "/tf": "tf2_msgs/msg/TFMessage",
    "/tf_static": "tf2_msgs/msg/TFMessage",
    "/chatter": "std_msgs/msg/String",
}
USED = {"/camera/depth/image_rect_raw", "/camera/depth/camera_info", "/odom", "/tf", "/tf_static"}


def chosen(types, sensors, remapped=None, **settings):
    return set(choose_topics(types, sensors, remapped or {}, RecordingSettings(**settings), str))


@given(st.text(), st.text())
def test_any_device_name_gives_a_valid_topic_of_its_own(first, second):
    validate_full_topic_name(names.join("a", names.acknowledgements_of(first)))
    assert (names.token(first) == names.token(second)) == (first == second)


def test_plain_names_stay_and_look_alikes_stay_apart():
    assert names.token("device_1") == "device_1"
    assert len({names.token(name) for name in ("a_b", "a b", "a-b", "a__b", "a/b")}) == 5


def test_parallel_runs_get_domains_of_their_own():
    with private_domain() as first, private_domain() as second:
        assert first != second


def test_live_input_takes_one_topic_of_a_sensor_and_no_goals():
    assert chosen(ROBOT, "/") == USED


def test_live_input_keeps_to_its_own_device():
    types = {f"/{robot}{topic}": kind for robot in ("a", "ab") for topic, kind in ROBOT.items()}
    assert chosen(types, "/a") == {f"/a{topic}" for topic in USED}


def test_remappings_and_settings_name_live_topics_anywhere():
    remapped = {"depth/image": "/camera/depth/image_rect_raw", "tf": "/tf"}
    assert chosen(ROBOT, "/a", remapped) == USED - {"/odom", "/tf_static"}
    cloud = "/camera/depth/color/points"
    assert chosen(ROBOT, "/a", topics=cloud, pose_topic="/odom") == {cloud, "/odom"}


def test_a_full_backlog_drops_the_oldest_frames_and_no_pose():
    backlog = Backlog(limit=250)
    for number in range(5):
        backlog.put(f"pose {number}", 10, is_frame=False)
        backlog.put(f"frame {number}", 100, is_frame=True)
    left = list(iter(lambda: backlog.get(0), None))
    assert left == ["pose 0", "pose 1", "pose 2", "pose 3", "frame 3", "pose 4", "frame 4"]
    assert (backlog.dropped_frames, backlog.size) == (3, 0)


def test_poses_alone_cannot_grow_a_backlog_without_bound():
    backlog = Backlog(limit=100)
    for number in range(1000):
        backlog.put(number, 10, is_frame=False)
    assert (backlog.size, backlog.get(0)) == (100, 990)


def test_too_many_bags_are_refused_before_anything_starts():
    bags = [Bag(Path("bag"), f"d{number}", f"r{number}") for number in range(MAX_BAGS + 1)]
    with pytest.raises(SettingsError, match="33 bags were given, and one graph takes 32"):
        pipeline_nodes("/", bags, Server(Path("out")), Settings(), 0.0)


def test_colcon_installs_every_node_at_pips_version():
    listed = re.search(r"foreach\(node ([^)]*)\)", (ROOT / "CMakeLists.txt").read_text())
    assert set(listed[1].split()) == set(ROLES)
    version = ElementTree.parse(ROOT / "package.xml").findtext("version")
    assert f'\nversion = "{version}"' in (ROOT / "pyproject.toml").read_text()


def test_the_rviz_layout_shows_every_marker_topic():
    layout = yaml.safe_load((ROOT / "config" / "comnsense.rviz").read_text())
    shown = {display["Topic"]["Value"] for display in layout["Visualization Manager"]["Displays"]}
    published = {topic for name, topic in vars(names).items() if name.endswith("_MARKERS")}
    assert shown == {*published, names.GRID}
