"""When the aggregator plans again."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

from comnsense_ros.nodes.runtime.base import POLL
from comnsense_ros.nodes.server.planner_process import PlannerProcess, PlanningError
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.snapshot import Planned

_REST = 3.0  # times as long as a plan took, before the next; the rest of the CPU is the devices'
_RESTART_COST = 1.5  # s; a stale plan gets this long to finish before it is dropped


class Replanning:
    def __init__(self, aggregator: Aggregator, publish: Callable[[Planned], None]) -> None:
        self.newest: Planned | None = None
        self._aggregator, self._publish = aggregator, publish
        self._process = PlannerProcess()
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
        if is_stale and (hurry or (is_due and not self._process.is_busy)):
            snapshot = self._aggregator.snapshot()
            self._tried, self._began = snapshot.revision, time.monotonic()
            self._process.start(snapshot)

    def current(self) -> Planned:
        """Wait for a plan of every report stored so far. A failure gets one more try."""
        with suppress(PlanningError):
            return self._await_plan()
        return self._await_plan()

    def _await_plan(self) -> Planned:
        if not (self.is_current or self._process.is_busy):
            self._tried = None  # even if the last attempt failed
        self.step(hurry=True)
        while self._process.is_busy:
            self._collect(POLL)
        assert self.newest
        return self.newest

    def _collect(self, timeout: float) -> None:
        if planned := self._process.result(timeout):
            self.newest = planned
            self._aggregator.adopt(planned)
            self._publish(planned)
            self._rested_at = time.monotonic() + _REST * (time.monotonic() - self._began)

    def close(self) -> None:
        self._process.close()
