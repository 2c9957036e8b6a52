"""The id register and the draft among a survey's facts. Only their changed parts are written."""

from __future__ import annotations

import uuid
from dataclasses import replace

from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Level
from comnsense_ros.server.corrections.draft import LAYOUT_VERSION, Draft
from comnsense_ros.server.corrections.ids import IdRegister, Known
from comnsense_ros.server.corrections.patches import Patch
from comnsense_ros.server.corrections.records import from_record, to_json
from comnsense_ros.server.store.database import Store

_PATCH = "draft-patch"  # the store drops it with the draft


class Shelf:
    """Whoever writes through it must be the only one who does."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._register: IdRegister | None = None
        self._written: dict[str, dict[str, object]] = {}
        """This holds the parts of each fact as they are stored."""

    def register(self) -> IdRegister:
        """Changes to it count only once it is put back."""
        if self._register is None:
            facts = self._store.facts("ids")
            whole = from_record(IdRegister, facts.pop("ids", {}))
            parts = {name: from_record(Known, record) for name, record in facts.items()}
            self._written["ids"] = dict(parts)
            self._register = replace(whole, known=(*whole.known, *parts.values()))
        return self._register.copy()

    def put_register(self, register: IdRegister, **others: object) -> None:
        self.register()
        whole = {"survey": register.survey, "issued": register.issued}
        self._put("ids", {f"ids/{one.id}": one for one in register.known}, ids=whole, **others)
        self._register = register

    def draft(self, inputs: str | None) -> Draft | None:
        """Give the stored one, if this release made it, and from `inputs`."""
        facts = self._store.facts("draft")
        record = facts.pop("draft", {})
        if record.get("layout") != LAYOUT_VERSION or inputs not in (None, record["inputs"]):
            return None
        draft = from_record(Draft, record)
        levels = sorted((from_record(Level, one) for one in facts.values()), key=_index)
        plan = draft.outcome.plan
        plan = replace(plan, levels=(*plan.levels, *levels))
        return replace(draft, outcome=replace(draft.outcome, plan=plan))

    def put_draft(self, outcome: Outcome, inputs: str, patch: Patch) -> None:
        if "draft" not in self._written:
            self._written["draft"] = dict.fromkeys(self._store.facts("draft").keys() - {"draft"})
        levels: dict[str, object] = {f"draft/{one.index}": one for one in outcome.plan.levels}
        rest = replace(outcome, plan=replace(outcome.plan, levels=()))
        self._put("draft", levels, **{"draft": Draft.of(rest, inputs), _PATCH: patch})

    def patch(self) -> Patch | None:
        """What the corrections last made of the stored draft."""
        record = self._store.fact(_PATCH)
        return from_record(Patch, record) if record else None

    def counter(self) -> IdRegister:
        """A register that can issue ids, but knows no features. It is quick to read."""
        return IdRegister(issued=dict((self._store.fact("ids") or {}).get("issued", {})))

    def put_corrections(
        self, corrections: object, counter: IdRegister, patch: Patch | None
    ) -> None:
        ids = {**(self._store.fact("ids") or {}), "issued": counter.issued}
        facts = {"ids": ids, "corrections": corrections, _PATCH: patch, "stamp": uuid.uuid4().hex}
        self._store.put_facts({name: to_json(value) for name, value in facts.items()})
        self._register = self._register and replace(self._register, issued=counter.issued)

    def _put(self, fact: str, parts: dict[str, object], **others: object) -> None:
        written = self._written[fact]
        changed = {name: part for name, part in parts.items() if written.get(name) is not part}
        changed |= {**others, "stamp": uuid.uuid4().hex}
        texts = {name: to_json(value) for name, value in changed.items()}
        self._store.put_facts(dict.fromkeys(written.keys() - parts.keys()) | texts)
        self._written[fact] = parts


def _index(level: Level) -> int:
    return level.index
