"""A device's node: sensor data in, reports out."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from zlib import crc32

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.device.outbox import Outbox
from comnsense_ros.device.stage import Device, Scan
from comnsense_ros.nodes.device.enquiry import Enquiry
from comnsense_ros.nodes.device.live_input import LiveInput
from comnsense_ros.nodes.device.loading import compile_missing_loops
from comnsense_ros.nodes.device.quality_client import QualityClient
from comnsense_ros.nodes.device.replay_input import ReplayInput
from comnsense_ros.nodes.device.sensor_topics import HAS_TF
from comnsense_ros.nodes.device.uplink import Uplink
from comnsense_ros.nodes.display.device_views import DeviceViews
from comnsense_ros.nodes.display.diagnostics import Health, diagnose
from comnsense_ros.nodes.interfaces import names
from comnsense_ros.nodes.runtime.base import PATIENCE, StageNode
from comnsense_ros.nodes.runtime.lifetime import Lifetime
from comnsense_ros.recordings.messages.events import Decoder
from comnsense_ros.recordings.messages.kinds import Kind, Sample
from comnsense_ros.recordings.messages.occupancy_grids import decode_map

_STATUS_PERIOD = 60.0
_FAREWELL = 2.0  # s for the last reports after Ctrl-C
_LAST_STATUS = 60.0  # s for the final totals to cross a poor link


class WallExtractor(StageNode):
    def __init__(self, lifetime: Lifetime) -> None:
        super().__init__("wall_extractor", lifetime, ("recording", "device", "quality", "link"))
        building, _, own = self.get_namespace().rpartition("/")
        self._name = self.option("name", own or "device", "The device's name in the survey.")
        server = self.option("server", building or "/", "The namespace of the building's server.")
        sensors = self.option("sensors", "", "Where to look for sensors. Empty: its namespace.")
        sensors = names.join(sensors or self.get_namespace())
        replay = self.option("replay", False, "Take the input from a bag_replayer.")
        folder = self.path_option("outbox", "Its folder. Empty: comnsense/ in ROS_HOME.")
        folder = folder or self._default_outbox(server)
        self._outbox = Outbox(folder)
        self._decoder = Decoder(self.settings.recording, split_tf=not HAS_TF)
        self._input = (
            ReplayInput(self, self._decoder)
            if replay
            else LiveInput(self, sensors, self._outbox.__len__, folder)
        )
        self._uplink = Uplink(self, server, self._name, self._outbox)
        self._quality = QualityClient(self, self._input.is_live)
        self._views = DeviceViews(self, server, self._name)
        self._device: Device | None = None
        self._enquiry = Enquiry(self, self._uplink, self._input.is_live)
        self._scans = 0
        self._map_digest = ""
        self._notes: set[str] = set()
        self._fine_at = self._linked_at = self._told_at = time.monotonic()
        diagnose(self, self._name, self._examine)

    def _default_outbox(self, server: str) -> Path | None:
        if self.batch:  # the server ends with this run, and the bag can be played again
            return None
        home = Path(os.environ.get("ROS_HOME", "~/.ros")).expanduser()
        return home / "comnsense" / server.strip("/") / names.token(self._name)

    def work(self) -> None:
        recording = self._input.recording()
        if recording is None:
            return
        if self._input.is_live:
            # Only what arrives before the first sample is taken can wait on disk.
            compile_missing_loops(self)
        self._device = device = Device(
            self._name, recording, self.settings, self._quality.assess, self._input.source
        )
        self._uplink.recording = self._views.recording = recording
        self._uplink.tell(self._stats())
        try:
            self._survey(device)
        except RecordingError as error:
            raise RecordingError(f"{self._name}: {error}") from error
        if self._input.is_live:
            self._report(device, device.finish(), is_last=True)
        self._uplink.flush(math.inf)
        if self._uplink.flush(0 if self.batch else _FAREWELL, even_if_ended=True):
            self._uplink.tell(self._stats(), finished=self._input.is_live or self._is_running)
            self._uplink.await_delivery(_LAST_STATUS)
        elif not self.batch:
            self.warn(f"{self._uplink.waiting} reports stay in the outbox until the next start")
        if self.batch:
            super().work()

    @property
    def _is_running(self) -> bool:
        return not self.lifetime.ended.is_set()

    def _survey(self, device: Device) -> None:
        for sample in self._input.samples():
            if sample is None:
                self._report(device, device.finish(), is_last=True)
                self._uplink.tell(self._stats())
                continue
            if sample.kind is Kind.MAP:
                self._report_map(device, sample)
                continue
            for event in self._decoder.feed(*sample):
                self._report(device, device.feed(event))
                self._views.follow(event, device.located)
            if cause := self._decoder.faults.get(sample.topic):
                self.warn(f"{sample.topic}: unusable messages are skipped: {cause}")
        if self._is_running:
            self._report(device, device.finish(), is_last=True)
            if not self._scans and (lack := self._lack()):
                raise RecordingError(lack)

    def _report_map(self, device: Device, sample: Sample) -> None:
        try:
            grid = decode_map(sample.data)
        except RecordingError as error:
            self.warn(f"{sample.topic}: unusable maps are skipped: {error}")
            return
        content = repr((grid.frame_id, grid.origin, grid.resolution, grid.free.shape))
        pixels = [crc32(mask.tobytes()) for mask in (grid.free, grid.occupied)]
        digest = self.settings.device_digest(f"{content}{pixels}")
        if digest == self._map_digest:
            return
        if self._input.is_live and not self._map_digest:
            self.note(f"using the map on {sample.topic}")
        self._map_digest = digest
        for tile in grid.tiles():
            self._report(device, device.feed(tile))
        self._uplink.tell(self._stats())

    def _report(self, device: Device, scans: Iterable[Scan], is_last: bool = False) -> None:
        for scan, hypothesis in self._enquiry.answered(device, scans, is_last):
            report = device.extract(scan, hypothesis)
            if scan.tile and self._input.is_live:
                # A report with another digest replaces its recording's earlier ones.
                report = replace(report, settings_digest=self._map_digest)
            if not (self._input.is_live or self._is_running):
                return  # it was cut short, and the next replay makes it in full
            self._uplink.send(report)
            self._views.show(report, device.patches, device.boxes)
            self._scans += 1
            self._pass_on_notes(device)
            if time.monotonic() > self._told_at + _STATUS_PERIOD:
                self._told_at = time.monotonic()
                self._uplink.tell(self._stats())

    def _pass_on_notes(self, device: Device) -> None:
        for line in (*self._decoder.notes, *device.pose_lookup.notes):
            if line not in self._notes:
                self._notes.add(line)
                self.note(line)

    def _stats(self) -> DeviceStats:
        stats = self._device.stats if self._device else DeviceStats(self._name)
        return replace(
            stats,
            frames=stats.frames + self._input.dropped,
            frames_dropped=stats.frames_dropped + self._input.dropped,
            bytes_up=self._uplink.bytes_up,
            bytes_down=self._uplink.bytes_down,
            cpu_s=stats.cpu_s + self._quality.cpu_s,
        )

    def _lack(self) -> str:
        if waiting := self._decoder.waiting_for:
            return f"no {waiting}"
        if self._map_digest:
            return ""
        if self._device and self._device.stats.frames and self._device.pose_lookup.waiting_for:
            topics = ", ".join(self._input.topics)
            return f"{self._device.pose_lookup.waiting_for} (listening to {topics})"
        return ""

    def _examine(self) -> Health:
        now = time.monotonic()
        lack, absence = self._lack(), self._uplink.absence
        self._fine_at = self._fine_at if lack else now
        self._linked_at = self._linked_at if absence else now
        troubles = (
            self._input.silence() or lack * (now > self._fine_at + PATIENCE),
            absence * (now > self._linked_at + self._uplink.patience),
        )
        values = asdict(self._stats()) | {
            "topics": ", ".join(self._input.topics),
            "progress": self._input.progress,
            "backlog_bytes": self._input.waiting_bytes,
            "scans": self._scans,
            "outbox": self._uplink.waiting,
        }
        return Health("; ".join(filter(None, troubles)), values)

    def close(self) -> None:
        self._uplink.close()
        self._outbox.close()
