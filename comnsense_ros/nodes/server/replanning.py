"""When the aggregator plans again. It does so in a process that delays no acknowledgement."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeVar

from comnsense_ros.core.errors import ComnsenseError
from comnsense_ros.core.garbage import uncollected
from comnsense_ros.core.memo import Memo
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.workers import Worker
from comnsense_ros.nodes.runtime.base import POLL
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.snapshot import Planned, Snapshot, plan_snapshot

_REST = 3.0  # times as long as a plan took, before the next; the rest of the CPU is the devices'
_LONGEST_REST = 5.0  # s
_NOTHING = Outcome(Plan(""))

T = TypeVar("T")


class PlanningError(RuntimeError):
    """Planning ended without a plan."""


class _Update(NamedTuple):
    """A plan without its levels and scans. An unchanged one comes as its place in the last plan."""

    rest: Planned
    levels: list[Level | int]
    scans: list[PlacedScan | int]

    @classmethod
    def between(cls, last: Outcome, planned: Planned) -> _Update:
        plan, scans = planned.outcome.plan, planned.outcome.scans
        rest = replace(planned.outcome, plan=replace(plan, levels=()), scans=())
        levels = _referring(plan.levels, last.plan.levels)
        return cls(replace(planned, outcome=rest), levels, _referring(scans, last.scans))

    def onto(self, last: Outcome) -> Planned:
        plan = replace(self.rest.outcome.plan, levels=_resolved(self.levels, last.plan.levels))
        outcome = replace(self.rest.outcome, plan=plan, scans=_resolved(self.scans, last.scans))
        return replace(self.rest, outcome=outcome)


def _referring(new: Sequence[T], old: Sequence[T]) -> list[T | int]:
    places = {id(one): place for place, one in enumerate(old)}
    return [places.get(id(one), one) for one in new]


def _resolved(new: Sequence[T | int], old: Sequence[T]) -> tuple[T, ...]:
    return tuple(old[one] if isinstance(one, int) else one for one in new)


class _Planner:
    """The planner of the child process, which keeps its memo and its last plan."""

    _last = _NOTHING

    def __call__(self, snapshot: Snapshot) -> _Update:
        with self._memo.in_use():
            planned = plan_snapshot(snapshot)
        update, self._last = _Update.between(self._last, planned), planned.outcome
        return update

    @cached_property
    def _memo(self) -> Memo:
        return Memo()


class Replanning:
    def __init__(self, aggregator: Aggregator, publish: Callable[[Planned], None]) -> None:
        self.newest: Planned | None = None
        self._aggregator, self._publish = aggregator, publish
        self._start_worker()
        self._is_busy = False
        self._tried: int | None = None
        self._began = self._rested_at = time.monotonic()

    def _start_worker(self) -> None:
        self._worker = Worker[Snapshot, _Update]("planning", _Planner(), background=True)

    @property
    def is_current(self) -> bool:
        return self.newest is not None and self.newest.revision == self._aggregator.revision

    def step(self, hurry: bool = False, rest: float = 0.0) -> None:
        """Take a finished plan, and start the next when it is due and `rest` seconds more."""
        self._collect(0.0)
        is_due = time.monotonic() >= self._rested_at + rest
        if self._tried != self._aggregator.revision and (hurry or is_due) and not self._is_busy:
            snapshot = self._aggregator.snapshot()
            self._tried, self._began = snapshot.revision, time.monotonic()
            if self._worker.has_died:
                self._worker.close()
                self._start_worker()
            self._worker.start(snapshot)
            self._is_busy = True

    def current(self) -> Planned:
        """Wait for a plan of every report stored so far. A failure gets one more try."""
        with suppress(PlanningError):
            return self._await_plan()
        return self._await_plan()

    def _await_plan(self) -> Planned:
        wanted = self._aggregator.revision
        while not self.newest or self.newest.revision < wanted:
            if not self._is_busy:
                self._tried = None  # even if the last attempt failed
                self.step(hurry=True)
            self._collect(POLL)
        return self.newest

    def _collect(self, timeout: float) -> None:
        if self._is_busy and self._worker.is_ready(timeout):
            self._is_busy = False
            try:
                with uncollected():
                    update = self._worker.result()
            except (ComnsenseError, RuntimeError) as error:
                raise PlanningError(str(error)) from error
            self.newest = planned = update.onto(self.newest.outcome if self.newest else _NOTHING)
            self._aggregator.adopt(planned)
            self._publish(planned)
            took = time.monotonic() - self._began
            self._rested_at = time.monotonic() + min(_REST * took, _LONGEST_REST)

    def close(self) -> None:
        self._worker.close()
