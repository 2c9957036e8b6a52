"""A device: sensor events in, scans and their reports out."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import numpy.ma  # NumPy and contourpy would load it during the first scan

from comnsense_ros.core.cpu_time import working_time
from comnsense_ros.core.geometry import Bools, Floats, Pose2, moved
from comnsense_ros.core.model.frames import DepthImage, Event, Frame, LaserSweep, Transform
from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.model.patches import Assess, Patches
from comnsense_ros.core.model.report import Face, Report
from comnsense_ros.core.model.source import Source
from comnsense_ros.core.model.surfels import Tile
from comnsense_ros.core.settings import Settings
from comnsense_ros.device.extraction.extractor import Extractor
from comnsense_ros.device.extraction.findings import Findings
from comnsense_ros.device.extraction.weak_faces import check_weak_faces, is_weak
from comnsense_ros.device.localiser import Localiser
from comnsense_ros.device.scans.cutting import NewWorld, Scan

__all__ = ["Device", "Scan"]

_MOST_PUT_OFF = 100
_WORKING_MEMORY = 24 * 2**20  # bytes


def _reserve_memory() -> None:
    """Page faults on each scan's fresh arrays would take a tenth of a device's time.

    Freeing a large block makes glibc keep that much heap. NumPy puts the next one on huge pages.
    """
    for _ in range(2):
        np.empty(_WORKING_MEMORY, np.uint8)


class Device:
    """One recording's device. `stats.cpu_s` is the time in its methods, less start-up."""

    def __init__(
        self,
        name: str,
        recording: str,
        settings: Settings,
        assessor: Assess | None = None,
        source: Source | None = None,
    ) -> None:
        _reserve_memory()
        self.stats = DeviceStats(name)
        self._source = source or Source()
        self._localiser = Localiser(recording, settings, self._source.is_live)
        self.pose_lookup = self._localiser.lookup
        self.patches: Patches | None = None
        """What the quality check found in the last scan, in the device's frame."""
        self.boxes: tuple[Floats, Bools] | None = None
        """The corners of the last scan's boxes in that frame, and which of them held a wall."""
        self._settings = settings
        self._digest = settings.device_digest(self._source.content)
        self._assessor = assessor if settings.quality.enabled else None
        self._extractor = Extractor(settings.device)
        self._put_off: list[Event] = []
        """Events that wait to be taken in one batch, as timing each would cost more than a pose."""
        self._unregistered = 0
        self._report: Report | None = None

    @property
    def located(self) -> Frame | None:
        """The latest frame of the scan under way, with the pose that its report uses."""
        return self._localiser.located

    def feed(self, *events: Event | Tile) -> list[Scan]:
        """Take events, and give the scans that they complete."""
        scans, is_due = [], False
        for event in events:
            if isinstance(event, Tile):
                self.stats.frames += 1
                self.stats.bytes_raw += event.raw_bytes
                scans.append(self._localiser.cutter.scan_of(event))
                continue
            self._put_off.append(event)
            if not isinstance(event, Transform):
                data = event.depth if isinstance(event, DepthImage) else event.points
                self.stats.frames += 1
                self.stats.points += data.size if isinstance(event, DepthImage) else len(data)
                self.stats.bytes_raw += data.nbytes
                is_due = True
        if is_due or len(self._put_off) >= _MOST_PUT_OFF or self.pose_lookup.waiting_for:
            scans += self._localise(is_last=False)
        return scans

    def finish(self) -> list[Scan]:
        """The scans that are left when the recording ends."""
        return self._localise(is_last=True)

    def _localise(self, is_last: bool) -> list[Scan]:
        started = working_time()
        events, self._put_off = self._put_off, []
        scans = self._localiser.push(*events)
        scans = self._counted(scans + self._localiser.finish() if is_last else scans)
        self.stats.cpu_s += working_time() - started
        return scans

    def wants_hypothesis(self, scan: Scan) -> bool:
        """Whether to ask the server. Lasers, maps and registered clouds are searched everywhere."""
        is_guided = self._settings.grammar.enabled and self._settings.device.search != "everywhere"
        return is_guided and any(not isinstance(one.reading, LaserSweep) for one in scan.frames)

    def extract(self, scan: Scan, hypothesis: Hypothesis | None = None) -> Report:
        if scan.new_world:
            return self._restated(scan, scan.new_world)
        started = working_time()
        found = self._extractor.extract(scan, hypothesis)
        self._report = report = Report(
            key=scan.trace.key,
            device=self.stats.name,
            frame_id=scan.tile.frame_id if scan.tile else scan.middle.world,
            settings_digest=self._digest,
            captured=None if scan.tile else self._source.date_of(scan.frames[0].reading.stamp),
            epoch=0 if scan.tile else scan.frames[0].epoch,
            pose=found.pose,
            floor_z=found.floor_z,
            planar=found.planar,
            faces=self._checked(scan, found),
            openings=tuple(found.openings),
            free=found.free,
            obstacles=found.obstacles,
            ceiling=found.ceiling,
            trace=found.path,
            trace_heights=found.path_heights,
            step_sigma=scan.step_sigma,
            agreement=scan.agreement,
        )
        self.boxes = None
        if found.boxes:
            corners, held = found.boxes.outlines()
            self.boxes = found.pose.apply(corners), held
            self.stats.hypotheses += 1
        self.stats.points_examined += found.examined
        self.stats.cpu_s += working_time() - started
        return report

    def _restated(self, scan: Scan, world: NewWorld) -> Report:
        """An empty report with the last one's pose in a new world, which ties the two worlds."""
        last, (x, y, z, _) = self._report, world.motion[:, 3].tolist()
        assert last, "scans are extracted in their order"
        motion = Pose2(x, y, math.atan2(world.motion[1, 0], world.motion[0, 0]))
        return Report(
            scan.trace.key, last.device, world.frame_id, self._digest, last.epoch,
            motion @ last.pose, last.floor_z + z, last.planar, (), (), (), np.empty((0, 2)),
        )  # fmt: skip

    def _counted(self, scans: list[Scan]) -> list[Scan]:
        self.stats.frames_dropped += self.pose_lookup.dropped - self._unregistered
        self._unregistered = self.pose_lookup.dropped
        self.stats.scans_left_out = self._localiser.left_out
        if scans:
            self.stats.calibration = self.pose_lookup.calibration.as_document()
        return scans

    def _checked(self, scan: Scan, found: Findings) -> tuple[Face, ...]:
        self.patches = None
        if not self._assessor or found.planar or scan.tile or not any(map(is_weak, found.faces)):
            return tuple(found.faces)
        faces = [moved(face, found.pose) for face in found.faces]
        checked, self.patches = check_weak_faces(
            scan.frames, faces, found.floor_z, self._assessor, self._settings.quality
        )
        return tuple(
            face if new is old else replace(face, quality=new.quality, verdict=new.verdict)
            for face, old, new in zip(found.faces, faces, checked, strict=True)
        )
