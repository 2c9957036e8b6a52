"""Bags of every container, written by the formats' own libraries from (time, topic, message)."""

import io
import struct

import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from PIL import Image
from rosbags import rosbag1, rosbag2

from comnsense_ros.recordings.bags.writing import to_messages
from comnsense_ros.recordings.messages.serialisation import build, ros2_types, serialise

POINT_TYPES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8}
POINT_TYPES |= {"i8": 9, "u8": 10}


def rows_of(events):
    return [(time, topic, message) for time, (topic, _, message) in to_messages(events)]


def _ros1(message):
    return bytes(ros2_types().cdr_to_ros1(serialise(message), message.__msgtype__))


def write_mcap(path, rows, ros1=False, compression=CompressionType.ZSTD, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        writer = McapWriter(file, compression=compression, **options)
        writer.start("ros1" if ros1 else "ros2")
        channels = {}
        for time, topic, message in rows:
            if topic not in channels:
                name = message.__msgtype__.replace("/msg/", "/" if ros1 else "/msg/")
                schema = writer.register_schema(name, "ros1msg" if ros1 else "ros2msg", b"")
                channels[topic] = writer.register_channel(topic, "ros1" if ros1 else "cdr", schema)
            data, time = _ros1(message) if ros1 else serialise(message), round(time * 1e9)
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    return path


def write_sqlite(folder, rows, compression=None):
    writer = rosbag2.Writer(folder, version=8)
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for time, topic, message in rows:
            if topic not in connections:
                kind = message.__msgtype__
                connections[topic] = writer.add_connection(topic, kind, typestore=ros2_types())
            writer.write(connections[topic], round(time * 1e9), serialise(message))
    return folder


def write_ros1(path, rows, compression=None):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 20_000
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    with writer:
        connections = {}
        for time, topic, message in rows:
            if topic not in connections:
                kind = message.__msgtype__
                connections[topic] = writer.add_connection(topic, kind, typestore=ros2_types())
            writer.write(connections[topic], round(time * 1e9), _ros1(message))
    return path


def octets(data):
    return np.frombuffer(bytes(data), np.uint8)


def image(header, pixels, encoding, padding=0, big_endian=False):
    stored = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(stored.view(np.uint8), ((0, 0), (0, padding)), constant_values=7)
    layout = *pixels.shape, encoding, int(big_endian), rows.shape[1]
    return build("sensor_msgs/msg/Image", header, *layout, rows.ravel())


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def rvl(pixels):
    nibbles, values, at, previous = [], pixels.ravel().tolist(), 0, 0

    def put(number):
        while number > 7:
            nibbles.append(number & 7 | 8)
            number >>= 3
        nibbles.append(number)

    while at < len(values):
        start = next((n for n in range(at, len(values)) if values[n]), len(values))
        end = next((n for n in range(start, len(values)) if not values[n]), len(values))
        put(start - at)
        put(end - start)
        for value in values[start:end]:
            put(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
        at = end
    digits = "".join(f"{nibble:x}" for nibble in nibbles) + "0" * (-len(nibbles) % 8)
    words = np.frombuffer(bytes.fromhex(digits), ">u4").astype("<u4")
    return struct.pack("<II", *pixels.shape[::-1]) + words.tobytes()


def compressed_depth(header, pixels, codec="png"):
    """Float pixels are stored as inverse depth, with the transport's default parameters."""
    quantum = offset = 0.0
    encoding = "16UC1"
    if pixels.dtype.kind == "f":
        encoding, quantum, offset = "32FC1", 10100.0, 1 - 10100.0 / 10
        seen = (pixels > 0.2) & (pixels < 10)
        pixels = np.where(seen, quantum / np.where(seen, pixels, 1) + offset, 0).astype(np.uint16)
    data = struct.pack("<iff", 0, quantum, offset) + (png if codec == "png" else rvl)(pixels)
    form = f"{encoding}; compressedDepth {codec}"
    return build("sensor_msgs/msg/CompressedImage", header, form, octets(data))


def cloud(header, columns, big_endian=False, gap=0, height=1, row_padding=0):
    """`columns` maps each field's name to its values, in the order and type to be stored."""
    order, offsets, step = ">" if big_endian else "<", [], 0
    for values in columns.values():
        offsets.append(step)
        step += values.itemsize + gap
    formats = [values.dtype.newbyteorder(order) for values in columns.values()]
    layout = {"names": list(columns), "formats": formats, "offsets": offsets, "itemsize": step}
    table = np.zeros(len(columns["x"]), np.dtype(layout))
    for name, values in columns.items():
        table[name] = values
    rows = np.pad(octets(table.tobytes()).reshape(height, -1), ((0, 0), (0, row_padding)))
    fields = [
        build("sensor_msgs/msg/PointField", name, offset, POINT_TYPES[values.dtype.str[1:]], 1)
        for (name, values), offset in zip(columns.items(), offsets, strict=True)
    ]
    shape = height, len(table) // height, fields, big_endian, step, rows.shape[1]
    return build("sensor_msgs/msg/PointCloud2", header, *shape, rows.ravel(), True)


def pose_message(kind, header, moved):
    point = build("geometry_msgs/msg/Point", *moved.translation)
    turn = build("geometry_msgs/msg/Quaternion", *moved.rotation)
    pose = build("geometry_msgs/msg/Pose", point, turn)
    if kind == "PoseStamped":
        return build("geometry_msgs/msg/PoseStamped", header, pose)
    unsure = build("geometry_msgs/msg/PoseWithCovariance", pose, np.zeros(36))
    if kind == "PoseWithCovarianceStamped":
        return build("geometry_msgs/msg/PoseWithCovarianceStamped", header, unsure)
    still = build("geometry_msgs/msg/Vector3", 0.0, 0.0, 0.0)
    twist = build("geometry_msgs/msg/Twist", still, still)
    speed = build("geometry_msgs/msg/TwistWithCovariance", twist, np.zeros(36))
    return build("nav_msgs/msg/Odometry", header, moved.child, unsure, speed)
