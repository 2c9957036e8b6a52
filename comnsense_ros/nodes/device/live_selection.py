"""Which live topics are used: the rule for bags, applied to what has been heard so far."""

from __future__ import annotations

import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import replace

from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.nodes.device.backlog import Backlog
from comnsense_ros.nodes.device.live_topics import Offer
from comnsense_ros.recordings.bags.inventory import Inventory, TopicSummary
from comnsense_ros.recordings.bags.selection import Selection, holds_ranges, select
from comnsense_ros.recordings.bags.sensors import preference
from comnsense_ros.recordings.messages.kinds import Kind, Sample

TICK = 0.25
"""Time is counted in ticks of so many seconds, so a stalled process finds no topic silent."""

TRIAL_TICKS = 4  # from a change to the choice, so that a stack's other topics are heard too
SILENT_TICKS = 12
_POSES_HELD = 1000


class LiveSelection:
    """It passes on the messages of the topics in use, and holds those of topics on trial."""

    def __init__(
        self,
        settings: RecordingSettings,
        held_bytes: float,
        use: Callable[[Sample], None],
        note: Callable[[str], None],
    ) -> None:
        self.ranges: list[str] = []
        """These range topics are in use."""
        self.has_had_ranges = False
        self._settings, self._use, self._note = settings, use, note
        self._offer = Offer()
        self._heard: dict[str, TopicSummary] = {}
        self._heard_at: dict[str, int] = {}
        self._passed_over: set[str] = set()
        self._poses: set[str] = set()
        self._held_frames: Backlog[Sample] = Backlog(held_bytes)
        self._held_poses: dict[str, deque[Sample]] = defaultdict(lambda: deque(maxlen=_POSES_HELD))
        self._notes: list[str] = []
        self._now = 0
        self._due: int | None = None
        self._due_by_clock, self._held_bytes = 0.0, held_bytes

    def wanted(self, offer: Offer) -> dict[str, Kind]:
        """Return the topics to listen to. A silent one stays, since it costs nothing."""
        self._offer = offer
        return {
            topic: kind
            for topic, kind in offer.kinds.items()
            if topic not in self._passed_over and not (kind is Kind.MAP and self.has_had_ranges)
        }

    def is_used(self, topic: str, kind: Kind) -> bool:
        if topic in self._offer.named or not (kind.is_range or kind.is_pose):
            return True
        return topic in self.ranges or topic in self._poses

    def hear(self, sample: Sample) -> None:
        topic, kind, data = sample
        if topic in self._passed_over:
            return
        if is_new := topic not in self._heard:
            self._heard[topic] = TopicSummary(topic, kind.type_name, kind)
        summary, now = self._heard[topic], self._now * TICK
        self._heard_at[topic], links = self._now, len(summary.links)
        # Counts are compared, and topics that were passed over are not heard for longer than this.
        if not kind.is_range or now < summary.first + TRIAL_TICKS * TICK:
            summary.add(now, data)
            summary.clocks.clear()
        if is_new or len(summary.links) > links:
            self._choose_soon()
        if self.is_used(topic, kind):
            self.has_had_ranges |= kind.is_range
            self._use(sample)
        elif kind.is_pose:
            self._held_poses[topic].append(sample)
        elif is_new and summary.samples and not holds_ranges(summary):
            self._passed_over.add(topic)
            del self._heard[topic]
        else:
            self._held_frames.put(sample, len(data), True)
            # Ticks come late while the loops load, and the trial must not cost frames for that.
            is_full = self._held_frames.size + len(data) > self._held_bytes
            if is_full and self._due and time.monotonic() > self._due_by_clock:
                self._due = None
                self._choose()

    def tick(self) -> None:
        self._now += 1
        for topic in self.ranges:
            if self._now - self._heard_at[topic] > SILENT_TICKS:
                self.ranges = [other for other in self.ranges if other != topic]
                del self._heard[topic]
                self._choose_soon()
        if self._due is not None and self._now >= self._due:
            self._due = None
            self._choose()

    def _choose_soon(self) -> None:
        if not self._due:
            self._due = self._now + TRIAL_TICKS
            self._due_by_clock = time.monotonic() + TRIAL_TICKS * TICK

    def _choose(self) -> None:
        inventory = Inventory(topics=self._heard)
        heard = {t.name: t.kind for t in inventory.of_kind(lambda kind: kind.is_range) if t.kind}
        if not heard:
            return
        selection = select(inventory, self._settings_for(inventory))
        if not heard.keys() & self._offer.named:
            # With nothing usable, the device gets the likeliest topic, and says what it lacks.
            likeliest = min(heard, key=lambda topic: preference(topic, heard[topic]))
            self._take_up(list(selection.routes) or [likeliest], set(heard), selection)
        # A pose topic stays once it is used, for the device's frame graph then holds its link.
        self._poses |= {
            topic.name
            for topic in inventory.of_kind(lambda kind: kind.is_pose)
            if topic.name in selection.channels or not selection.routes
        }
        for topic in self._poses & self._held_poses.keys():
            for sample in self._held_poses.pop(topic):
                self._use(sample)
        while frame := self._held_frames.get(0):
            if frame.topic in self.ranges:
                self._use(frame)

    def _settings_for(self, inventory: Inventory) -> RecordingSettings:
        """The offer has already narrowed the topics to those that settings name."""
        infos = (topic.name for topic in inventory.of_kind(lambda kind: kind is Kind.CAMERA_INFO))
        info = next((name for name in infos if name in self._offer.named), "")
        return replace(self._settings, topics="", pose_topic="", camera_info_topic=info)

    def _take_up(self, chosen: list[str], heard: set[str], selection: Selection) -> None:
        for topic in self._passed_over.intersection(chosen):
            self._heard_at[topic] = self._now
        self._passed_over = (self._passed_over | heard) - set(chosen)
        self.ranges, self.has_had_ranges = chosen, True
        notes = [f"using {', '.join(chosen)}", *selection.notes]
        for line in notes:
            if line not in self._notes:
                self._note(line)
        self._notes = notes
