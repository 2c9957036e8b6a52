"""A device's input from real sensors, or from a stock `ros2 bag play`."""

from __future__ import annotations

import ctypes
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from comnsense_ros.core.model.source import Source
from comnsense_ros.nodes.device.backlog import Backlog
from comnsense_ros.nodes.device.live_maps import NewestMap
from comnsense_ros.nodes.device.live_topics import INPUTS, RANGE_INPUTS, choose_topics
from comnsense_ros.nodes.device.sensor_topics import HAS_TF, Sample, subscribe
from comnsense_ros.nodes.interfaces import names
from comnsense_ros.nodes.runtime.base import PATIENCE, POLL, StageNode
from comnsense_ros.recordings.messages.kinds import Kind

_DISCOVERY_PERIOD = 0.25
_FRAMES_IN_DDS, _POSES_IN_DDS = 15, 300
_M_MMAP_THRESHOLD, _LARGE_BLOCK = -3, 2**19


def _matching_qos(publishers: list[Any], kind: Kind) -> Any:
    """It asks only for what every publisher offers, so that all of them match."""
    offered = [publisher.qos_profile for publisher in publishers]
    depth = _FRAMES_IN_DDS if kind.is_range else _POSES_IN_DDS
    qos = QoSProfile(depth=1 if kind is Kind.MAP else depth)
    if any(one.reliability != ReliabilityPolicy.RELIABLE for one in offered):
        qos.reliability = ReliabilityPolicy.BEST_EFFORT
    elif all(one.durability == DurabilityPolicy.TRANSIENT_LOCAL for one in offered):
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return qos


def _return_large_blocks() -> None:
    """Without this, glibc keeps the memory of each thread's longest backlog for ever."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK)


class LiveInput:
    is_live = True
    progress = 0.0
    source = Source()

    def __init__(self, node: StageNode, sensors: str, unsent: Callable[[], int]) -> None:
        _return_large_blocks()
        self._node, self._sensors = node, sensors
        self._backlog: Backlog[Sample] = Backlog(node.settings.link.backlog * 1e6)
        self._subscriptions: dict[str, Any] = {}
        self._range_topics: list[str] = []
        self._map: NewestMap[Sample] = NewestMap(node.settings.link.map_period)
        self._map_topic = ""
        self._unsent = unsent
        self._lost = 0
        self._last_frame = time.monotonic()
        self._remapped = {
            name: resolved
            for name in INPUTS
            if (resolved := node.resolve_topic_name(name)) != names.join(node.get_namespace(), name)
        }
        node.every(_DISCOVERY_PERIOD, self._discover)

    @property
    def topics(self) -> list[str]:
        return list(self._subscriptions)

    @property
    def dropped(self) -> int:
        """It counts frames that DDS lost, and those that the backlog had no room for."""
        return self._lost + self._backlog.dropped_frames

    @property
    def waiting_bytes(self) -> int:
        return self._backlog.size

    def recording(self) -> str | None:
        return secrets.token_hex(5)

    def samples(self) -> Iterator[Sample | None]:
        """None marks the start of a silence. It ends with the process."""
        is_idle = True
        while not self._node.lifetime.ended.is_set():
            if sample := self._backlog.get(POLL):
                is_idle = is_idle and not sample.kind.is_range
                yield sample
            elif not is_idle and self._silent_for > self._node.settings.link.idle_timeout:
                is_idle = True
                yield None
            elif not (self._range_topics or self._unsent()) and (sample := self._map.take()):
                yield sample

    @property
    def _silent_for(self) -> float:
        return time.monotonic() - self._last_frame

    def silence(self) -> str:
        if self._silent_for < PATIENCE:
            return ""
        if self._range_topics:
            return f"no data on {', '.join(self._range_topics)}"
        if self._map_topic:
            return "" if self._map.has_come else f"no data on {self._map_topic}"
        named = self._node.settings.recording.range_topics
        inputs = named or RANGE_INPUTS
        return (
            f"no data: nobody publishes {', '.join(map(self._node.resolve_topic_name, inputs))}"
            + f" or another range topic under {self._sensors}" * (not named)
            + "; remap one, or set sensors or recording.topics"
        )

    def _discover(self) -> None:
        node = self._node
        types = {
            topic: kinds[0]
            for topic, kinds in node.get_topic_names_and_types()
            if node.count_publishers(topic)
        }
        wanted = choose_topics(
            types, self._sensors, self._remapped, node.settings.recording, node.resolve_topic_name
        )
        for topic in (self._subscriptions.keys() & types.keys()) - wanted.keys():
            node.destroy_subscription(self._subscriptions.pop(topic))  # a better one appeared
            self._range_topics = [other for other in self._range_topics if other != topic]
        for topic, kind in wanted.items():
            if kind is Kind.MAP and self._range_topics:
                continue
            if kind.is_tf and not HAS_TF:
                node.warn(f"{topic} needs tf2_msgs; build in a ROS 2 workspace, or publish poses")
            elif publishers := node.get_publishers_info_by_topic(topic):
                self._follow(topic, kind, _matching_qos(publishers, kind))

    def _follow(self, topic: str, kind: Kind, qos: Any) -> None:
        if old := self._subscriptions.get(topic):
            policies = ("reliability", "durability")
            if all(getattr(old.qos_profile, name) == getattr(qos, name) for name in policies):
                return
            self._node.destroy_subscription(old)
        elif kind.is_range:
            self._range_topics = [*self._range_topics, topic]
            self._last_frame = time.monotonic()
            self._node.note(f"using {topic}")
        elif kind is Kind.MAP:
            self._map_topic = topic
        last_number: int | None = None

        def take(data: bytes, info: Mapping[str, Any]) -> None:
            nonlocal last_number
            if kind.is_range:
                number = info.get("publication_sequence_number")
                if number and last_number:
                    self._lost += max(number - last_number - 1, 0)
                last_number, self._last_frame = number, time.monotonic()
            if kind is Kind.MAP:
                self._map.put(Sample(topic, kind, data))
            else:
                self._backlog.put(Sample(topic, kind, data), len(data), kind.is_range)

        self._subscriptions[topic] = subscribe(self._node, topic, kind, qos, take)
