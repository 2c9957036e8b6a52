"""ROS messages to Events. Messages are duck-typed, so those of rosbags and rclpy both serve."""

from __future__ import annotations

import struct
from collections import Counter, deque
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.frame_names import UNNAMED_BODY, is_world
from comnsense_ros.core.model.frames import Cloud, DepthImage, Event, Transform
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.messages.cameras import Lens, is_rectified, lens_of, rays_of
from comnsense_ros.recordings.messages.depth_images import compressed_pixels, raw_pixels
from comnsense_ros.recordings.messages.kinds import Kind
from comnsense_ros.recordings.messages.point_clouds import decode_cloud, decode_scan
from comnsense_ros.recordings.messages.serialisation import deserialise
from comnsense_ros.recordings.units import unit_of

_IMAGES_HELD_FOR_CAMERA_INFO = 60
_UNNAMED_SENSOR = "sensor"
_UNNAMED_WORLD = "map"
_AFTER_STAMP = 12  # bytes into a message that begins with a header
_TF_LAYOUTS = [[struct.Struct(order + one) for one in ("I", "iII", "7d")] for order in "><"]


def stamp_of(message: Any) -> float:
    stamp = message.header.stamp
    return float(stamp.sec + stamp.nanosec * 1e-9)


def frame_of(message: Any) -> str:
    return str(message.header.frame_id.lstrip("/"))


def sensor_frame_of(message: Any) -> str:
    return frame_of(message) or _UNNAMED_SENSOR


def tf_transforms(kind: Kind, data: bytes, is_single: bool = False) -> list[Transform]:
    """Parse a TFMessage, or a single TransformStamped, from CDR.

    TF is most of a bag's messages, and the general deserialiser takes three times as long.
    """
    try:
        number, head, pose = _TF_LAYOUTS[data[1] & 1]
        count, at = (1, 4) if is_single else (number.unpack_from(data, 4)[0], 8)
        transforms = []
        for _ in range(count):
            seconds, nanoseconds, size = head.unpack_from(data, at)
            parent = data[at + 12 : at + 11 + size].decode().lstrip("/") or _UNNAMED_WORLD
            at += 16 + size + -size % 4
            (size,) = number.unpack_from(data, at - 4)
            child = data[at : at + size - 1].decode().lstrip("/")
            at += size + (4 - at - size) % 8  # alignment counts from the end of the header
            values, stamp = pose.unpack_from(data, at), seconds + nanoseconds * 1e-9
            static = kind is Kind.TF_STATIC
            transforms.append(Transform(stamp, parent, child, values[:3], values[3:], static))
            at += pose.size
    except (IndexError, UnicodeDecodeError, struct.error) as error:
        raise RecordingError(f"a message is not a valid {kind.type_name}") from error
    return transforms


def decode_pose(kind: Kind, message: Any) -> Transform:
    """The Transform of a pose or odometry message."""
    if kind is Kind.TRANSFORM:
        shift, turn = message.transform.translation, message.transform.rotation
    else:
        pose = message.pose if kind is Kind.POSE else message.pose.pose
        shift, turn = pose.position, pose.orientation
    return Transform(
        stamp_of(message),
        frame_of(message) or _UNNAMED_WORLD,
        getattr(message, "child_frame_id", UNNAMED_BODY).lstrip("/"),
        (shift.x, shift.y, shift.z),
        (turn.x, turn.y, turn.z, turn.w),
        from_topic=True,
    )


def camera_info_rank(image_topic: str, image: Any, info_topic: str, info: Any) -> tuple[bool, ...]:
    """How well a CameraInfo suits an image: by frame, by topic and by size, in that order."""
    folder = image_topic.removesuffix("/compressedDepth").removesuffix("/compressed")
    beside = info_topic.rpartition("/")[0] in (folder.rpartition("/")[0], folder)
    size = (getattr(image, "width", 0), getattr(image, "height", 0))
    return frame_of(info) == frame_of(image), beside, size == (info.width, info.height)


