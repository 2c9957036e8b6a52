"""A storey with its corrections, queries and checks. The survey stores each, to spare the work."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

from comnsense_ros.core.model.floor_graph import FloorGraph
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Level, Plan, Query, Revision
from comnsense_ros.core.model.review import Check, Correction
from comnsense_ros.server.corrections.applying import Applied
from comnsense_ros.server.corrections.checks import checks_of
from comnsense_ros.server.corrections.draft import StoreyRecord, records_of
from comnsense_ros.server.corrections.edits import Edit
from comnsense_ros.server.corrections.features import GROUPS
from comnsense_ros.server.corrections.ids import Storey
from comnsense_ros.server.corrections.records import to_json
from comnsense_ros.server.corrections.shelf import Shelf
from comnsense_ros.server.guidance.poses import with_poses


class CorrectedStorey:
    def __init__(self, draft: Storey, applied: Applied, outcome: Outcome, shelf: Shelf) -> None:
        """`outcome` is the draft of the whole building."""
        self.draft, self.applied, self._shelf = draft, applied, shelf
        self._changes = [one for one in outcome.changes if one.level == draft.level.index]
        self.history = history_of(draft, applied.edits, outcome)
        shaping = [e for e in applied.edits if e.action != "name" or e.targets[0].group != "spaces"]
        self._revision = history_of(draft, shaping, outcome)

    @classmethod
    def stored(
        cls, draft: Storey, edits: Sequence[Edit], outcome: Outcome, shelf: Shelf
    ) -> CorrectedStorey | None:
        patch = shelf.part(_Patch, history_of(draft, edits, outcome))
        return cls(draft, patch.onto(draft.level, edits), outcome, shelf) if patch else None

    @cached_property
    def level(self) -> Level:
        level = self.applied.level
        queries = self._shelf.part(tuple[Query, ...], f"queries {self._revision}")
        if queries is None:
            queries = with_poses(Plan("", (level,)), self.draft.scans).levels[0].queries
        return replace(level, queries=queries).revised(
            Revision(self.draft.revision, self._revision)
        )

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        found = self._shelf.part(tuple[Check, ...], f"checks {self._revision}")
        if found is None:
            return checks_of(self.level, self.draft.scans, self._changes, self.applied.states)
        return found

    def parts(self) -> dict[str, Callable[[], object]]:
        """What the survey stores of it. Those that were not worked out yet give None."""
        draft, known = self.draft, vars(self)
        return {
            draft.revision: lambda: StoreyRecord(draft.level, records_of(draft.scans)),
            self.history: lambda: (
                _Patch.of(draft.level, self.applied) if self.applied.edits else None
            ),
            f"queries {self._revision}": lambda: self.level.queries if "level" in known else None,
            f"checks {self._revision}": lambda: known.get("checks"),
        }


def history_of(draft: Storey, edits: Sequence[Edit], outcome: Outcome) -> str:
    """A digest of all that the corrected storey depends on."""
    changes = [one for one in outcome.changes if one.level == draft.level.index]
    steps = [(e.number, e.action, e.arguments, [one.id for one in e.made]) for e in edits]
    storeys = len(outcome.plan.levels) if any(e.action == "stairs" for e in edits) else None
    return sha256(to_json([draft.revision, changes, steps, storeys]).encode()).hexdigest()


@dataclass(frozen=True)
class _Patch:
    """A corrected level as its differences from the draft."""

    added: Level
    orders: Mapping[str, tuple[int, ...]]
    """For each list of the level: its items' places in the draft's list followed by the added."""
    states: tuple[Correction, ...]

    @classmethod
    def of(cls, draft: Level, applied: Applied) -> _Patch:
        added, orders, before = {}, {}, _lists(draft)
        for name, items in _lists(applied.level).items():
            if items is not before[name]:
                known = set(map(id, before[name]))
                added[name] = tuple(one for one in items if id(one) not in known)
                places = {id(one): k for k, one in enumerate(before[name] + added[name])}
                orders[name] = tuple(places[id(one)] for one in items)
        return cls(_with_lists(Level(0, 0.0), added), orders, applied.states)

    def onto(self, draft: Level, edits: Sequence[Edit]) -> Applied:
        old, added = _lists(draft), _lists(self.added)
        lists = {
            name: tuple(map((old[name] + added[name]).__getitem__, order))
            for name, order in self.orders.items()
        }
        return Applied(_with_lists(draft, lists), tuple(edits), self.states)


def _lists(level: Level) -> dict[str, tuple[Any, ...]]:
    lists = {name: getattr(level, name) for name in (*GROUPS, "queries")}
    return lists | {"graph": level.graph.edges}


def _with_lists(level: Level, lists: Mapping[str, tuple[Any, ...]]) -> Level:
    members: dict[str, Any] = {k: FloorGraph(v) if k == "graph" else v for k, v in lists.items()}
    return replace(level, **members)
