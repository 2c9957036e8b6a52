"""A corrected plan as its differences from the draft, which is how the survey stores it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from comnsense_ros.core.model.floor_graph import FloorGraph
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.review import Correction
from comnsense_ros.server.corrections.applying import Applied
from comnsense_ros.server.corrections.edits import Edit
from comnsense_ros.server.corrections.features import GROUPS


@dataclass(frozen=True)
class Patch:
    plan: Plan
    """It has only the levels that differ, and in them only what the draft lacks."""
    orders: tuple[Mapping[str, tuple[int, ...]], ...]
    """For each list of these levels: its items' places in the draft's list, followed by this."""
    states: tuple[Correction, ...]

    @classmethod
    def of(cls, draft: Plan, applied: Applied) -> Patch:
        levels, orders = [], []
        for old, new in zip(draft.levels, applied.plan.levels, strict=True):
            if new is not old:
                more, order, before = {}, {}, _lists(old)
                for name, items in _lists(new).items():
                    known = set(map(id, before[name]))
                    more[name] = tuple(one for one in items if id(one) not in known)
                    places = {id(one): k for k, one in enumerate(before[name] + more[name])}
                    order[name] = tuple(places[id(one)] for one in items)
                levels.append(_with_lists(Level(new.index, new.elevation), more))
                orders.append(order)
        return cls(replace(applied.plan, levels=tuple(levels)), tuple(orders), applied.states)

    def onto(self, draft: Plan, edits: Sequence[Edit]) -> Applied | None:
        """There is none if it was made by other corrections."""
        if [one.number for one in edits] != [one.number for one in self.states]:
            return None
        levels = {level.index: level for level in draft.levels}
        for level, order in zip(self.plan.levels, self.orders, strict=True):
            old, more = _lists(levels[level.index]), _lists(level)
            lists = {n: tuple(map((old[n] + more[n]).__getitem__, order[n])) for n in order}
            levels[level.index] = _with_lists(levels[level.index], lists)
        return Applied(replace(self.plan, levels=tuple(levels.values())), tuple(edits), self.states)


def _lists(level: Level) -> dict[str, tuple[Any, ...]]:
    return {name: getattr(level, name) for name in (*GROUPS, "queries")} | {
        "graph": level.graph.edges
    }


def _with_lists(level: Level, lists: Mapping[str, tuple[Any, ...]]) -> Level:
    members: dict[str, Any] = {**lists, "graph": FloorGraph(lists["graph"])}
    return replace(level, **members)
