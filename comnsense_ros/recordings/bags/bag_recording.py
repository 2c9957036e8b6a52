"""A ROS bag as a recording."""

from __future__ import annotations

import heapq
import math
from collections import deque
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.model.frames import Event, MapTile
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.bags.clocks import compare_clocks
from comnsense_ros.recordings.bags.containers.bag import (
    bag_files,
    first_part,
    lost_parts,
    read_file,
)
from comnsense_ros.recordings.bags.inventory import Inventory, TopicSummary, as_cdr, take_inventory
from comnsense_ros.recordings.bags.selection import holds_ranges, select
from comnsense_ros.recordings.bags.writing import tf_message
from comnsense_ros.recordings.messages.events import Decoder
from comnsense_ros.recordings.messages.kinds import Kind, is_livox
from comnsense_ros.recordings.messages.occupancy_grids import decode_map
from comnsense_ros.recordings.messages.serialisation import (
    peek_stamp,
    serialise,
    with_stamp,
)
from comnsense_ros.recordings.recording import Recording, content_id, mark, name_of

_POSES_PAST_THE_END = 30.0
_LONGEST_SEAM = 10.0
_TOPICS_NAMED = 6


class RawMessage(NamedTuple):
    topic: str
    kind: Kind
    time: float
    """Seconds by which a replay is paced."""
    data: bytes
    """The message in CDR."""


def inventory_of(path: Path) -> Inventory:
    files = bag_files(path)
    inventory = take_inventory(files)
    if len(files) > 1 or path.is_dir():
        lost = lost_parts(files[0].parent, files)
        inventory.damage += lost
        if not lost and not (files[0].parent / "metadata.yaml").exists():
            _check_is_one_bag(inventory)
    has_statics = inventory.of_kind(lambda kind: kind is Kind.TF_STATIC)
    if len(files) == 1 and not has_statics and (first := first_part(files[0])):
        for topic in take_inventory([first]).of_kind(lambda kind: kind is Kind.TF_STATIC):
            topic.first = topic.last = inventory.start
            inventory.topics[topic.name] = topic
    return inventory


def _check_is_one_bag(inventory: Inventory) -> None:
    """Refuse files that do not follow on from each other, as a split bag's parts do."""
    for earlier, later in pairwise(part for part in inventory.parts if part.range_topics):
        pause = later.first - earlier.last
        if pause > _LONGEST_SEAM or (
            pause < -_LONGEST_SEAM / 5 and earlier.range_topics & later.range_topics
        ):
            raise RecordingError(
                f"holds several bags ({earlier.path.name}, {later.path.name}), not the parts of "
                "one; name each file as an input"
            )


def _id_of(inventory: Inventory) -> str:
    """A bag's id. To keep stored ids, topics that older releases ignored add only their count."""

    def first_release(topic: TopicSummary) -> int:
        return 3 if topic.kind is Kind.ECHOES else 2 if is_livox(topic.type_name) else 1

    ranges = inventory.of_kind(lambda kind: kind.is_range)
    release = min(map(first_release, filter(holds_ranges, ranges)), default=3)
    unread = {topic.name for topic in inventory.of_kind(lambda kind: kind is Kind.MAP)}
    unread |= {topic.name for topic in ranges if first_release(topic) > release}
    return content_id(
        f"{topic.count} {0 if name in unread else topic.checksum};".encode()
        for name, topic in sorted(inventory.topics.items())
    )


