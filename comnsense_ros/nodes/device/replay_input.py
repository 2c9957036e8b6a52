"""A device's input from our own replayer: every message, in the bag's order."""

from __future__ import annotations

import queue
import time
from collections.abc import Iterator
from typing import Any, TypeVar

from std_msgs.msg import UInt32

from comnsense_ros import msg
from comnsense_ros.core.model.source import Source
from comnsense_ros.nodes.device.sensor_topics import replayed_name, subscribe
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.runtime.base import PATIENCE, POLL, StageNode
from comnsense_ros.nodes.runtime.network import FAST_DDS
from comnsense_ros.recordings.messages.events import Decoder
from comnsense_ros.recordings.messages.kinds import Kind, Sample

T = TypeVar("T")


class ReplayInput:
    is_live = False
    dropped = 0
    waiting_bytes = 0
    source = Source()

    def __init__(self, node: StageNode, decoder: Decoder) -> None:
        self.progress = 0.0
        self._started = time.monotonic()
        self._node, self._decoder = node, decoder
        self._batches: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._arrived: list[queue.SimpleQueue[Sample]] = []
        self._taken = node.publisher(UInt32, names.REPLAY_TAKEN, qos.LATCHED)
        self.topics: list[str] = []
        node.listen(msg.ReplayBatch, names.REPLAY_BATCH, self._on_batch, qos.LATCHED_QUEUE)

    def recording(self) -> str | None:
        """Wait for the replayer, and give its bag's identity."""
        first = self._next(self._batches)
        if not first:
            return None
        recording, content, offset = str(first.recording).split()
        self.source = Source(content, float(offset))
        return recording

    def samples(self) -> Iterator[Sample | None]:
        """Yield samples until the bag or the process ends."""
        self._taken.publish(UInt32(data=1))
        while batch := self._next(self._batches):
            for number in batch.order:
                if not (sample := self._next(self._arrived[number])):
                    return
                yield sample
            self.progress = batch.progress
            self._taken.publish(UInt32(data=batch.number))
            if batch.last:
                return

    def silence(self) -> str:
        access = self._node.lifetime.access
        if self.topics or not access.is_open or time.monotonic() < self._started + PATIENCE:
            return ""
        return (
            f"no bag_replayer yet; it uses {FAST_DDS} on loopback, so if {access.middleware} with "
            "your set-up does not meet that, start this node and its quality_assessor with --replay"
        )

    def _next(self, source: queue.SimpleQueue[T]) -> T | None:
        while not self._node.lifetime.ended.is_set():
            try:
                return source.get(timeout=POLL)
            except queue.Empty:
                continue
        return None

    def _on_batch(self, batch: Any) -> None:
        for topic, kind, info in zip(batch.topics, batch.kinds, batch.camera_infos, strict=True):
            self._open(topic, Kind[kind])
            if info:
                self._decoder.pair(topic, info)
        self._batches.put(batch)

    def _open(self, topic: str, kind: Kind) -> None:
        arrived: queue.SimpleQueue[Sample] = queue.SimpleQueue()
        self._arrived.append(arrived)
        self.topics.append(topic)

        def take(data: bytes, _info: Any) -> None:
            arrived.put(Sample(topic, kind, data))

        subscribe(self._node, replayed_name(topic, kind), kind, qos.LOSSLESS, take)
