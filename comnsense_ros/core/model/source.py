"""What a device is told about its input, beside the readings."""

from __future__ import annotations

from typing import NamedTuple


def is_date(seconds: float) -> bool:
    """Clocks that were never set count from 0 or from the year 2000, and stay below 1e9."""
    return 1e9 <= seconds < 4e9


class Source(NamedTuple):
    content: str = ""
    """A checksum that changes when the input does, so that its reports are replaced."""
    clock_offset: float = 0.0
    """Seconds from the stamps to another clock, such as a bag's own."""
    is_live: bool = False
    """Somebody may be waiting for the plan of what is scanned now."""

    def date_of(self, stamp: float) -> float | None:
        """Seconds since 1970, if either clock tells the date."""
        return next(filter(is_date, (stamp, stamp + self.clock_offset)), None)
