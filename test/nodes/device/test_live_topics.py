from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.nodes.device.live_topics import offered_topics

ROBOT = {
    "/camera/color/image_raw": "sensor_msgs/msg/Image",
    "/camera/depth/image_rect_raw": "sensor_msgs/msg/Image",
    "/camera/depth/camera_info": "sensor_msgs/msg/CameraInfo",
    "/camera/depth/color/points": "sensor_msgs/msg/PointCloud2",
    "/camera/depth/image_rect_raw/compressed": "sensor_msgs/msg/CompressedImage",
    "/livox/lidar": "livox_ros_driver2/msg/CustomMsg",
    "/goal_pose": "geometry_msgs/msg/PoseStamped",
    "/odom": "nav_msgs/msg/Odometry",
    "/tf": "tf2_msgs/msg/TFMessage",
    "/tf_static": "tf2_msgs/msg/TFMessage",
    "/_view/tf_static": "tf2_msgs/msg/TFMessage",
    "/chatter": "std_msgs/msg/String",
}
USED = {"/camera/depth/image_rect_raw", "/camera/depth/camera_info", "/odom", "/tf", "/tf_static"}
TRIED = USED | {"/camera/color/image_raw", "/camera/depth/color/points"}


def chosen(types, sensors, remapped=None, **settings):
    offer = offered_topics(types, sensors, remapped or {}, RecordingSettings(**settings), str)
    return set(offer.kinds)


def test_live_input_tries_all_that_may_be_range_data_and_no_goals():
    assert chosen(ROBOT, "/") == TRIED


def test_live_input_keeps_to_its_own_device():
    types = {f"/{robot}{topic}": kind for robot in ("a", "ab") for topic, kind in ROBOT.items()}
    assert chosen(types, "/a") == {f"/a{topic}" for topic in TRIED}


def test_remappings_and_settings_name_live_topics_anywhere():
    remapped = {"depth/image": "/camera/depth/image_rect_raw", "tf": "/tf"}
    assert chosen(ROBOT, "/a", remapped) == USED - {"/odom", "/tf_static"}
    cloud = "/camera/depth/color/points"
    assert chosen(ROBOT, "/a", topics=cloud, pose_topic="/odom") == {cloud, "/odom"}
