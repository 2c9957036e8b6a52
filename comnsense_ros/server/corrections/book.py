"""A survey's ids and corrections, and the last plan that they were applied to."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Plan, Space
from comnsense_ros.server.corrections.applying import Applied, apply_edits, without
from comnsense_ros.server.corrections.checks import checked
from comnsense_ros.server.corrections.edits import Edit, noon_of, parse_edit
from comnsense_ros.server.corrections.features import features_of
from comnsense_ros.server.corrections.ids import IdRegister, Known, register_from_plan_file
from comnsense_ros.server.corrections.patches import Patch
from comnsense_ros.server.corrections.places import ScanFrames, TiedShape
from comnsense_ros.server.corrections.records import from_record
from comnsense_ros.server.corrections.shelf import Shelf
from comnsense_ros.server.corrections.tying import tied
from comnsense_ros.server.guidance.poses import with_poses
from comnsense_ros.server.store.database import Store
from comnsense_ros.server.store.validation import read_report

MOST_CORRECTIONS = 5_000
_MOST_NAMED = 6  # ids in a line that says what a correction did


@dataclass(frozen=True)
class _Edits:
    last_number: int = 0
    kept: tuple[Edit, ...] = ()


class CorrectionBook:
    """It keeps all of this among the store's facts. One thread may use it at a time."""

    def __init__(self, store: Store) -> None:
        self._store, self._shelf = store, Shelf(store)
        self._edits = from_record(_Edits, store.fact("corrections") or {})
        self._draft: Outcome | None = None
        self._applied: Applied | None = None
        """The draft with the corrections, so that a new one costs the same whatever came before."""
        self._inputs, self._is_stored = "", True

    @staticmethod
    def stamp_of(store: Store) -> str:
        """It changes with every plan and every correction that is stored."""
        return str(store.fact("stamp") or "")

    def inherit_ids(self, plan_file: Path) -> None:
        """Start the register, with the ids of the file if the survey is older than registers."""
        if self._store.fact("ids") is None:
            register = register_from_plan_file(plan_file) if len(self._store) else IdRegister()
            self._shelf.put_register(register)

    def dates(self) -> dict[str, float]:
        """By recording: when a person says that it was made."""
        return {e.recording: noon_of(e.arguments[1]) for e in self._edits.kept if e.recording}

    def draft(self, inputs: str | None = None) -> Outcome | None:
        """The last plan before its corrections, if it was made from `inputs`."""
        if self._draft is None and (draft := self._shelf.draft(inputs)):
            reports = self._store.reports({pose.key for pose in draft.poses})
            self._draft, self._inputs = draft.with_scans(map(read_report, reports)), draft.inputs
        return self._draft if inputs in (None, self._inputs) else None

    def finish(self, outcome: Outcome, inputs: str, *, settle: bool) -> Outcome:
        """Give a new plan its ids and corrections. With `settle`, later plans build on it."""
        register, frames = self._shelf.register(), ScanFrames(outcome.plan, outcome.scans)
        outcome = register.identify(outcome, frames)
        if withdrawn := self._store.withdrawn():
            register.forget(withdrawn)
        applied = apply_edits(Applied(outcome.plan), self._edits.kept, frames, register)
        if settle and not withdrawn & outcome.plan.contributors.keys():
            self._keep(register, replace(self._edits, kept=applied.edits))
            self._draft, self._applied = outcome, applied
            self._inputs, self._is_stored = inputs, False
        return _finished(outcome, applied)

    def store_draft(self) -> None:
        """This lets other processes read the last plan that was settled."""
        if self._draft and not self._is_stored:
            patch = Patch.of(self._draft.plan, self._current(self._draft, self._shelf.counter()))
            self._shelf.put_draft(self._draft, self._inputs, patch)
            self._is_stored = True

    def corrected(self, draft: Outcome) -> Outcome:
        """It takes the result of `draft`. Nothing is stored, so this may run beside a server."""
        return checked(_finished(draft, self._current(draft, self._shelf.counter())))

    def _current(self, draft: Outcome, counter: IdRegister) -> Applied:
        if not self._applied and self._is_stored and (patch := self._shelf.patch()):
            self._applied = patch.onto(draft.plan, self._edits.kept)
        frames = ScanFrames(draft.plan, draft.scans)
        return self._applied or apply_edits(Applied(draft.plan), self._edits.kept, frames, counter)

    def is_tied_to(self, recording: str) -> bool:
        """Whether the place of any correction rests on the recording."""
        edits = self._edits.kept
        places = [*(edit.line for edit in edits), *(t.place for e in edits for t in e.targets)]
        return any(place and recording in place.recordings for place in places)

    def reframe(self, change: Callable[[TiedShape], TiedShape], lost: Collection[str]) -> None:
        """Change every stored place, and forget the ids that rest only on `lost` recordings."""

        def changed(features: Sequence[Known]) -> tuple[Known, ...]:
            return tuple(replace(one, place=change(one.place)) for one in features)

        old = self._shelf.register()
        kept = [k for k in old.known if not k.place.ties or k.place.recordings.difference(lost)]
        edits = tuple(
            replace(
                e, targets=changed(e.targets), made=changed(e.made), line=e.line and change(e.line)
            )
            for e in self._edits.kept
        )
        self._keep(
            IdRegister(old.survey, old.issued, changed(kept)), replace(self._edits, kept=edits)
        )
        self._applied = None

    def forget_draft(self) -> None:
        """Call it when the store has dropped its plan."""
        self._draft = self._applied = None
        self._is_stored, self._shelf = True, Shelf(self._store)

    def edit(self, action: str, arguments: Sequence[str], level: int) -> str:
        return self._undo(arguments) if action == "undo" else self._add(action, arguments, level)

    def _add(self, action: str, arguments: Sequence[str], level: int) -> str:
        """Store a correction that fits the last plan, or else raise and change nothing."""
        if len(self._edits.kept) >= MOST_CORRECTIONS:
            raise CorrectionError(f"a survey holds {MOST_CORRECTIONS} corrections; undo some first")
        edit = parse_edit(self._edits.last_number + 1, action, arguments)
        if action == "date":
            edit = replace(edit, recording=self._recording_called(edit.arguments[0]))
        counter = self._shelf.counter()
        if not (draft := self.draft()):
            if action not in ("date", "project"):
                raise CorrectionError("the survey has no plan yet")
            self._store_edits(_Edits(edit.number, (*self._edits.kept, edit)), counter, None)
            return f"correction {edit.number}: {edit.text}"
        before, frames = self._current(draft, counter), ScanFrames(draft.plan, draft.scans)
        checks = self.corrected(draft).checks if action == "dismiss" else ()
        edit = tied(edit, before.plan, level, frames, checks)
        after = apply_edits(before, [edit], frames, counter)
        if problem := after.states[-1].problem:
            raise CorrectionError(problem)
        self._store_edits(_Edits(edit.number, after.edits), counter, after)
        return f"correction {edit.number}: {edit.text}{_difference(before.plan, after.plan, edit)}"

    def _undo(self, arguments: Sequence[str]) -> str:
        """Take back the correction with this number, or the last one."""
        if not self._edits.kept:
            raise CorrectionError("the survey has no corrections to undo")
        wanted = " ".join(arguments).strip() or str(self._edits.kept[-1].number)
        edit = next((one for one in self._edits.kept if str(one.number) == wanted), None)
        if edit is None:
            raise CorrectionError(
                f"there is no correction {wanted!r:.40}; `list` shows the numbers"
            )
        counter, done = self._shelf.counter(), f"correction {edit.number} is undone: {edit.text}"
        kept, after = tuple(one for one in self._edits.kept if one is not edit), None
        if draft := self.draft():
            before, frames = self._current(draft, counter), ScanFrames(draft.plan, draft.scans)
            after = without(edit, draft.plan, self._edits.kept, frames, counter)
            kept = after.edits
            if after.plan == before.plan and edit.action not in ("date", "dismiss"):
                done += "; the plan stays the same"
        self._store_edits(replace(self._edits, kept=kept), counter, after)
        return done

    def _store_edits(self, edits: _Edits, counter: IdRegister, applied: Applied | None) -> None:
        draft = self._draft if self._is_stored else None
        patch = Patch.of(draft.plan, applied) if draft and applied else None
        self._shelf.put_corrections(edits, counter, patch)
        self._edits, self._applied = edits, applied

    def _recording_called(self, name: str) -> str:
        everyone = [one for one in self._store.contributors() if not one.withdrawn]
        found = [one.recording for one in everyone if name in (one.name, one.recording)]
        if len(found) > 1:
            raise CorrectionError(f"{name} made several recordings; name one of {', '.join(found)}")
        if not found:
            names = ", ".join(sorted({one.name for one in everyone})) or "none"
            raise CorrectionError(f"no contributor is called {name!r:.40}; the survey has {names}")
        return found[0]

    def _keep(self, register: IdRegister, edits: _Edits) -> None:
        self._shelf.put_register(register, corrections=edits)
        self._edits = edits


def _finished(draft: Outcome, applied: Applied) -> Outcome:
    return replace(draft, plan=with_poses(applied.plan, draft.scans), corrections=applied.states)


def _difference(before: Plan, after: Plan, edit: Edit) -> str:
    old, new = (
        {one.id: one for level in plan.levels for _, one in features_of(level)}
        for plan in (before, after)
    )
    lists = {"new": [i for i in new if i not in old], "gone": [i for i in old if i not in new]}
    if edit.action == "merge":
        was, now = old[edit.targets[0].id], new[edit.targets[0].id]
        if isinstance(was, Space) and isinstance(now, Space) and was.status != now.status:
            lists["inferred until you confirm it"] = [now.id]
    if edit.action == "split" and not any(isinstance(new[i], Space) for i in lists["new"]):
        lists["still one space, until you cut its other arm too"] = [edit.targets[0].id]
    return "".join(f"; {word}: {_some(ids)}" for word, ids in lists.items() if ids)


def _some(ids: Sequence[str]) -> str:
    more = len(ids) - _MOST_NAMED
    return ", ".join(ids[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
