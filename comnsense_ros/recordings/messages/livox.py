"""Livox's CustomMsg as a PointCloud2, without a Python object for each point."""

from __future__ import annotations

import struct

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.messages.kinds import Kind
from comnsense_ros.recordings.messages.serialisation import build, serialise

_UINT32, _FLOAT32 = 6, 7
_FIELDS = (("offset_time", 0, _UINT32), ("x", 4, _FLOAT32), ("y", 8, _FLOAT32), ("z", 12, _FLOAT32))
_USED_BYTES = 16  # reflectivity, tag and line follow
_CDR_STEP = 20
_BEFORE_COUNT = 16  # timebase, point_num, lidar_id and three reserved bytes


def livox_as_cloud(data: bytes, is_ros1: bool) -> bytes:
    """Return CDR. ROS 1 has a sequence number where CDR has its four leading bytes."""
    try:
        seconds, nanoseconds, length = struct.unpack_from("<iII", data, 4)
        frame = data[16 : 16 + length].rstrip(b"\0").decode()
        at = 16 + length
        at += _BEFORE_COUNT + (0 if is_ros1 else -(at - 4) % 8)
        (count,) = struct.unpack_from("<I", data, at)
        at += 4
        step = (len(data) - at) // max(count, 1) if is_ros1 else _CDR_STEP
        if count and step < _USED_BYTES:
            raise ValueError("too few bytes")
        points = np.ndarray((count, _USED_BYTES), np.uint8, data, at, (step, 1)).ravel()
    except (struct.error, ValueError, TypeError) as error:
        raise RecordingError("a message is not a valid Livox CustomMsg") from error
    stamp = build("builtin_interfaces/msg/Time", seconds, nanoseconds)
    fields = [build("sensor_msgs/msg/PointField", *field, 1) for field in _FIELDS]
    layout = 1, count, fields, False, _USED_BYTES, len(points)
    header = build("std_msgs/msg/Header", stamp, frame)
    return serialise(build(Kind.CLOUD.type_name, header, *layout, points, False))
