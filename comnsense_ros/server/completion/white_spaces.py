"""White spaces: the stretches of a row where nothing has been measured."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from comnsense_ros.server.completion.rows import Row, RowDoorway, RowRoom


@dataclass(frozen=True, eq=False)
class WhiteSpace:
    row: Row
    low: float
    high: float
    before: RowRoom | None
    after: RowRoom | None
    """Its measured neighbours. None at the line's ends."""

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def between_rooms(self) -> bool:
        return all(side is not None and side.faces_line for side in (self.before, self.after))

    @cached_property
    def doorways(self) -> list[RowDoorway]:
        """Those that lead into it."""
        return [
            doorway
            for doorway in self.row.doorways
            if self.low < doorway.at < self.high and len(doorway.door.connects) == 1
        ]


def white_spaces(row: Row) -> list[WhiteSpace]:
    found = []
    before: RowRoom | None = None
    for after in (*row.tenants, None):
        low = before.high if before else 0.0
        high = after.low if after else row.line.length
        if high > max(low, 0.0) and low < row.line.length:
            found.append(WhiteSpace(row, low, high, before, after))
        if after and (before is None or after.high > before.high):
            before = after
    return found
