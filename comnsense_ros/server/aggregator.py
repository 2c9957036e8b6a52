"""The server's last stage: it keeps reports, and turns them into a plan and into guidance."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from comnsense_ros.core.errors import RecordingError, ReportError, SettingsError, StorageError
from comnsense_ros.core.memo import Memo
from comnsense_ros.core.model.grammar import Building, Guidance, Hypothesis
from comnsense_ros.core.model.outcome import DeviceStats, Outcome
from comnsense_ros.core.model.report import Report
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.alignment import StartPose, parse_start_poses
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.corrections.book import CorrectionBook
from comnsense_ros.server.corrections.checks import checked
from comnsense_ros.server.corrections.draft import fingerprint
from comnsense_ros.server.corrections.edits import noon_of
from comnsense_ros.server.store.anchor import Anchor, Origin
from comnsense_ros.server.store.database import Contributor, Store
from comnsense_ros.server.store.folder import SurveyFolder
from comnsense_ros.server.store.intake import Acknowledgement, RateLimit, Status
from comnsense_ros.server.store.validation import read_report

if TYPE_CHECKING:  # planning takes a second to load, and a correction needs none of it
    from comnsense_ros.server.snapshot import Planned, Snapshot

_FULL_DISK_RETRY = 5.0
_HYPOTHESES_KEPT = 5_000


class Aggregator:
    """Any thread may call any method, and planning never holds up `submit`.

    With no `folder` the survey lives in memory. With no `building` it uses the survey's last.
    `anchor` is the recording whose frame a new survey takes; by default the first with a face.
    A `batch` can be run again, so what it replaces stays current until `commit`.
    """

    def __init__(
        self,
        folder: Path | None,
        building: Building | None,
        settings: Settings,
        *,
        anchor: str | None = None,
        fresh: bool = False,
        batch: bool = False,
        rate_limit: RateLimit | None = None,
    ) -> None:
        self._settings, self._named_anchor, self._batch = settings, anchor, batch
        self._rate_limit = rate_limit or RateLimit()
        self._lock = threading.RLock()
        self._book_lock = threading.RLock()
        self._planning_lock = threading.Lock()
        self._planning_memo, self._book_memo = Memo(), Memo()
        self._hypotheses: deque[Hypothesis] = deque(maxlen=_HYPOTHESES_KEPT)
        self._planned: Planned | None = None
        self.revision = 0
        """Rises whenever the plan's inputs change."""
        self.storage_error: StorageError | None = None
        """Why the last report could not be stored."""
        self.notes: list[str] = []
        self._replaced: set[str] = set()
        self._folder = SurveyFolder(folder, fresh, self.notes.append) if folder else None
        self.store = self._folder.store if self._folder else Store(None)
        try:
            self._open(building)
            if not batch:
                self.commit()
        except BaseException:
            self.close(keep=False)
            raise

    def _open(self, building: Building | None) -> None:
        store = self.store
        self._building = building or store.building() or load_building(None)
        stored = {name: StartPose(*at) for name, at in (store.fact("start_poses") or {}).items()}
        self._start_poses = stored | parse_start_poses(self._settings.alignment.start_poses)
        if self._folder and (self._start_poses, self._building) != (stored, store.building()):
            self._folder.begin_draft()
        store.put_fact("start_poses", self._start_poses)
        store.put_fact("building", asdict(self._building))
        self._anchor = store.anchor()
        self._book = CorrectionBook(store)
        if self._folder:
            self._book.inherit_ids(self._folder.database.with_name("plan.json"))
        if self._folder and (count := len(store)):
            self.notes.append(
                f"adding to the survey in {self._folder.database}, which holds {count} scans; "
                "--fresh starts again"
            )

    def __enter__(self) -> Aggregator:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.close(keep=not isinstance(error, RecordingError | SettingsError))

    def commit(self) -> None:
        """End the batch: what it replaced becomes a dated backup."""
        with self._lock:
            if self._folder:
                self._folder.commit()
            self._batch = False

    def close(self, keep: bool = True) -> None:
        """Without `keep`, a survey that an unfinished batch began is removed."""
        with self._lock:
            if self._folder:
                self._folder.release(keep)
                self._folder = None
            self.store.close()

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
        if self.store.is_withdrawn(recording):
            return Acknowledgement(Status.REFUSED, "its recording was withdrawn from the survey")
        anchor = None
        if not self._anchor.pins and report.faces and self._named_anchor in (None, recording):
            anchor = Anchor(report.frame_id, {recording: Origin()})
        replaces = self.store.digest(recording) not in (None, report.settings_digest)
        is_first_time = recording not in self._replaced  # a live map is replaced again and again
        if replaces and self._folder:
            if self._batch:
                self._folder.begin_draft()
            elif is_first_time:  # so that no device can fill the disk
                self._folder.back_up()
                self._replaced.add(recording)
        is_new = self.store.add(report, data, anchor)
        self._anchor, self.storage_error = anchor or self._anchor, None
        if replaces and is_first_time:
            self.notes.append(
                f"{report.device}: settings changed, or its input or comnsense did, "
                "so its reports are replaced"
            )
        self.revision += is_new
        return Acknowledgement(Status.STORED if is_new else Status.DUPLICATE)

    def record_stats(self, recording: str, stats: DeviceStats) -> None:
        """Call it after the recording's first report."""
        self.store.put_stats(recording, stats)

    def record_hypothesis(self, hypothesis: Hypothesis) -> None:
        with self._lock:
            self._hypotheses.append(hypothesis)

    def snapshot(self) -> Snapshot:
        from comnsense_ros.server.snapshot import Snapshot

        with self._lock:
            return Snapshot(
                self.revision,
                self.store.reports(),
                self._anchor,
                self._start_poses,
                self._building,
                self._settings,
                self._book.dates(),
            )

    def adopt(self, planned: Planned) -> None:
        """Take the result of `plan_snapshot`, unless a later one is already here."""
        with self._lock:
            if not self._planned or planned.revision >= self._planned.revision:
                self._planned = planned

    def guidance(self) -> Guidance:
        """From the last plan; it makes no new one."""
        return self._planned.guidance if self._planned else Guidance(self._building)

    def replan(self) -> Planned:
        """From every report stored before the call."""
        from comnsense_ros.server.snapshot import plan_snapshot

        planned = self._planned
        if not planned or planned.revision != self.revision:
            with self._planning_lock, self._planning_memo.in_use():
                planned = plan_snapshot(self.snapshot())
            self.adopt(planned)
        return planned

    def outcome(self) -> Outcome:
        return self.outcome_of(self.replan())

    def outcome_of(self, planned: Planned) -> Outcome:
        """A plan that is already made, with its lasting ids, corrections, checks and figures."""
        outcome = self.publishable(planned)
        self.store_draft()
        return checked(outcome)

    def store_draft(self) -> None:
        with self._book_lock:
            self._book.store_draft()

    def publishable(self, planned: Planned, *, settle: bool = True) -> Outcome:
        """This is the quick part of `outcome_of`. It makes no checks, and stores only the ids.

        A plan from the middle of a batch must not `settle`, or its timing would decide the ids.
        """
        with self._lock:
            stats = self.store.stats()
            hypotheses = tuple(h for h in self._hypotheses if h.key.recording in stats)
        outcome = replace(planned.outcome, devices=tuple(stats.values()), hypotheses=hypotheses)
        with self._book_lock, self._book_memo.in_use():
            return self._book.finish(outcome, planned.fingerprint, settle=settle)

    def stored_outcome(self) -> Outcome:
        """Like `outcome`, but it reuses the survey's last plan while the evidence is the same."""
        with self._book_lock:
            if draft := self._book.draft(fingerprint(self.store.reports(), self._book.dates())):
                return self._book.corrected(draft)
        return self.outcome()

    @property
    def has_plan(self) -> bool:
        with self._book_lock:
            return self._book.draft() is not None

    def edit(self, action: str, arguments: Sequence[str], level: int = 0) -> str:
        """Store a correction to the last plan, or undo one, and say what was done."""
        with self._book_lock:
            dates = self._book.dates()
            done = self._book.edit(action, arguments, level)
            with self._lock:
                self.revision += dates != self._book.dates()
        return done

    def give_date(self, recordings: Collection[str], day: str) -> None:
        for one in self.store.called(recordings):
            if self._book.dates().get(one.recording) != noon_of(day):
                is_unique = len(self.store.called([one.name])) == 1
                self.edit("date", (one.name if is_unique else one.recording, day))

    def contributors(self) -> list[Contributor]:
        return self.store.contributors()

    def _called(self, name: str) -> list[Contributor]:
        if not (found := self.store.called([name])):
            names = ", ".join(sorted({one.name for one in self.contributors()})) or "none"
            raise SettingsError(f"no contributor is called {name!r}; the survey has {names}")
        return found

    def withdraw(self, name: str) -> int:
        """Erase a device's or one recording's reports, from the backups too, and count them."""
        from comnsense_ros.server.snapshot import align_snapshot

        recordings = {one.recording for one in self.store.called([name])}
        with self._lock:
            earlier = self._folder.erase_from_backups({name, *recordings}) if self._folder else 0
        if earlier and not recordings:
            return earlier
        found = self._called(name)
        # What it showed of the others' frames stays known; without the anchor, all their places do.
        loses_a_pin = bool(recordings & self._anchor.pins.keys())
        pins = {
            recording: origin
            for recording, origin in align_snapshot(self.snapshot()).origins.items()
            if recording not in recordings
            and (loses_a_pin or origin == Origin() or recording in self._anchor.pins)
        }
        anchor = replace(self._anchor, pins=pins)
        with self._book_lock, self._lock:
            self.store.withdraw(recordings, anchor)
            self._book = CorrectionBook(self.store)
            self._anchor = anchor
            self.revision += 1
        return sum(one.scans for one in found)

    def readmit(self, name: str) -> None:
        """Take a withdrawn contributor's reports again when it next sends them."""
        for one in self._called(name):
            self.store.readmit(one.recording)
