"""The ids and the draft among a survey's facts. Only their changed parts are read and written.

`ids/N/ID` is a feature of storey N in the last plan, and `ids/ID` any other. `draft/NAME` is a part
of the plan that never changes under its name.
"""

from __future__ import annotations

import uuid
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.server.corrections.draft import (
    LAYOUT_VERSION,
    DraftRecord,
    ScanRecord,
    StoreyRecord,
    records_of,
)
from comnsense_ros.server.corrections.ids import IdRegister, Known, Storey
from comnsense_ros.server.corrections.records import from_record, to_json
from comnsense_ros.server.store.database import Store

T = TypeVar("T")
LOOSE = ""
"""In place of a storey's index: the features that no storey of the last plan has."""
_DECODED: WeakValueDictionary[str, Storey] = WeakValueDictionary()
"""By revision. `comnsense view` opens the survey for each edit, and need not decode it again."""


class Shelf:
    """It caches what it has read, so a process that writes must be the only one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, dict[str, Known]] = {}

    def register(self) -> IdRegister:
        """A copy of the stored register."""
        return from_record(IdRegister, self._store.fact("ids") or {})

    def known(self, storeys: Iterable[str]) -> list[Known]:
        """The features of these storeys, and the loose ones. Release 0.2.0 stored all as loose."""
        return [one for storey in (*storeys, LOOSE) for one in self._rows(storey).values()]

    def _rows(self, storey: str) -> dict[str, Known]:
        if storey not in self._known:
            facts = self._store.facts(f"ids/{storey}/*" if storey else "ids/[^0-9]*")
            self._known[storey] = {name: from_record(Known, one) for name, one in facts.items()}
        return self._known[storey]

    def put_known(
        self, register: IdRegister, known: Mapping[str, Sequence[Known]], **facts: object
    ) -> None:
        """Replace the features of some storeys."""
        rows = {
            storey: {f"ids/{storey}/{k.id}" if storey else f"ids/{k.id}": k for k in features}
            for storey, features in known.items()
        }
        for storey, new in rows.items():
            old = self._rows(storey)
            facts |= dict.fromkeys(old.keys() - new.keys())
            facts |= {name: one for name, one in new.items() if old.get(name) is not one}
        self._put({"ids": register, **facts})
        self._known |= rows

    def part(self, kind: type[T], name: str) -> T | None:
        record = self._store.fact(f"draft/{name}")
        return None if record is None else from_record(kind, record)

    def storey(self, revision: str) -> Storey | None:
        if not (storey := _DECODED.get(revision)) and (record := self.part(StoreyRecord, revision)):
            storey = _DECODED[revision] = Storey(revision, record.level, self._placed(record.scans))
        return storey

    def _placed(self, scans: Sequence[ScanRecord]) -> tuple[PlacedScan, ...]:
        reports = self._store.reports_by_key({one.key.recording for one in scans})
        return tuple(one.scan(reports[one.key]) for one in scans if one.key in reports)

    def draft(self, inputs: str | None) -> tuple[str, Outcome, list[Storey]] | None:
        """The stored draft with its fingerprint, if this release made it, and from `inputs`."""
        record = self._store.fact("draft") or {}
        if record.get("layout") != LAYOUT_VERSION or inputs not in (None, record["inputs"]):
            return None
        draft = from_record(DraftRecord, record)
        storeys = [storey for one in draft.revisions if (storey := self.storey(one))]
        if len(storeys) < len(draft.revisions):  # a server may just have stored the next one
            return self.draft(inputs) if self._store.fact("draft") != record else None
        placed = (self._placed(draft.strays), *(storey.scans for storey in storeys))
        scans = {scan.report.key: scan for own in placed for scan in own}
        outcome = replace(
            draft.outcome,
            plan=replace(draft.outcome.plan, levels=tuple(one.level for one in storeys)),
            scans=tuple(scans[key] for key in draft.order if key in scans),
        )
        return draft.inputs, outcome, storeys

    def put_parts(
        self, parts: Mapping[str, Callable[[], object]], spared: Collection[str], **facts: object
    ) -> None:
        """Store the `facts` and the parts that are new. Remove other parts, unless spared."""
        stored = {name.removeprefix("draft/") for name in self._store.names("draft/*")}
        changed = dict.fromkeys(stored.difference(parts, spared))
        changed |= {name: make() for name, make in parts.items() if name not in stored}
        self._put({f"draft/{name}": one for name, one in changed.items()} | facts, bool(facts))

    def _put(self, facts: Mapping[str, Any], is_news: bool = True) -> None:
        if is_news:
            facts = {**facts, "stamp": uuid.uuid4().hex, "revision": uuid.uuid4().hex}
        self._store.put_facts({k: v if v is None else to_json(v) for k, v in facts.items()})


def draft_record(outcome: Outcome, inputs: str, storeys: Sequence[Storey]) -> DraftRecord:
    placed = {scan for storey in storeys for scan in storey.scans}
    return DraftRecord(
        LAYOUT_VERSION,
        inputs,
        replace(outcome, plan=replace(outcome.plan, levels=()), scans=()),
        tuple(one.revision for one in storeys),
        records_of(scan for scan in outcome.scans if scan not in placed),
        tuple(scan.report.key for scan in outcome.scans),
    )
