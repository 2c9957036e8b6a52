"""Events to a ROS 2 bag of standard messages."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.model.frames import Cloud, DepthImage, Event, LaserSweep, Transform
from comnsense_ros.recordings.messages.kinds import Kind
from comnsense_ros.recordings.messages.serialisation import build, ros2_types, serialise

Published = tuple[str, Kind, Any]
"""A topic, its kind and one message."""

_FLOAT32 = 7
_LASER_REACH = 100.0
_IMAGE_TOPIC = "/camera/depth/image_raw"


def write_bag(folder: Path, events: Iterable[Event], compressed_depth: bool = False) -> None:
    """Write an MCAP bag with zstd chunks into a folder that does not exist yet."""
    from rosbags.rosbag2 import (
        CompressionFormat,
        CompressionMode,
        StoragePlugin,
        Writer,
        WriterError,
    )

    try:
        writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        with writer:
            connections = {}
            for time, (topic, kind, message) in to_messages(events, compressed_depth):
                if topic not in connections:
                    connections[topic] = writer.add_connection(
                        topic,
                        kind.type_name,
                        typestore=ros2_types(),
                        offered_qos_profiles=_latched() if kind is Kind.TF_STATIC else (),
                    )
                writer.write(connections[topic], round(time * 1e9), serialise(message))
    except (OSError, WriterError) as error:
        raise StorageError(f"{folder}: cannot be written ({error}); choose a new folder") from error


def _latched() -> list[Any]:
    from rosbags.interfaces import (
        Qos,
        QosDurability,
        QosHistory,
        QosLiveliness,
        QosReliability,
        QosTime,
    )

    unset = QosTime(0, 0)
    delivery = QosHistory.KEEP_LAST, 100, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL
    return [Qos(*delivery, unset, unset, QosLiveliness.AUTOMATIC, unset, False)]


def to_messages(
    events: Iterable[Event], compressed_depth: bool = False
) -> Iterator[tuple[float, Published]]:
    """Yield messages with their times. A kind's second sensor gets its frame as namespace."""
    first_frames: dict[type, str] = {}
    for event in events:
        if isinstance(event, Transform):
            yield event.stamp, _tf(event)
            continue
        is_first = first_frames.setdefault(type(event), event.frame_id) == event.frame_id
        if isinstance(event, DepthImage):
            published = [_camera_info(event), _image(event, compressed_depth)]
        else:
            published = [_cloud(event) if isinstance(event, Cloud) else _scan(event)]
        for topic, kind, message in published:
            yield event.stamp, (topic if is_first else f"/{event.frame_id}{topic}", kind, message)


def header(stamp: float, frame_id: str) -> Any:
    # Whole microseconds are all that a float holds of today's time.
    seconds, microseconds = divmod(round(stamp * 1e6), 1_000_000)
    time = build("builtin_interfaces/msg/Time", seconds, microseconds * 1000)
    return build("std_msgs/msg/Header", time, frame_id)


def tf_message(transforms: Iterable[Transform]) -> Any:
    stamped = [
        build(
            Kind.TRANSFORM.type_name,
            header(each.stamp, each.parent),
            each.child,
            build(
                "geometry_msgs/msg/Transform",
                build("geometry_msgs/msg/Vector3", *each.translation),
                build("geometry_msgs/msg/Quaternion", *each.rotation),
            ),
        )
        for each in transforms
    ]
    return build(Kind.TF.type_name, stamped)


def _tf(transform: Transform) -> Published:
    topic, kind = ("/tf_static", Kind.TF_STATIC) if transform.static else ("/tf", Kind.TF)
    return topic, kind, tf_message([transform])


def _camera_info(image: DepthImage) -> Published:
    """Describe the pinhole that has the image's corner rays."""
    height, width = image.depth.shape
    first, last = image.rays[0, 0].astype(float), image.rays[-1, -1].astype(float)
    fx, fy = np.array([width - 1, height - 1]) / (last - first)
    k = np.array([[fx, 0, -first[0] * fx], [0, fy, -first[1] * fy], [0, 0, 1]]).round(4)
    matrices = np.zeros(5), k.ravel(), np.eye(3).ravel(), np.c_[k, np.zeros(3)].ravel()
    whole = build("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False)
    head, kind = header(image.stamp, image.frame_id), Kind.CAMERA_INFO
    message = build(kind.type_name, head, height, width, "plumb_bob", *matrices, 0, 0, whole)
    return "/camera/depth/camera_info", kind, message


def _image(image: DepthImage, compressed: bool) -> Published:
    head, pixels = header(image.stamp, image.frame_id), image.depth
    if pixels.dtype.kind == "f" and not compressed:
        encoding, pixels = "32FC1", (pixels * image.scale).astype("<f4")
    else:
        millimetres = (pixels * (image.scale * 1000)).round()
        encoding = "16UC1"
        pixels = np.where((millimetres > 0) & (millimetres < 2**16), millimetres, 0).astype("<u2")
    if not compressed:
        layout = *pixels.shape, encoding, 0, pixels.shape[1] * pixels.itemsize
        data = pixels.ravel().view(np.uint8)
        return _IMAGE_TOPIC, Kind.DEPTH, build(Kind.DEPTH.type_name, head, *layout, data)
    from PIL import Image

    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG")
    data, kind = np.frombuffer(bytes(12) + png.getvalue(), np.uint8), Kind.COMPRESSED_DEPTH
    message = build(kind.type_name, head, "16UC1; compressedDepth png", data)
    return f"{_IMAGE_TOPIC}/compressedDepth", kind, message


def _cloud(cloud: Cloud) -> Published:
    columns = cloud.points if cloud.times is None else np.c_[cloud.points, cloud.times]
    count, step = len(columns), 4 * columns.shape[1]
    fields = [
        build("sensor_msgs/msg/PointField", name, 4 * index, _FLOAT32, 1)
        for index, name in enumerate(("x", "y", "z", "time")[: columns.shape[1]])
    ]
    data = columns.astype("<f4").ravel().view(np.uint8)
    head, layout = (
        header(cloud.stamp, cloud.frame_id),
        (1, count, fields, False, step, count * step),
    )
    return "/points", Kind.CLOUD, build(Kind.CLOUD.type_name, head, *layout, data, False)


def _scan(sweep: LaserSweep) -> Published:
    """A LaserScan message of a sweep, whose beams must be evenly spaced."""
    ranges = np.hypot(sweep.points[:, 0], sweep.points[:, 1])
    count, hit = len(ranges), np.flatnonzero(np.isfinite(ranges))
    first, step = 0.0, 2 * np.pi / max(count, 1)
    if len(hit) > 1:
        angles = np.arctan2(sweep.points[hit, 1], sweep.points[hit, 0], dtype=float)
        rough = np.median(np.diff(np.unwrap(angles)) / np.diff(hit))
        step, first = np.polyfit(hit, np.unwrap(angles - rough * hit) + rough * hit, 1)
    tick = 0.0 if sweep.times is None or count < 2 else float(sweep.times[1] - sweep.times[0])
    layout = first, first + step * (count - 1), step, tick, tick * count, 0.0, _LASER_REACH
    ranges = np.nan_to_num(ranges, nan=np.inf).astype(np.float32)
    head = header(sweep.stamp, sweep.frame_id)
    return "/scan", Kind.SCAN, build(Kind.SCAN.type_name, head, *layout, ranges, ranges[:0])
