"""A device's input from real sensors, or from a stock `ros2 bag play`."""

from __future__ import annotations

import ctypes
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from comnsense_ros.core.model.source import Source
from comnsense_ros.nodes.device.backlog import Backlog
from comnsense_ros.nodes.device.live_maps import NewestMap
from comnsense_ros.nodes.device.live_selection import TICK, LiveSelection
from comnsense_ros.nodes.device.live_topics import INPUTS, RANGE_INPUTS, offered_topics
from comnsense_ros.nodes.device.sensor_topics import HAS_TF, subscribe
from comnsense_ros.nodes.device.spool import Spool
from comnsense_ros.nodes.interfaces import names
from comnsense_ros.nodes.runtime.base import PATIENCE, POLL, StageNode
from comnsense_ros.recordings.messages.kinds import Kind, Sample

_FRAMES_IN_DDS, _POSES_IN_DDS = 30, 300
_M_MMAP_THRESHOLD, _LARGE_BLOCK = -3, 2**19


def matching_qos(offered: list[Any], kind: Kind) -> list[Any]:
    """A QoS that asks only for what every publisher offers, so that all of them match.

    If only some latch their mounts or maps, a second one fetches what those sent before.
    """
    depth = 1 if kind is Kind.MAP else _FRAMES_IN_DDS if kind.is_range else _POSES_IN_DDS
    reliable = [one for one in offered if one.reliability == ReliabilityPolicy.RELIABLE]
    latching = [one for one in reliable if one.durability == DurabilityPolicy.TRANSIENT_LOCAL]
    latched = QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    if len(latching) == len(offered):
        return [latched]
    common = QoSProfile(depth=depth)
    if len(reliable) < len(offered):
        common.reliability = ReliabilityPolicy.BEST_EFFORT
    return [common, latched] if latching and kind in (Kind.TF_STATIC, Kind.MAP) else [common]


def _return_large_blocks() -> None:
    """Make glibc return large blocks, or it keeps each thread's longest backlog for ever."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK)


class LiveInput:
    is_live = True
    progress = 0.0
    source = Source(is_live=True)

    def __init__(
        self, node: StageNode, sensors: str, unsent: Callable[[], int], folder: Path | None
    ) -> None:
        _return_large_blocks()
        self._node, self._sensors = node, sensors
        self._spool = Spool(folder)
        self._backlog: Backlog[Sample] = Backlog(node.settings.link.backlog * 1e6)
        self._subscriptions: dict[tuple[str, Any, Any], Any] = {}
        """The keys are a topic, a reliability and a durability."""
        self._kinds: dict[str, Kind] = {}
        self._selection = LiveSelection(
            node.settings.recording, node.settings.link.backlog * 1e6, self._use, node.note
        )
        self._map: NewestMap[Sample] = NewestMap(node.settings.link.map_period)
        self._unsent = unsent
        self._lost = 0
        self._last_frame = time.monotonic()
        self._remapped = {
            name: resolved
            for name in INPUTS
            if (resolved := node.resolve_topic_name(name)) != names.join(node.get_namespace(), name)
        }
        node.every(TICK, self._discover)

    @property
    def topics(self) -> list[str]:
        return [t for t, kind in self._kinds.items() if self._selection.is_used(t, kind)]

    @property
    def dropped(self) -> int:
        """Count frames that DDS lost, and those that the backlog had no room for."""
        return self._lost + self._backlog.dropped_frames

    @property
    def waiting_bytes(self) -> int:
        return self._spool.size + self._backlog.size

    def recording(self) -> str | None:
        return secrets.token_hex(5)

    def samples(self) -> Iterator[Sample | None]:
        """Yield samples until the process ends, and None at the start of each silence."""
        is_idle = True
        while not self._node.lifetime.ended.is_set():
            if sample := self._spool.get() or self._backlog.get(POLL):
                is_idle = is_idle and not sample.kind.is_range
                yield sample
            elif not is_idle and self._silent_for > self._node.settings.link.idle_timeout:
                is_idle = True
                yield None
            elif self._wants_map and (sample := self._map.take()):
                yield sample

    @property
    def _wants_map(self) -> bool:
        return not (self._selection.has_had_ranges or self._unsent())

    @property
    def _silent_for(self) -> float:
        return time.monotonic() - self._last_frame

    def silence(self) -> str:
        if self._silent_for < PATIENCE:
            return ""
        if self._map.has_come and not self._selection.has_had_ranges:
            return ""
        advice = self._node.lifetime.access.driver_advice
        if awaited := [t for t, kind in self._kinds.items() if kind.is_range or kind is Kind.MAP]:
            return f"no data on {', '.join(awaited)} ({advice})"
        named = self._node.settings.recording.range_topics
        inputs = ", ".join(map(self._node.resolve_topic_name, named or RANGE_INPUTS))
        others = "" if named else f" or another range topic under {self._sensors}"
        return (
            f"no data: nobody publishes {inputs}{others}"
            f"; remap one, or set sensors or recording.topics ({advice})"
        )

    def _discover(self) -> None:
        node = self._node
        types = {
            topic: kinds[0]
            for topic, kinds in node.get_topic_names_and_types()
            if node.count_publishers(topic)
        }
        self._selection.tick()
        offer = offered_topics(
            types, self._sensors, self._remapped, node.settings.recording, node.resolve_topic_name
        )
        kinds, wanted = self._selection.wanted(offer), {}
        for topic, kind in list(kinds.items()):
            if kind.is_tf and not HAS_TF:
                node.warn(f"{topic} needs tf2_msgs; build in a ROS 2 workspace, or publish poses")
                del kinds[topic]
            elif offered := [one.qos_profile for one in node.get_publishers_info_by_topic(topic)]:
                for qos in matching_qos(offered, kind):
                    wanted[topic, qos.reliability, qos.durability] = qos
        for key in self._subscriptions.keys() - wanted.keys():
            if (
                key[0] in types
            ):  # with its publisher gone, its last messages may still be on the way
                node.destroy_subscription(self._subscriptions.pop(key))
        for key in [key for key in wanted if key not in self._subscriptions]:
            self._subscriptions[key] = self._follow(key[0], kinds[key[0]], wanted[key])
        known = self._kinds | kinds
        self._kinds = {topic: known[topic] for topic, _, _ in self._subscriptions}

    def _follow(self, topic: str, kind: Kind, qos: Any) -> Any:
        last_number: int | None = None
        if kind.is_range and not self._selection.has_had_ranges:
            self._last_frame = time.monotonic()

        def take(data: bytes, info: Mapping[str, Any]) -> None:
            nonlocal last_number
            if kind.is_range:
                number = info.get("publication_sequence_number")
                if number and last_number and self._selection.is_used(topic, kind):
                    self._lost += max(number - last_number - 1, 0)
                last_number = number
            if kind is Kind.MAP:
                self._map.put(Sample(topic, kind, data))
            else:
                self._selection.hear(Sample(topic, kind, data))

        return subscribe(self._node, topic, kind, qos, take)

    def _use(self, sample: Sample) -> None:
        if sample.kind.is_range:
            self._last_frame = time.monotonic()
        if not self._spool.put(sample):
            self._backlog.put(sample, len(sample.data), sample.kind.is_range)
