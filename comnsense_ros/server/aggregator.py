"""The server's last stage: it keeps reports, and turns them into a plan and into guidance."""

from __future__ import annotations

import threading
from collections import deque
from dataclasses import asdict, replace
from pathlib import Path

from comnsense_ros.core.errors import ComnsenseError, ReportError, SettingsError, StorageError
from comnsense_ros.core.model.grammar import Building, Guidance, Hypothesis
from comnsense_ros.core.model.outcome import DeviceStats, Outcome
from comnsense_ros.core.model.report import Report
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.alignment import StartPose, parse_start_poses
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.snapshot import Planned, Snapshot, align_snapshot, plan_snapshot
from comnsense_ros.server.store.anchor import Anchor, Origin
from comnsense_ros.server.store.database import Contributor, Store
from comnsense_ros.server.store.folder import SurveyFolder
from comnsense_ros.server.store.intake import Acknowledgement, RateLimit, Status
from comnsense_ros.server.store.validation import read_report

REPLAN_GROWTH = 4  # so all earlier plans together cost about as much as the last
_FULL_DISK_RETRY = 5.0
_HYPOTHESES_KEPT = 5_000


class Aggregator:
    """Any thread may call any method, and planning never holds up `submit`.

    With no `folder` the survey lives in memory. With no `building` it uses the survey's last.
    `anchor` is the recording whose frame a new survey takes; by default the first with a face.
    """

    def __init__(
        self,
        folder: Path | None,
        building: Building | None,
        settings: Settings,
        *,
        anchor: str | None = None,
        fresh: bool = False,
        rate_limit: RateLimit | None = None,
    ) -> None:
        self._settings, self._named_anchor = settings, anchor
        self._rate_limit = rate_limit or RateLimit()
        self._lock = threading.RLock()
        self._hypotheses: deque[Hypothesis] = deque(maxlen=_HYPOTHESES_KEPT)
        self._planned: Planned | None = None
        self.revision = 0
        """Rises whenever the plan's inputs change."""
        self.storage_error: StorageError | None = None
        """Why the last report could not be stored."""
        self.notes: list[str] = []
        self._folder = SurveyFolder(folder, fresh) if folder else None
        try:
            self._open(building)
        except ComnsenseError:
            if self._folder:
                self._folder.release(keep=False)
            raise

    def _open(self, building: Building | None) -> None:
        self._store = store = Store(self._folder.database if self._folder else None)
        self._building = building or store.building() or load_building(None)
        given = parse_start_poses(self._settings.alignment.start_poses)
        if self._folder and (given or self._building != store.building()):
            self._folder.back_up(store)
        stored = store.fact("start_poses") or {}
        self._start_poses = {name: StartPose(*pose) for name, pose in stored.items()} | given
        store.put_fact("start_poses", self._start_poses)
        store.put_fact("building", asdict(self._building))
        self._anchor = store.anchor()
        if self._folder and (count := len(store)):
            self.notes.append(
                f"adding to the survey in {self._folder.database}, which holds {count} scans; "
                "--fresh starts again"
            )

    def __enter__(self) -> Aggregator:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self, keep: bool = True) -> None:
        """Without `keep`, what this run discarded or replaced is put back."""
        with self._lock:
            self._store.close()
            if self._folder:
                self._folder.release(keep)
                self._folder = None

    def submit(self, data: bytes, *, paced: bool = True) -> Acknowledgement:
        """Take an encoded report. STORED and DUPLICATE mean that it is on disk."""
        try:
            report = read_report(data)
        except ReportError as error:
            return Acknowledgement(Status.REFUSED, str(error))
        with self._lock:
            if paced and (wait := self._rate_limit.wait_for(report.device)):
                return Acknowledgement(Status.RETRY, "the device sends too fast", wait)
            try:
                return self._keep(report, data)
            except StorageError as error:
                self.storage_error = error
                return Acknowledgement(Status.RETRY, "the server cannot store it", _FULL_DISK_RETRY)

    def _keep(self, report: Report, data: bytes) -> Acknowledgement:
        recording = report.key.recording
        if self._store.is_withdrawn(recording):
            return Acknowledgement(Status.REFUSED, "its recording was withdrawn from the survey")
        anchor = None
        if not self._anchor.pins and report.faces and self._named_anchor in (None, recording):
            anchor = Anchor(self._anchor.frame_id or report.frame_id, {recording: Origin()})
        replaces = self._store.digest(recording) not in (None, report.settings_digest)
        if replaces and self._folder:
            self._folder.back_up(self._store)
        is_new = self._store.add(report, data, anchor)
        self._anchor, self.storage_error = anchor or self._anchor, None
        if replaces:
            self.notes.append(f"{report.device}: settings changed, so its reports are replaced")
        self.revision += is_new
        return Acknowledgement(Status.STORED if is_new else Status.DUPLICATE)

    def record_stats(self, recording: str, stats: DeviceStats) -> None:
        """Call it after the recording's first report."""
        self._store.put_stats(recording, stats)

    def record_hypothesis(self, hypothesis: Hypothesis) -> None:
        with self._lock:
            self._hypotheses.append(hypothesis)

    def snapshot(self) -> Snapshot:
        with self._lock:
            return Snapshot(
                self.revision,
                self._store.reports(),
                self._anchor,
                self._start_poses,
                self._building,
                self._settings,
            )

    def adopt(self, planned: Planned) -> None:
        """Take the result of `plan_snapshot`, unless a later one is already here."""
        with self._lock:
            if not self._planned or planned.revision >= self._planned.revision:
                self._planned = planned

    @property
    def replan_due(self) -> bool:
        with self._lock:
            before = self._planned.reports if self._planned else 0
            return len(self._store) >= max(1, REPLAN_GROWTH * before)

    def guidance(self) -> Guidance:
        """From the last plan; it makes no new one."""
        return self._planned.guidance if self._planned else Guidance(self._building)

    def outcome(self) -> Outcome:
        """From every report stored before the call."""
        planned = self._planned
        if not planned or planned.revision != self.revision:
            planned = plan_snapshot(self.snapshot())
            self.adopt(planned)
        return self.outcome_of(planned)

    def outcome_of(self, planned: Planned) -> Outcome:
        """A plan that is already made, with the devices' figures and hypotheses."""
        with self._lock:
            stats = self._store.stats()
            hypotheses = tuple(h for h in self._hypotheses if h.key.recording in stats)
        return replace(planned.outcome, devices=tuple(stats.values()), hypotheses=hypotheses)

    def contributors(self) -> list[Contributor]:
        return self._store.contributors()

    def _called(self, name: str) -> list[Contributor]:
        everyone = self.contributors()
        found = [one for one in everyone if name in (one.name, one.recording)]
        if not found:
            names = ", ".join(sorted({one.name for one in everyone})) or "none"
            raise SettingsError(f"no contributor is called {name!r}; the survey has {names}")
        return found

    def withdraw(self, name: str) -> int:
        """Erase a device's or one recording's reports, and return how many they were."""
        found = self._called(name)
        recordings = {one.recording for one in found}
        # What it showed of the others' frames stays known; without the anchor, all their places do.
        loses_a_pin = bool(recordings & self._anchor.pins.keys())
        pins = {
            recording: origin
            for recording, origin in align_snapshot(self.snapshot()).origins.items()
            if recording not in recordings
            and (loses_a_pin or origin == Origin() or recording in self._anchor.pins)
        }
        anchor = replace(self._anchor, pins=pins)
        with self._lock:
            self._store.withdraw(recordings, anchor)
            if self._folder:
                self._folder.drop_backup()  # it holds what was to be erased
            self._anchor = anchor
            self.revision += 1
        return sum(one.scans for one in found)

    def readmit(self, name: str) -> None:
        """Take a withdrawn contributor's reports again when it next sends them."""
        for one in self._called(name):
            self._store.readmit(one.recording)
