"""One pass over a bag: its topics, frames, clocks and damage."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.frame_graph import MAX_FRAMES, Link, has_travelled
from comnsense_ros.core.model.frames import Transform
from comnsense_ros.recordings.bags.containers.bag import read_file
from comnsense_ros.recordings.bags.containers.records import ZSTD_MAGIC, Record, Topic, decompress
from comnsense_ros.recordings.limits import MAX_RECORD_BYTES
from comnsense_ros.recordings.messages.events import decode_pose, tf_transforms
from comnsense_ros.recordings.messages.kinds import Kind, is_livox, kind_of
from comnsense_ros.recordings.messages.livox import livox_as_cloud
from comnsense_ros.recordings.messages.serialisation import deserialise, from_ros1, peek_stamp

_SAMPLES_KEPT = 3
_NAMES_AT = 16
_FIRST_SAMPLED, _SAMPLED = 10, 0.02
_GOLDEN = (math.sqrt(5) - 1) / 2
"""The step of a low-discrepancy sequence, which aliases with no publisher's rhythm."""


@dataclass
class TopicSummary:
    name: str
    type_name: str
    kind: Kind | None
    count: int = 0
    first: float = math.inf
    last: float = -math.inf
    samples: list[bytes] = field(default_factory=list)
    """The first few messages, in CDR."""
    clocks: list[tuple[float, float]] = field(default_factory=list)
    """The bag's time and the header's stamp of some messages."""
    links: dict[Link, Transform] = field(default_factory=dict)
    """The first transform of each link, or the last if it is static."""
    travelling: set[Link] = field(default_factory=set)
    checksum: int = 0
    tf_shapes: set[tuple[int, bytes]] = field(default_factory=set)

    def add(self, time: float, stored: bytes, encoding: str = "cdr") -> None:
        """Count a message, and sample it if it is among the few that are looked into."""
        count, kind = self.count, self.kind
        self.count += 1
        if time < self.first:
            self.first = time
        if time > self.last:
            self.last = time
        wanted = count < _FIRST_SAMPLED or count * _GOLDEN % 1 < _SAMPLED or kind is Kind.TF_STATIC
        if kind is Kind.TF:
            shape = _tf_shape(stored, encoding)
            if shape not in self.tf_shapes and len(self.tf_shapes) < MAX_FRAMES:
                self.tf_shapes.add(shape)
                wanted = True
        if kind and wanted:
            with suppress(RecordingError):
                topic = Topic(self.name, self.type_name, encoding)
                _sample(self, kind, time, as_cdr(topic, kind, stored))

    @property
    def rate(self) -> float:
        return (self.count - 1) / (self.last - self.first) if self.last > self.first else 0.0

    def messages(self) -> Iterator[Any]:
        for data in self.samples:
            if self.kind:
                with suppress(RecordingError):
                    yield deserialise(self.kind, data)


@dataclass
class BagPart:
    """One file of a bag."""

    path: Path
    first: float = math.inf
    last: float = -math.inf
    range_topics: set[str] = field(default_factory=set)
    first_reading: int = 0
    """The checksum of the first reading, which a copy that was cut short shares."""


@dataclass
class Inventory:
    parts: list[BagPart] = field(default_factory=list)
    """The files, in the order of their times."""
    topics: dict[str, TopicSummary] = field(default_factory=dict)
    damage: list[str] = field(default_factory=list)

    @property
    def start(self) -> float:
        return min((topic.first for topic in self.topics.values()), default=0.0)

    @property
    def duration(self) -> float:
        return max((topic.last for topic in self.topics.values()), default=0.0) - self.start

    def of_kind(self, wanted: Callable[[Kind], bool]) -> list[TopicSummary]:
        return [topic for topic in self.topics.values() if topic.kind and wanted(topic.kind)]


def as_cdr(topic: Topic, kind: Kind, stored: bytes) -> bytes:
    """Undo a message's own compression, and convert one from ROS 1 or Livox."""
    if stored[:4] == ZSTD_MAGIC:
        stored = decompress("zstd", stored, MAX_RECORD_BYTES)
    if is_livox(topic.type_name):
        return livox_as_cloud(stored, topic.encoding == "ros1")
    return from_ros1(kind, stored) if topic.encoding == "ros1" else stored


def take_inventory(files: list[Path]) -> Inventory:
    """Read through a bag's files once. A RecordingError from here does not name the input."""
    inventory = Inventory()
    faults = []
    for file in files:
        damage: list[str] = []
        try:
            _count(inventory, part := BagPart(file), read_file(file, damage.append))
            inventory.parts.append(part)
        except RecordingError as error:
            faults.append(error)
            damage.append(str(error))
        inventory.damage += [f"{file.name} {cause}" for cause in dict.fromkeys(damage)]
    if faults and not inventory.topics:
        raise faults[0]
    inventory.parts.sort(key=lambda part: part.first)
    for topic in inventory.topics.values():
        topic.clocks.sort()
    return inventory


def _count(inventory: Inventory, part: BagPart, records: Iterator[Record]) -> None:
    for known in inventory.topics.values():
        known.tf_shapes.clear()  # the sampled messages make the id that surveys store
    for topic, nanoseconds, stored in records:
        summary = inventory.topics.get(topic.name)
        if summary is None:
            is_ros = topic.encoding in ("cdr", "ros1", "")
            kind = kind_of(topic.name, topic.type_name) if is_ros else None
            summary = inventory.topics[topic.name] = TopicSummary(topic.name, topic.type_name, kind)
        time, kind = nanoseconds * 1e-9, summary.kind
        summary.add(time, stored, topic.encoding)
        if kind is not Kind.TF_STATIC and not part.first <= time <= part.last:
            part.first, part.last = min(part.first, time), max(part.last, time)
        if kind and kind.is_range:
            part.first_reading = part.first_reading or zlib.crc32(stored)
            part.range_topics.add(topic.name)


def _tf_shape(stored: bytes, encoding: str) -> tuple[int, bytes]:
    """A TF message's length and first two frame names, which change when a new link appears."""
    end = _NAMES_AT + 4 + int.from_bytes(stored[_NAMES_AT : _NAMES_AT + 4], "little")
    padded = end if encoding == "ros1" else end + -end % 4
    child = stored[padded : padded + 4 + int.from_bytes(stored[padded : padded + 4], "little")]
    return len(stored), stored[_NAMES_AT:end][:100] + child[:100]


def _sample(summary: TopicSummary, kind: Kind, time: float, data: bytes) -> None:
    summary.checksum = zlib.crc32(data, summary.checksum)
    if len(summary.samples) < _SAMPLES_KEPT:
        summary.samples.append(data)
    if stamp := peek_stamp(kind, data):
        summary.clocks.append((time, stamp))
    if (kind.is_tf or kind.is_pose) and len(summary.links) < MAX_FRAMES:
        for transform in (
            tf_transforms(kind, data)
            if kind.is_tf
            else [decode_pose(kind, deserialise(kind, data))]
        ):
            link = Link.of(transform)
            if link.static or link not in summary.links:
                summary.links[link] = transform
            elif link not in summary.travelling and has_travelled(summary.links[link], transform):
                summary.travelling.add(link)
