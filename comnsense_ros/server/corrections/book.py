"""A survey's ids and corrections, and the last plan that they were applied to."""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.settings.alignment import StartPose
from comnsense_ros.server.corrections.applying import (
    Applied,
    apply_edits,
    apply_to_plan,
    difference,
    storey_of,
    without,
)
from comnsense_ros.server.corrections.edits import Edit, noon_of, parse_edit
from comnsense_ros.server.corrections.ids import (
    IdRegister,
    Known,
    Storey,
    absent,
    ids_between,
    register_from_plan_file,
)
from comnsense_ros.server.corrections.places import ScanFrames, TiedShape
from comnsense_ros.server.corrections.records import from_record
from comnsense_ros.server.corrections.shelf import LOOSE, Shelf, draft_record
from comnsense_ros.server.corrections.storey import CorrectedStorey, history_of
from comnsense_ros.server.corrections.tying import tied
from comnsense_ros.server.store.database import Store

MOST_CORRECTIONS = 5_000


@dataclass(frozen=True)
class _Edits:
    last_number: int = 0
    kept: tuple[Edit, ...] = ()


StartPoses = Mapping[str, StartPose]
Storeys = dict[int, CorrectedStorey]


class CorrectionBook:
    """A survey's ids, corrections and draft, kept in its store. One thread may use it at a time.

    Each step is done storey by storey, and only for those whose draft or corrections changed.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._shelf = store, Shelf(store)
        self._edits = from_record(_Edits, store.fact("corrections") or {})
        self.forget_draft()

    def forget_draft(self) -> None:
        """Drop the plan in memory, after the store has dropped its own."""
        self._draft: Outcome | None = None
        self._storeys: Storeys = {}
        self._inputs, self._is_stored = "", True
        self._spared: Collection[str] = ()
        """The stored parts of a storey before the last edit, which make its undo quick."""

    @staticmethod
    def stamp_of(store: Store) -> str:
        """A token that changes with every plan and every correction that is stored."""
        return str(store.fact("stamp") or "")

    def inherit_ids(self, plan_file: Path) -> None:
        """Start the register, with the ids of the file if the survey is older than registers."""
        if self._store.fact("ids") is None:
            register, known = IdRegister(), list[Known]()
            if len(self._store):
                register, known = register_from_plan_file(plan_file)
            self._shelf.put_known(register, {LOOSE: known})

    def dates(self) -> dict[str, float]:
        """By recording: when a person says that it was made."""
        return {e.recording: noon_of(e.arguments[1]) for e in self._edits.kept if e.recording}

    def draft(self, inputs: str | None = None) -> Outcome | None:
        """The last plan before its corrections, if it was made from `inputs`."""
        if self._draft is None and (stored := self._shelf.draft(inputs)):
            self._inputs, draft, storeys = stored
            self._storeys = self._with_edits(draft, storeys, self._shelf.register())
            self._draft = draft
        return self._draft if inputs in (None, self._inputs) else None

    def finish(
        self, outcome: Outcome, inputs: str, *, settle: bool, check: bool = False
    ) -> Outcome:
        """Give a new plan its ids and corrections. With `settle`, later plans build on it."""
        register, withdrawn = self._shelf.register(), self._store.withdrawn()
        named, known = self._identified(outcome, register, withdrawn)
        register.survey = register.survey or min(outcome.plan.contributors, default="")
        ids: dict[str, str] = {}
        for level, storey in zip(outcome.plan.levels, named, strict=True):
            if any(one.level == level.index for one in outcome.changes):
                ids |= ids_between(level, storey.level)
        levels = tuple(one.level for one in named)
        outcome = replace(
            outcome,
            plan=replace(outcome.plan, levels=levels, survey_id=register.survey),
            changes=tuple(replace(one, id=one.id and ids[one.id]) for one in outcome.changes),
        )
        storeys = self._with_edits(outcome, named, register)
        if settle and not withdrawn & outcome.plan.contributors.keys():
            edits = _updated(self._edits, storeys.values())
            changed = {"corrections": edits} if edits != self._edits else {}
            self._shelf.put_known(register, known, **changed)
            self._draft, self._storeys, self._edits = outcome, storeys, edits
            self._inputs, self._is_stored = inputs, False
        return self._finished(outcome, storeys, check)

    def _identified(
        self, outcome: Outcome, register: IdRegister, withdrawn: set[str]
    ) -> tuple[list[Storey], dict[str, list[Known]]]:
        """The storeys with lasting ids, and the features to remember of those that changed."""
        by_key = {scan.report.key: scan for scan in outcome.scans}
        named, changed, outdated = {}, [], dict(register.revisions)
        for level in outcome.plan.levels:
            scans = tuple(by_key[key] for key in level.scans if key in by_key)
            held, revision = self._storeys.get(level.index), outdated.get(str(level.index), "")
            last = held.draft if held else self._shelf.storey(revision)
            if last and last.revision == revision and last.is_drawn_as(level, scans):
                named[level.index] = replace(last, scans=scans, drawn=level)
                del outdated[str(level.index)]
            else:
                changed.append((level, scans))
        known: dict[str, list[Known]] = {index: [] for index in outdated}
        if changed or outdated or not named:
            earlier, frames = self._shelf.known(outdated), ScanFrames(outcome.plan, outcome.scans)
            for level, scans in changed:
                new, known[str(level.index)] = register.identify(level, earlier, frames)
                named[level.index] = Storey(uuid.uuid4().hex, new, scans, level)
            known[LOOSE] = absent(earlier, (k for own in known.values() for k in own), withdrawn)
        register.revisions = {str(index): one.revision for index, one in named.items()}
        return [named[level.index] for level in outcome.plan.levels], known

    def _with_edits(self, draft: Outcome, named: Sequence[Storey], register: IdRegister) -> Storeys:
        frames, edits, storeys = ScanFrames(draft.plan, draft.scans), defaultdict(list), {}
        for edit in self._edits.kept:
            edits[storey_of(edit, frames)].append(edit)
        for one in named:
            held, own = self._storeys.get(one.level.index), edits[one.level.index]
            if held and held.history == history_of(one, own, draft):
                held.draft = one
            elif not (held := CorrectedStorey.stored(one, own, draft, self._shelf)):
                applied = apply_edits(Applied(one.level), own, frames, register)
                held = CorrectedStorey(one, applied, draft, self._shelf)
            storeys[one.level.index] = held
        return storeys

    def corrected(self, draft: Outcome) -> Outcome:
        """The result of `draft` with its corrections and checks. Nothing is stored."""
        return self._finished(draft, self._storeys, check=True)

    def _finished(self, draft: Outcome, storeys: Storeys, check: bool) -> Outcome:
        plan = replace(draft.plan, levels=tuple(one.level for one in storeys.values()))
        states = {s.number: s for one in storeys.values() for s in one.applied.states}
        if others := [edit for edit in self._edits.kept if edit.number not in states]:
            frames = ScanFrames(draft.plan, draft.scans)
            for edit in others:
                plan, states[edit.number] = apply_to_plan(plan, edit, frames)
        checks = [found for one in storeys.values() if check for found in one.checks]
        return replace(
            draft,
            plan=plan,
            corrections=tuple(states[edit.number] for edit in self._edits.kept),
            checks=tuple(sorted(checks, key=lambda found: -found.area.area)),
        )

    def store_draft(self) -> None:
        """Store the last settled plan, so that other processes can read it."""
        if self._draft:
            self._store_with(self._storeys, self._spared)

    def _store_with(self, storeys: Storeys, spared: Collection[str], **facts: object) -> None:
        if self._draft and not self._is_stored:
            named = [one.draft for one in storeys.values()]
            facts["draft"] = draft_record(self._draft, self._inputs, named)
        parts = {name: make for one in storeys.values() for name, make in one.parts().items()}
        self._shelf.put_parts(parts, spared, **facts)
        self._storeys, self._spared, self._is_stored = storeys, spared, True

    def is_tied_to(self, recording: str) -> bool:
        """Whether the place of any correction rests on the recording."""
        edits = self._edits.kept
        places = [*(edit.line for edit in edits), *(t.place for e in edits for t in e.targets)]
        return any(place and recording in place.recordings for place in places)

    def reframe(self, change: Callable[[TiedShape], TiedShape], lost: Collection[str]) -> None:
        """Change every stored place, and forget the ids that rest only on `lost` recordings."""

        def changed(features: Sequence[Known]) -> tuple[Known, ...]:
            return tuple(replace(one, place=change(one.place)) for one in features)

        register = self._shelf.register()
        known = self._shelf.known(register.revisions)
        kept = [k for k in known if not k.place.ties or k.place.recordings.difference(lost)]
        edits = tuple(
            replace(
                e, targets=changed(e.targets), made=changed(e.made), line=e.line and change(e.line)
            )
            for e in self._edits.kept
        )
        rows = {**dict.fromkeys(register.revisions, ()), LOOSE: changed(kept)}
        corrections = replace(self._edits, kept=edits)
        self._shelf.put_known(replace(register, revisions={}), rows, corrections=corrections)
        self._edits = corrections

    def note_placing(self, arguments: Sequence[str], old: StartPoses, new: StartPoses) -> int:
        """Give a change of start poses the next number, by which it can be undone."""
        replaced = {key: old.get(key) for key in {*old, *new} if old.get(key) != new.get(key)}
        edit = Edit(self._edits.last_number + 1, "place", tuple(arguments), replaced=replaced)
        edits = _Edits(edit.number, (*self._edits.kept, edit))
        self._store_edits(edits, self._shelf.register(), None)
        return edit.number

    def placings(self) -> list[Edit]:
        return [edit for edit in self._edits.kept if edit.replaced]

    def edit(self, action: str, arguments: Sequence[str], level: int) -> str:
        return self._undo(arguments) if action == "undo" else self._add(action, arguments, level)

    def _add(self, action: str, arguments: Sequence[str], level: int) -> str:
        """Store a correction that fits the last plan, or else raise and change nothing."""
        if len(self._edits.kept) >= MOST_CORRECTIONS:
            raise CorrectionError(f"a survey holds {MOST_CORRECTIONS} corrections; undo some first")
        edit = parse_edit(self._edits.last_number + 1, action, arguments)
        if action == "date":
            edit = replace(edit, recording=self._recording_called(edit.arguments[0]))
        register, done = self._shelf.register(), f"correction {edit.number}: {edit.text}"
        changed = None
        if draft := self.draft():
            frames = ScanFrames(draft.plan, draft.scans)
            checks = self.corrected(draft).checks if action == "dismiss" else ()
            levels = [one.applied.level for one in self._storeys.values()]
            edit = tied(edit, levels, level, frames, checks)
            if (index := storey_of(edit, frames)) is None:
                problem = apply_to_plan(draft.plan, edit, frames)[1].problem
            else:
                before = self._storeys[index]
                after = apply_edits(before.applied, [edit], frames, register)
                changed = CorrectedStorey(before.draft, after, draft, self._shelf)
                if not (problem := after.states[-1].problem):
                    done += difference(before.applied.level, after.level, edit)
            if problem:
                raise CorrectionError(problem)
        elif action not in ("date", "project"):
            raise CorrectionError("the survey has no plan yet")
        self._store_edits(_Edits(edit.number, (*self._edits.kept, edit)), register, changed)
        return done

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
        for later in self.placings():
            if later.number > edit.number and later.replaced.keys() & edit.replaced.keys():
                raise CorrectionError(f"correction {later.number} placed it again; undo that first")
        register, done = self._shelf.register(), f"correction {edit.number} is undone: {edit.text}"
        edits = replace(self._edits, kept=tuple(e for e in self._edits.kept if e is not edit))
        changed = None
        if draft := self.draft():
            frames = ScanFrames(draft.plan, draft.scans)
            if (index := storey_of(edit, frames)) is not None:
                before = self._storeys[index]
                own = [one for one in before.applied.edits if one.number != edit.number]
                changed = CorrectedStorey.stored(before.draft, own, draft, self._shelf)
                if not changed:
                    level, own = before.draft.level, list(before.applied.edits)
                    after = without(edit.number, level, own, frames, register)
                    changed = CorrectedStorey(before.draft, after, draft, self._shelf)
                if changed.applied.level == before.applied.level and edit.action != "dismiss":
                    done += "; the plan stays the same"
        self._store_edits(edits, register, changed)
        return done

    def _store_edits(
        self, edits: _Edits, register: IdRegister, changed: CorrectedStorey | None
    ) -> None:
        storeys, spared = dict(self._storeys), self._spared
        if changed:
            spared = storeys[changed.draft.level.index].parts().keys()
            storeys[changed.draft.level.index] = changed
        edits = _updated(edits, storeys.values())
        ids = {**(self._store.fact("ids") or {}), "issued": register.issued}
        self._store_with(storeys, spared, corrections=edits, ids=ids)
        self._edits = edits

    def _recording_called(self, name: str) -> str:
        everyone = [one for one in self._store.contributors() if not one.withdrawn]
        found = [one.recording for one in everyone if name in (one.name, one.recording)]
        if len(found) > 1:
            raise CorrectionError(f"{name} made several recordings; name one of {', '.join(found)}")
        if not found:
            names = ", ".join(sorted({one.name for one in everyone})) or "none"
            raise CorrectionError(f"no contributor is called {name!r:.40}; the survey has {names}")
        return found[0]


def _updated(edits: _Edits, storeys: Iterable[CorrectedStorey]) -> _Edits:
    """The corrections as they were applied, which may have issued them ids or tied them anew."""
    applied = {edit.number: edit for one in storeys for edit in one.applied.edits}
    return replace(edits, kept=tuple(applied.get(edit.number, edit) for edit in edits.kept))
