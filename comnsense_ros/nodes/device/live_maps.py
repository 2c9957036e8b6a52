"""When a device that has no range sensor takes up the newest occupancy map."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")
SENSOR_WAIT = 5.0  # s in which a range sensor may still turn up


class NewestMap(Generic[T]):
    """One thread may `put` while another takes."""

    def __init__(self, period: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._period, self._clock = period, clock
        self._newest: T | None = None
        self._taken: T | None = None
        self._due: float | None = None

    @property
    def has_come(self) -> bool:
        return self._newest is not None

    def put(self, message: T) -> None:
        if self._due is None:
            self._due = self._clock() + SENSOR_WAIT
        self._newest = message

    def take(self) -> T | None:
        """Return a map that was not taken before, if its time has come."""
        newest = self._newest
        if newest is self._taken or self._due is None or self._clock() < self._due:
            return None
        self._taken, self._due = newest, self._clock() + self._period
        return newest
