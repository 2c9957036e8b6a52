"""The id register and the draft among a survey's facts. Only their changed parts are written."""

from __future__ import annotations

import uuid
from dataclasses import replace

from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Level
from comnsense_ros.server.corrections.draft import Draft
from comnsense_ros.server.corrections.ids import IdRegister, Known
from comnsense_ros.server.corrections.records import from_record, to_json
from comnsense_ros.server.store.database import Store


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
        """Give the stored one, if it was made from `inputs`."""
        facts = self._store.facts("draft")
        if not (record := facts.pop("draft", None)) or inputs not in (None, record["inputs"]):
            return None
        try:
            draft = from_record(Draft, record)
            levels = sorted((from_record(Level, one) for one in facts.values()), key=_index)
        except TypeError:  # another release's, which lacks a field; it is only a cache
            return None
        plan = draft.outcome.plan
        plan = replace(plan, levels=(*plan.levels, *levels))
        return replace(draft, outcome=replace(draft.outcome, plan=plan))

    def put_draft(self, outcome: Outcome, inputs: str) -> None:
        if "draft" not in self._written:
            self._written["draft"] = dict.fromkeys(self._store.facts("draft").keys() - {"draft"})
        levels: dict[str, object] = {f"draft/{one.index}": one for one in outcome.plan.levels}
        rest = replace(outcome, plan=replace(outcome.plan, levels=()))
        self._put("draft", levels, draft=Draft.of(rest, inputs))

    def _put(self, fact: str, parts: dict[str, object], **others: object) -> None:
        written = self._written[fact]
        changed = {name: part for name, part in parts.items() if written.get(name) is not part}
        changed |= {**others, "stamp": uuid.uuid4().hex}
        texts = {name: to_json(value) for name, value in changed.items()}
        self._store.put_facts(dict.fromkeys(written.keys() - parts.keys()) | texts)
        self._written[fact] = parts


def _index(level: Level) -> int:
    return level.index
