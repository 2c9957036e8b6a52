"""The server's answer to a report, and how fast it takes them."""

from __future__ import annotations

import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

REPORTS_A_SECOND = 20.0  # a walker makes one in about ten seconds
BURST = 100.0
_DEVICES_REMEMBERED = 10_000


class Status(IntEnum):
    STORED = 0
    DUPLICATE = 1
    RETRY = 2
    """Not stored. The device keeps the report and sends it again."""
    REFUSED = 3
    """Never to be stored. The device drops the report."""


@dataclass(frozen=True)
class Acknowledgement:
    status: Status
    reason: str = ""
    retry_after: float = 0.0


class RateLimit:
    """A token bucket for each device, so that a flood from one delays no other."""

    def __init__(
        self,
        rate: float = REPORTS_A_SECOND,
        burst: float = BURST,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._rate, self._burst, self._clock = rate, burst, clock
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def wait_for(self, device: str) -> float:
        """Take a token and return 0, or return the seconds until there is one."""
        now = self._clock()
        tokens, then = self._buckets.pop(device, (self._burst, now))
        tokens = min(self._burst, tokens + (now - then) * self._rate)
        wait = max(0.0, (1 - tokens) / self._rate)
        self._buckets[device] = (tokens if wait else tokens - 1, now)
        if len(self._buckets) > _DEVICES_REMEMBERED:
            self._buckets.popitem(last=False)
        return wait
