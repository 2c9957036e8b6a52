"""When the aggregator plans again. It does so in a process that delays no acknowledgement."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

from comnsense_ros.core.errors import ComnsenseError
from comnsense_ros.core.workers import Worker
from comnsense_ros.nodes.runtime.base import POLL
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.snapshot import Planned, Snapshot, plan_snapshot

_REST = 3.0  # times as long as a plan took, before the next; the rest of the CPU is the devices'
_RESTART_COST = 1.5  # s; a stale plan gets this long to finish before it is dropped


class PlanningError(RuntimeError):
    """Planning ended without a plan."""


def _planner() -> Worker[Snapshot, Planned]:
    return Worker("planning", plan_snapshot, background=True)


class Replanning:
    def __init__(self, aggregator: Aggregator, publish: Callable[[Planned], None]) -> None:
        self.newest: Planned | None = None
        self._aggregator, self._publish = aggregator, publish
        self._worker, self._is_busy = _planner(), False
        self._tried: int | None = None
        self._began = self._rested_at = 0.0

    @property
    def is_current(self) -> bool:
        return self.newest is not None and self.newest.revision == self._aggregator.revision

    def step(self, hurry: bool = False) -> None:
        """Take a finished plan, and start the next if it is due."""
        is_stale = self._tried != self._aggregator.revision
        self._collect(_RESTART_COST if hurry and is_stale else 0.0)
        is_due = time.monotonic() >= self._rested_at or self._aggregator.replan_due
        if is_stale and (hurry or (is_due and not self._is_busy)):
            snapshot = self._aggregator.snapshot()
            self._tried, self._began = snapshot.revision, time.monotonic()
            if self._is_busy or self._worker.has_died:
                self._worker.close()
                self._worker = _planner()
            self._worker.start(snapshot)
            self._is_busy = True

    def current(self) -> Planned:
        """Wait for a plan of every report stored so far. A failure gets one more try."""
        with suppress(PlanningError):
            return self._await_plan()
        return self._await_plan()

    def _await_plan(self) -> Planned:
        if not (self.is_current or self._is_busy):
            self._tried = None  # even if the last attempt failed
        self.step(hurry=True)
        while self._is_busy:
            self._collect(POLL)
        assert self.newest
        return self.newest

    def _collect(self, timeout: float) -> None:
        if self._is_busy and self._worker.is_ready(timeout):
            self._is_busy = False
            try:
                self.newest = planned = self._worker.result()
            except (ComnsenseError, RuntimeError) as error:
                raise PlanningError(str(error)) from error
            self._aggregator.adopt(planned)
            self._publish(planned)
            self._rested_at = time.monotonic() + _REST * (time.monotonic() - self._began)

    def close(self) -> None:
        self._worker.close()