class Decoder:
    """Decodes the messages of one device. With `split_tf`, TF comes one transform at a time."""

    def __init__(self, settings: RecordingSettings, split_tf: bool = False) -> None:
        self.notes: list[str] = []
        self.skipped: Counter[str] = Counter()
        """It counts the messages of each topic that `feed` could not use."""
        self.faults: dict[str, str] = {}
        """It says why the first of them was unusable."""
        self._split_tf = split_tf
        self._raw_infos: dict[str, bytes] = {}
        self._given_lens = Lens(settings.pinhole) if settings.pinhole else None
        self._depth_scale = settings.depth_scale
        self._infos: dict[str, Any] = {}
        self._pairs: dict[str, str] = {}
        self._served: set[str] = set()
        self._lenses: dict[str, Lens] = {}
        self._units: dict[str, float] = {}
        self._held: deque[tuple[Kind, str, Any]] = deque(maxlen=_IMAGES_HELD_FOR_CAMERA_INFO)

    @property
    def waiting_for(self) -> str:
        return f"CameraInfo for {self._held[0][1]}" if self._held else ""

    def pair(self, image_topic: str, info_topic: str) -> None:
        """Settle which CameraInfo describes an image topic."""
        self._pairs[image_topic] = info_topic

    def feed(self, topic: str, kind: Kind, data: bytes) -> list[Event]:
        """Decode a message in CDR. One that is unusable is skipped and counted."""
        if kind is Kind.CAMERA_INFO:
            if self._raw_infos.get(topic) == data[_AFTER_STAMP:]:
                return []
            self._raw_infos[topic] = data[_AFTER_STAMP:]
        try:
            if kind.is_tf:
                return [*tf_transforms(kind, data, self._split_tf)]
            return self.decode(kind, topic, deserialise(kind, data))
        except RecordingError as error:
            self.skipped[topic] += 1
            self.faults.setdefault(topic, str(error))
            return []

    def decode(self, kind: Kind, topic: str, message: Any) -> list[Event]:
        """Decode a deserialised message. One that makes no sense is a RecordingError."""
        if kind is Kind.DEPTH or kind is Kind.COMPRESSED_DEPTH:
            return self._depth(kind, topic, message)
        if kind is Kind.SCAN or kind is Kind.ECHOES:
            return [decode_scan(message, stamp_of(message), sensor_frame_of(message))]
        if kind is Kind.CLOUD:
            return [self._cloud(topic, message)]
        if kind is Kind.CAMERA_INFO:
            self._infos[topic] = message
            self._lenses.clear()
            held = list(self._held)
            self._held.clear()
            return [event for image in held for event in self._depth(*image)]
        return [decode_pose(kind, message)]

    def _depth(self, kind: Kind, topic: str, message: Any) -> list[Event]:
        lens = self._given_lens or self._lenses.get(topic) or self._find_lens(topic, message)
        if lens is None:
            self._held.append((kind, topic, message))
            return []
        depth = raw_pixels(message) if kind is Kind.DEPTH else compressed_pixels(message)
        rays = rays_of(lens, depth.shape[1], depth.shape[0])
        scale = self._depth_scale or self._units.get(topic) or self._learn_unit(topic, depth)
        return [DepthImage(stamp_of(message), sensor_frame_of(message), depth, scale, rays)]

    def _find_lens(self, topic: str, image: Any) -> Lens | None:
        ranks = {name: camera_info_rank(topic, image, name, i) for name, i in self._infos.items()}
        best = self._pairs.get(topic) or max(ranks, key=ranks.__getitem__, default="")
        if best not in ranks:
            return None
        # The CameraInfo of a second camera may come first, so a stranger's gets time to be beaten.
        patient = len(self._held) < _IMAGES_HELD_FOR_CAMERA_INFO // 4 and topic not in self._served
        if patient and topic not in self._pairs and not any(ranks[best][:2]):
            return None
        self._served.add(topic)
        self._lenses[topic] = lens_of(self._infos[best], is_rectified(topic))
        return self._lenses[topic]

    def _cloud(self, topic: str, message: Any) -> Cloud:
        cloud = decode_cloud(message, stamp_of(message), sensor_frame_of(message))
        unit = self._units.get(topic)
        if unit is None:
            sample = cloud.points[:: len(cloud.points) // 1000 | 1]
            sample = sample[np.isfinite(sample).all(axis=1) & sample.any(axis=1)]
            if is_world(cloud.frame_id) or not len(sample):
                return cloud
            # Spread, unlike range, is the same in whichever frame the points are given.
            spread = np.abs(sample - np.median(sample, axis=0)).max(axis=1)
            unit = self._units[topic] = 0.001 if np.median(spread) > 100 else 1.0
            if unit != 1:
                self.notes.append(f"{topic} holds millimetres, not metres; converted")
        return cloud if unit == 1 else replace(cloud, points=cloud.points * np.float32(unit))

    def _learn_unit(self, topic: str, depth: NDArray[Any]) -> float:
        labelled = 0.001 if depth.dtype.kind == "u" else 1.0
        unit = unit_of(depth)
        if unit is None:
            return labelled
        if unit != labelled:
            self.notes.append(f"{topic} holds millimetres in a float image; converted")
        self._units[topic] = unit
        return unit
