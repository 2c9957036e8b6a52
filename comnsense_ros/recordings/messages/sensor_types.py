"""The few message types that we decode. Loading all that ROS has takes longer than a short bag."""

from __future__ import annotations

import re
from functools import cache

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

_XYZ = "float64 x, float64 y, float64 z"
_SWEEP = """std_msgs/Header header, float32 angle_min, float32 angle_max, float32 angle_increment,
    float32 time_increment, float32 scan_time, float32 range_min, float32 range_max"""
_FIELDS = {
    "std_msgs/Header": "builtin_interfaces/Time stamp, string frame_id",
    "geometry_msgs/Point": _XYZ,
    "geometry_msgs/Vector3": _XYZ,
    "geometry_msgs/Quaternion": f"{_XYZ}, float64 w",
    "geometry_msgs/Pose": "geometry_msgs/Point position, geometry_msgs/Quaternion orientation",
    "geometry_msgs/PoseStamped": "std_msgs/Header header, geometry_msgs/Pose pose",
    "geometry_msgs/PoseWithCovariance": "geometry_msgs/Pose pose, float64[36] covariance",
    "geometry_msgs/PoseWithCovarianceStamped": """std_msgs/Header header,
        geometry_msgs/PoseWithCovariance pose""",
    "geometry_msgs/Transform": """geometry_msgs/Vector3 translation,
        geometry_msgs/Quaternion rotation""",
    "geometry_msgs/TransformStamped": """std_msgs/Header header, string child_frame_id,
        geometry_msgs/Transform transform""",
    "geometry_msgs/Twist": "geometry_msgs/Vector3 linear, geometry_msgs/Vector3 angular",
    "geometry_msgs/TwistWithCovariance": "geometry_msgs/Twist twist, float64[36] covariance",
    "tf2_msgs/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    "nav_msgs/Odometry": """std_msgs/Header header, string child_frame_id,
        geometry_msgs/PoseWithCovariance pose, geometry_msgs/TwistWithCovariance twist""",
    "nav_msgs/MapMetaData": """builtin_interfaces/Time map_load_time, float32 resolution,
        uint32 width, uint32 height, geometry_msgs/Pose origin""",
    "nav_msgs/OccupancyGrid": "std_msgs/Header header, nav_msgs/MapMetaData info, int8[] data",
    "sensor_msgs/Image": """std_msgs/Header header, uint32 height, uint32 width, string encoding,
        uint8 is_bigendian, uint32 step, uint8[] data""",
    "sensor_msgs/CompressedImage": "std_msgs/Header header, string format, uint8[] data",
    "sensor_msgs/RegionOfInterest": """uint32 x_offset, uint32 y_offset, uint32 height,
        uint32 width, bool do_rectify""",
    "sensor_msgs/CameraInfo": """std_msgs/Header header, uint32 height, uint32 width,
        string distortion_model, float64[] d, float64[9] k, float64[9] r, float64[12] p,
        uint32 binning_x, uint32 binning_y, sensor_msgs/RegionOfInterest roi""",
    "sensor_msgs/PointField": "string name, uint32 offset, uint8 datatype, uint32 count",
    "sensor_msgs/PointCloud2": """std_msgs/Header header, uint32 height, uint32 width,
        sensor_msgs/PointField[] fields, bool is_bigendian, uint32 point_step, uint32 row_step,
        uint8[] data, bool is_dense""",
    "sensor_msgs/LaserScan": f"{_SWEEP}, float32[] ranges, float32[] intensities",
    "sensor_msgs/LaserEcho": "float32[] echoes",
    "sensor_msgs/MultiEchoLaserScan": f"""{_SWEEP}, sensor_msgs/LaserEcho[] ranges,
        sensor_msgs/LaserEcho[] intensities""",
}
_STORE = get_typestore(Stores.EMPTY)


@cache
def store_with(type_name: str) -> Typestore:
    """Give a store that knows this type, and those that it is made of."""
    fields = _FIELDS.get(type_name.replace("/msg/", "/"))
    if fields:
        for package, name in re.findall(r"(\w+)/(\w+)", fields):
            store_with(f"{package}/msg/{name}")
        _STORE.register(get_types_from_msg(re.sub(r",\s*", "\n", fields), type_name))
    return _STORE
