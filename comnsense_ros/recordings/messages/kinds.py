"""The kinds of ROS message that a device can use."""

from __future__ import annotations

from enum import Enum
from functools import cached_property
from typing import NamedTuple


class Kind(Enum):
    DEPTH = "sensor_msgs/msg/Image"
    COMPRESSED_DEPTH = "sensor_msgs/msg/CompressedImage"
    CLOUD = "sensor_msgs/msg/PointCloud2"
    SCAN = "sensor_msgs/msg/LaserScan"
    ECHOES = "sensor_msgs/msg/MultiEchoLaserScan"
    MAP = "nav_msgs/msg/OccupancyGrid"
    CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
    TF = "tf2_msgs/msg/TFMessage"
    TF_STATIC = "tf2_msgs/msg/TFMessage static"
    ODOMETRY = "nav_msgs/msg/Odometry"
    POSE = "geometry_msgs/msg/PoseStamped"
    POSE_WITH_COVARIANCE = "geometry_msgs/msg/PoseWithCovarianceStamped"
    TRANSFORM = "geometry_msgs/msg/TransformStamped"

    @cached_property
    def type_name(self) -> str:
        return self.value.split()[0]

    @cached_property
    def is_image(self) -> bool:
        return self in (Kind.DEPTH, Kind.COMPRESSED_DEPTH)

    @cached_property
    def is_range(self) -> bool:
        return self.is_image or self in (Kind.CLOUD, Kind.SCAN, Kind.ECHOES)

    @cached_property
    def is_tf(self) -> bool:
        return self in (Kind.TF, Kind.TF_STATIC)

    @cached_property
    def is_pose(self) -> bool:
        return self in (Kind.ODOMETRY, Kind.POSE, Kind.POSE_WITH_COVARIANCE, Kind.TRANSFORM)


class Sample(NamedTuple):
    topic: str
    kind: Kind
    data: bytes
    """The message in CDR."""


def is_livox(type_name: str) -> bool:
    """Whether a type is Livox's CustomMsg, which each of its drivers has in its own package."""
    return type_name.startswith("livox") and type_name.endswith("/CustomMsg")


def kind_of(topic: str, type_name: str) -> Kind | None:
    """`type_name` may be spelt as in ROS 1 or ROS 2."""
    package, name = type_name.partition("/")[0], type_name.rpartition("/")[2]
    if (package, name) in (("tf", "tfMessage"), ("tf2_msgs", "TFMessage")):
        return Kind.TF_STATIC if "static" in topic.rpartition("/")[2] else Kind.TF
    if is_livox(type_name):
        return Kind.CLOUD
    return next((kind for kind in Kind if kind.value == f"{package}/msg/{name}"), None)