class BagRecording(Recording):
    def __init__(self, path: Path, inventory: Inventory, settings: RecordingSettings) -> None:
        super().__init__(path, name_of(path))
        self.inventory = inventory
        self.selection = select(inventory, settings)
        self.is_trace = self.selection.is_trace
        self.channels = self.selection.channels
        """The selected topics."""
        self._settings = settings
        self._clocks = compare_clocks(inventory, self.channels)
        if self.selection.routes and self.selection.routes.keys() <= {*self._clocks.strangers}:
            self.selection.lacks.append(
                f"{self._clocks.strangers[0]} and the poses have no time in common; record both "
                "during the walk"
            )
        self.notes = [
            f"{damage}; using the {inventory.duration:.1f} s that could be read"
            for damage in inventory.damage
        ]
        self.notes += self.selection.notes + self._clocks.notes
        self.id = _id_of(inventory)
        walked = [part for part in inventory.parts if part.range_topics]
        self.marks = [mark(part.path, part.first_reading) for part in walked] or self.marks
        self.clock_offset = self._clocks.offset
        stretch = min(settings.end or math.inf, inventory.duration) - settings.start
        share = stretch / inventory.duration if inventory.duration else 1.0
        self.readings = round(share * sum(inventory.topics[t].count for t in self.selection.routes))
        self._map = self._last_map() if Kind.MAP in self.channels.values() else None

    def _last_map(self) -> RawMessage | None:
        (topic,) = self.channels
        try:
            if not (last := deque(self._stored([topic]), maxlen=1)):
                raise RecordingError("no map was recorded before --end")
            self.readings = sum(1 for _ in decode_map(last[0].data).tiles())
        except RecordingError as error:
            self.selection.lacks.append(f"{topic}: {error}")
            return None
        self.id = content_id([last[0].data])
        return last[0]

    def fault(self) -> str:
        """What the bag lacks and holds, or nothing if it can be mapped."""
        topics = sorted(self.inventory.topics.values(), key=lambda topic: topic.kind is None)
        if not topics:
            return "; ".join(["holds no messages", *self.inventory.damage])
        if self._settings.start > self.inventory.duration:
            return f"is {self.inventory.duration:.1f} s long, so --start is past its end"
        if not self.selection.lacks:
            return ""
        held = [f"{t.name} ({t.type_name.rpartition('/')[2]})" for t in topics[:_TOPICS_NAMED]]
        if len(topics) > _TOPICS_NAMED:
            held.append(f"{len(topics) - _TOPICS_NAMED} more, which `comnsense info` lists")
        causes = "; ".join(self.selection.lacks[:3] + self.inventory.damage[:1])
        return f"{causes}. It holds {', '.join(held)}"

    def messages(self) -> Iterator[RawMessage]:
        """Yield the selected topics' messages, first those that every reading depends on."""
        if self._map:
            yield self._map
            return
        flowing = [name for name, kind in self.channels.items() if kind is not Kind.TF_STATIC]
        stream: Iterator[RawMessage]
        if self._clocks.merge:
            paced = [name for name in flowing if self.channels[name] is not Kind.CAMERA_INFO]
            streams = [self._by_stamp(name) for name in sorted(paced, key=self._is_range)]
            stream = heapq.merge(*streams, key=lambda message: message.time)
        else:
            stream = self._stored(flowing)
        now = -math.inf
        for message in stream:
            if now == -math.inf:
                yield from self._openers(message.time)
            now = max(now, message.time)
            yield message if message.time == now else message._replace(time=now)

    def events(self) -> Iterator[Event | MapTile]:
        if self._map:
            yield from decode_map(self._map.data).tiles()
            return
        decoder = Decoder(self._settings)
        for image_topic, info_topic in self.selection.camera_infos.items():
            decoder.pair(image_topic, info_topic)
        for topic, kind, _, data in self.messages():
            yield from decoder.feed(topic, kind, data)
        for line in decoder.notes:
            self.note(line)
        if skipped := decoder.skipped.total():
            topic, cause = next(iter(decoder.faults.items()))
            self.note(f"skipped {skipped} unusable messages, the first on {topic}: {cause}")

    def _is_range(self, topic: str) -> bool:
        return topic in self.selection.routes

    def _openers(self, time: float) -> Iterator[RawMessage]:
        for name, kind in self.channels.items():
            topic = self.inventory.topics[name]
            if kind is Kind.CAMERA_INFO:
                yield RawMessage(name, kind, time, topic.samples[-1])
            elif poses := [p for p in self.selection.openers if p in topic.links.values()]:
                yield RawMessage(name, kind, time, serialise(tf_message(poses)))

    def _stored(self, names: Collection[str]) -> Iterator[RawMessage]:
        start = self.inventory.start + self._settings.start
        end = self.inventory.start + (self._settings.end or math.inf)
        kinds = {name: (self.channels[name], self._is_range(name)) for name in names}
        shifts, unstamped = self._clocks.shifts, self._clocks.unstamped
        for file in (part.path for part in self.inventory.parts):
            try:
                for topic, nanoseconds, stored in read_file(file, lambda _: None):
                    if topic.name not in kinds:
                        continue
                    (kind, is_range), time = kinds[topic.name], nanoseconds * 1e-9
                    if (is_range and not start <= time <= end) or (kind is Kind.MAP and time > end):
                        continue
                    if time > end + _POSES_PAST_THE_END and not self._clocks.merge:
                        continue
                    try:
                        data = as_cdr(topic, kind, stored)
                    except RecordingError:
                        continue
                    if topic.name in shifts:
                        data = with_stamp(data, peek_stamp(kind, data) + shifts[topic.name])
                    elif topic.name in unstamped:
                        data = with_stamp(data, time + unstamped[topic.name])
                    yield RawMessage(topic.name, kind, time, data)
            except RecordingError as error:
                raise RecordingError(f"{file}: {error}") from error

    def _by_stamp(self, name: str) -> Iterator[RawMessage]:
        """A topic's messages, timed by their stamps. One far in the future holds nothing back."""
        held = None
        for message in self._stored([name]):
            message = message._replace(time=peek_stamp(message.kind, message.data))
            if held:
                yield held._replace(time=min(held.time, message.time))
            held = message
        if held:
            yield held
