"""The node that plays a bag to one device, and loses nothing."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any

from std_msgs.msg import UInt32

from comnsense_ros import msg
from comnsense_ros.core.errors import RecordingError
from comnsense_ros.nodes.device.sensor_topics import message_type, replayed_name, replayed_payloads
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.runtime.base import POLL, StageNode
from comnsense_ros.nodes.runtime.forking import OPENED_BAGS
from comnsense_ros.nodes.runtime.lifetime import Lifetime
from comnsense_ros.recordings import open_bag

# Two batches are under way at once. They fit a writer's history and its shared memory.
_BATCH_MESSAGES = 128
_BATCH_BYTES = 4 * 2**20


class BagReplayer(StageNode):
    def __init__(self, lifetime: Lifetime) -> None:
        super().__init__("bag_replayer", lifetime, ("recording",))
        path = self.required_path("bag", "The bag to play.")
        self._rate = self.option(
            "rate", 0.0, "Times real time. 0: as fast as the device takes it.", (0.0, 1000.0)
        )
        self._bag = OPENED_BAGS.get(path) or open_bag(path, self.settings.recording)
        known = self.option("recording_id", "", "The bag's id in the survey. Empty: its own.")
        self._bag.continue_as(known or self._bag.id)
        self._outputs = {
            topic: self.publisher(message_type(kind), replayed_name(topic, kind), qos.LOSSLESS)
            for topic, kind in self._bag.channels.items()
        }
        self._batches = self.publisher(msg.ReplayBatch, names.REPLAY_BATCH, qos.LATCHED_QUEUE)
        self._changed = threading.Condition()
        self._announced = self._taken = self._readings = self._bytes = 0
        self._order: list[int] = []
        self.listen(UInt32, names.REPLAY_TAKEN, self._on_taken, qos.LATCHED)

    def _on_taken(self, message: Any) -> None:
        with self._changed:
            self._taken = message.data
            self._changed.notify()

    def work(self) -> None:
        self._end_batch()  # the first is empty, and names the topics
        self._wait_until(lambda: self._taken > 0)
        self._wait_until(lambda: all(p.get_subscription_count() for p in self._outputs.values()))
        self._play()
        for line in self._bag.notes:
            self.note(line)
        super().work()

    def _play(self) -> None:
        numbers = {topic: number for number, topic in enumerate(self._outputs)}
        started = None
        for topic, kind, recorded, data in self._bag.messages():
            if self._rate:
                started = started or time.monotonic() - recorded / self._rate
                if started + recorded / self._rate > time.monotonic():
                    self._end_batch()
                    self.lifetime.ended.wait(started + recorded / self._rate - time.monotonic())
            if self.lifetime.ended.is_set():
                return
            self._readings += kind.is_range
            try:
                payloads = replayed_payloads(kind, data)
            except RecordingError as error:
                self.warn(f"{topic}: unusable messages are skipped: {error}")
                continue
            for payload in payloads:
                self._outputs[topic].publish(payload)
                self._order.append(numbers[topic])
                self._bytes += len(payload)
                if len(self._order) >= _BATCH_MESSAGES or self._bytes >= _BATCH_BYTES:
                    self._end_batch()
        self._end_batch(last=True)

    def _end_batch(self, last: bool = False) -> None:
        self._announced += 1
        batch = msg.ReplayBatch(number=self._announced, order=self._order, last=last)
        batch.progress = 1.0 if last else min(self._readings / max(self._bag.readings, 1), 1.0)
        if self._announced == 1:
            source = self._bag.source()
            batch.recording = f"{self._bag.id} {source.content} {source.clock_offset}"
            batch.topics = list(self._bag.channels)
            batch.kinds = [kind.name for kind in self._bag.channels.values()]
            batch.camera_infos = [self._bag.selection.camera_infos.get(t, "") for t in batch.topics]
        self._batches.publish(batch)
        self._order, self._bytes = [], 0
        self._wait_until(lambda: self._taken >= self._announced - 1)

    def _wait_until(self, holds: Callable[[], bool]) -> None:
        with self._changed:
            while not (holds() or self.lifetime.ended.is_set()):
                self._changed.wait(POLL)
