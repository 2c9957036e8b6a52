"""The server's last stage: it keeps reports, and turns them into a plan and into guidance."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from comnsense_ros.core.errors import RecordingError, ReportError, SettingsError, StorageError
from comnsense_ros.core.garbage import uncollected
from comnsense_ros.core.memo import Memo
from comnsense_ros.core.model.grammar import Building, Guidance, Hypothesis
from comnsense_ros.core.model.outcome import DeviceStats, Outcome
from comnsense_ros.core.model.report import Report
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.alignment import StartPose, parse_start_poses
from comnsense_ros.core.settings.files import changes_of
from comnsense_ros.core.storage.files import Tell, warn
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.archive import Archive
from comnsense_ros.server.corrections.book import CorrectionBook
from comnsense_ros.server.corrections.draft import fingerprint
from comnsense_ros.server.corrections.edits import noon_of
from comnsense_ros.server.store import erasure
from comnsense_ros.server.store.anchor import Anchor, Origin
from comnsense_ros.server.store.database import FILE_NAME, Contributor, Store
from comnsense_ros.server.store.folder import SurveyFolder
from comnsense_ros.server.store.intake import Acknowledgement, RateLimit, Status
from comnsense_ros.server.store.settings import (
    KeptInput,
    kept_inputs,
    last_used,
    lasting,
    of_survey,
)
from comnsense_ros.server.store.validation import read_report

if TYPE_CHECKING:  # planning takes a second to load, and a correction needs none of it
    from comnsense_ros.server.snapshot import Planned, Snapshot

_FULL_DISK_RETRY = 5.0
_HYPOTHESES_KEPT = 5_000
_PATROLS = "draft_patrols"  # a fact that the store forgets with the draft
_WITHDRAWN = "it was withdrawn from the survey; see `comnsense contributors --readmit`"
_OTHER_FRAME = (
    "it would replace a walk that corrections rest on, and lies elsewhere; "
    "add it with `comnsense map`, which places it on that walk first"
)


class Aggregator:
    """A survey's server. Any thread may call any method, and planning never holds up `submit`.

    With no `folder` the survey lives in memory. With no `building` it uses the survey's last.
    `anchor` is the recording whose frame a new survey takes; by default the first with a face.
    A `batch` can be run again, so what it replaces stays current until `commit`.
    With `copy`, it works on a copy of the folder's survey in memory, and writes nothing.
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
        copy: bool = False,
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
        self.erased: list[str] = []
        """A line for each file that opening changed, to finish a withdrawal."""
        self._replaced: set[str] = set()
        self._before: Snapshot | None = None
        """The survey before the batch replaced any reports, until those are placed on it."""
        self._folder = (
            SurveyFolder(folder, fresh, self.notes.append) if folder and not copy else None
        )
        database = folder / FILE_NAME if folder else None
        self.store = self._folder.store if self._folder else Store(database, copy=copy)
        try:
            self._open(folder, building)
            if not batch:
                self.commit()
        except BaseException:
            self.close(keep=False)
            raise

    def _open(self, folder: Path | None, building: Building | None) -> None:
        store = self.store
        if self._folder:
            erasure.finish(self._folder, self.erased.append)
        self.notes += self.erased
        self._building = building or store.building() or load_building(None)
        self._earlier_starts = store.start_poses()
        self._start_poses = self._starts_with(
            parse_start_poses(self._settings.alignment.start_poses)
        )
        settings, inputs = lasting(changes_of(self._settings)), kept_inputs(store, folder)
        was = self._earlier_starts, store.building(), of_survey(last_used(store, folder))
        if was != (self._start_poses, self._building, of_survey(settings)):
            self._begin_draft()
            store.change_premises(start_poses=self._start_poses, building=asdict(self._building))
        store.put_fact("inputs", inputs)
        store.put_fact("settings", settings)
        self._anchor = store.anchor()
        self._book = CorrectionBook(store)
        if folder:
            self._book.inherit_ids(folder / "plan.json")
        if self._folder and (count := len(store)):
            self.notes.append(
                f"adding to the survey in {self._folder.database}, which holds {count} scans; "
                "--fresh starts again"
            )

    def _starts_with(self, given: Mapping[str, StartPose]) -> dict[str, StartPose]:
        """A device's new start pose also replaces those of its recordings."""
        outdated = {one.recording for one in self.store.called(given)}
        return {k: v for k, v in self.store.start_poses().items() if k not in outdated} | {**given}

    def _begin_draft(self) -> None:
        if self._folder:
            self._folder.begin_draft()

    def expect(self, marks: Mapping[str, str], inputs: Mapping[str, KeptInput]) -> None:
        """Remember by which marks a batch's recordings are known, and the settings of each."""
        kept = kept_inputs(self.store, None)
        if any(id_ in kept and kept[id_]["settings"] != inputs[id_]["settings"] for id_ in inputs):
            self._begin_draft()
        self.store.add_marks(marks)
        self.store.put_fact(
            "inputs", {k: v for k, v in kept.items() if k not in inputs} | {**inputs}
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
        if self.store.refuses(recording, report.device):
            return Acknowledgement(Status.REFUSED, _WITHDRAWN)
        anchor = None
        if not self._anchor.pins and report.faces and self._named_anchor in (None, recording):
            anchor = Anchor(report.frame_id, {recording: Origin()})
        replaces = self.store.digest(recording) not in (None, report.settings_digest)
        is_first_time = recording not in self._replaced  # a live map is replaced again and again
        if replaces and self._batch:
            self._begin_draft()
            self._before = self._before or self.snapshot()
        elif replaces and self._moves_corrections(report):
            return Acknowledgement(Status.REFUSED, _OTHER_FRAME)
        elif replaces and is_first_time and self._folder:  # so that no device can fill the disk
            self._folder.back_up()
        if replaces:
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

    def _moves_corrections(self, report: Report) -> bool:
        """Whether a replacing report lies elsewhere than the walk that corrections are tied to."""
        from comnsense_ros.server.replacement import coincide

        recording = report.key.recording
        if not (len(report.trace) and self._book.is_tied_to(recording)):
            return False
        return not coincide([*map(read_report, self.store.reports_of(recording))], [report])

    def place_replacements(self) -> None:
        """Call it when a batch has all its reports. See `replacement.py`."""
        if not self._before:
            return
        from comnsense_ros.server.replacement import reframing

        names = {one.recording: one.name for one in self.contributors()}
        given = parse_start_poses(self._settings.alignment.start_poses)
        told = {i: at for i in self._replaced if (at := given.get(i) or given.get(names[i]))}
        before = replace(self._before, start_poses=self._earlier_starts)
        change = reframing(before, self.snapshot(), self._replaced, told)
        for name in (names[id_] for id_ in change.lost if self._book.is_tied_to(id_)):
            raise RecordingError(
                f"{name}: does not match what it would replace, so corrections would land on other "
                f"rooms; say where it lies with --start-pose {name}=X,Y,YAW, add it from another "
                "path, or use --fresh"
            )
        with self._book_lock, self._lock:
            if change.frames or change.lost:
                self._book.reframe(
                    lambda at: at.reframed(change.motion, change.frames), change.lost
                )
                self._building = change.after.building
                self.relocate(change.after.anchor, change.after.start_poses)
            self.notes += change.notes(names)
            self._before = None
            self.revision += 1

    def relocate(self, anchor: Anchor, start_poses: Mapping[str, StartPose]) -> None:
        """Change where recordings are said to lie."""
        with self._book_lock, self._lock:
            self.store.change_premises(
                anchor=asdict(anchor), start_poses=start_poses, building=asdict(self._building)
            )
            self._anchor, self._start_poses = anchor, dict(start_poses)
            self._book.forget_draft()
            self.revision += 1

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
                self._planned.patrols if self._planned else self.store.fact(_PATROLS) or {},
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

        self.place_replacements()
        if self._planned and self._planned.revision == self.revision:
            return self._planned
        # After the first plan, the memo has all that the archive would.
        archive = Archive(self.store) if self._folder and not self._planned else None
        recalling = archive.in_use() if archive else nullcontext()
        with self._planning_lock, self._planning_memo.in_use(), recalling:
            planned = plan_snapshot(self.snapshot())
        with self._lock:
            if archive and planned.revision == self.revision:  # so nobody withdrew meanwhile
                archive.save()
            self.adopt(planned)
        return planned

    def outcome(self) -> Outcome:
        return self.outcome_of(self.replan())

    def outcome_of(self, planned: Planned) -> Outcome:
        """A plan that is already made, with its lasting ids, corrections, checks and figures."""
        outcome = self.publishable(planned, check=True)
        self.store_draft()
        return outcome

    def store_draft(self) -> None:
        with self._book_lock:
            self._book.store_draft()
            if self._planned and self._planned.patrols:
                self.store.put_fact(_PATROLS, self._planned.patrols)

    @uncollected()
    def publishable(self, planned: Planned, *, settle: bool = True, check: bool = False) -> Outcome:
        """`outcome_of` without storing the plan, which is slow. Only the ids are stored.

        A plan from the middle of a batch must not `settle`, or its timing would decide the ids.
        """
        with self._lock:
            stats = self.store.stats()
            hypotheses = tuple(h for h in self._hypotheses if h.key.recording in stats)
        outcome = replace(planned.outcome, devices=tuple(stats.values()), hypotheses=hypotheses)
        with self._book_lock, self._book_memo.in_use():
            return self._book.finish(
                outcome, planned.fingerprint, settle=settle and not self._before, check=check
            )

    def stored_outcome(self) -> Outcome:
        """Like `outcome`, but it reuses the survey's last plan while the evidence is the same."""
        with self._book_lock:
            if draft := self._book.draft(fingerprint(self.store.reports(), self._book.dates())):
                outcome = self._book.corrected(draft)
                self._book.store_draft()
                return replace(outcome, devices=tuple(self.store.stats().values()))
        return self.outcome()

    def planned_revision(self) -> str:
        """The store's revision, or none if reports have come since the last plan."""
        with self._lock:
            is_behind = self._planned and self._planned.revision != self.revision
            return "" if is_behind else self.store.revision()

    @property
    def has_plan(self) -> bool:
        with self._book_lock:
            return self._book.draft() is not None

    def edit(self, action: str, arguments: Sequence[str], level: int = 0) -> str:
        """Store a correction to the last plan, or undo one, and say what was done."""
        with self._book_lock:
            dates, placings = self._book.dates(), self._book.placings()
            done = self._book.edit(action, arguments, level)
            for undone in (one for one in placings if one not in self._book.placings()):
                starts = {**self._start_poses, **undone.replaced}
                self.relocate(self._anchor, {key: at for key, at in starts.items() if at})
            with self._lock:
                self.revision += dates != self._book.dates()
        return done

    def note_placing(self, arguments: Sequence[str], before: Mapping[str, StartPose]) -> int:
        """List the change from these start poses as a correction, and give its number."""
        with self._book_lock:
            return self._book.note_placing(arguments, before, self._start_poses)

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

    def withdraw(self, name: str, tell: Tell = warn) -> int:
        """Erase a device's or one recording's reports, from the backups too, and count them.

        `tell` gets a line for each other file that is changed.
        """
        from comnsense_ros.server.snapshot import anchor_without

        found = self.store.called([name])
        if self._folder and not found:
            found = erasure.only_in_backups(self._folder.database.parent, name)
        found = found or self._called(name)
        recordings = {one.recording for one in found}
        anchor = anchor_without(self.snapshot(), recordings)
        with self._book_lock, self._lock:
            self.store.withdraw(recordings, anchor, name)
            self._book = CorrectionBook(self.store)
            self._anchor = anchor
            self.revision += 1
            if self._folder:
                erasure.finish(self._folder, tell)
        return sum(one.scans for one in found)

    def readmit(self, name: str) -> None:
        """Take a withdrawn contributor's reports again when it next sends them."""
        for one in self._called(name):
            self.store.readmit(one.recording)
