"""The tracks that have a place so far."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from comnsense_ros.server.alignment.sheet import Laid, overlaps
from comnsense_ros.server.alignment.tracks import Track
from comnsense_ros.server.alignment.trials import laid_at
from comnsense_ros.server.store.anchor import Origin


@dataclass(frozen=True, eq=False)
class Placed:
    track: Track
    origin: Origin
    held: bool
    """It is in the anchor's own frame, and helps to keep the plan there."""

    @cached_property
    def scans(self) -> list[Laid]:
        return laid_at(self.track.scans, self.origin)


class Atlas:
    def __init__(self) -> None:
        self.placed: dict[int, Placed] = {}
        self._sheets: list[Laid] = []
        self._owners: list[Placed] = []
        self._bounds = np.empty((0, 5))
        self._unlisted: list[Placed] = []

    def add(self, number: int, placed: Placed) -> None:
        self.placed[number] = placed
        self._unlisted.append(placed)

    @property
    def sheets(self) -> list[Laid]:
        """Merged only when asked for, which a survey of one track never does."""
        for placed in self._unlisted:
            sheets = laid_at(placed.track.storeys, placed.origin)
            self._sheets += sheets
            self._owners += [placed] * len(sheets)
            self._bounds = np.vstack([self._bounds, *(sheet.bounds for sheet in sheets)])
        self._unlisted = []
        return self._sheets

    def _touching(self, sheets: Sequence[Laid], margin: float) -> list[int]:
        if not self.sheets:
            return []
        shared = sum(overlaps(sheet.bounds, self._bounds, margin) for sheet in sheets)
        return [int(index) for index in np.flatnonzero(shared)]

    def sheets_near(self, sheets: Sequence[Laid], margin: float = 3.0) -> list[Laid]:
        return [self._sheets[index] for index in self._touching(sheets, margin)]

    def scans_near(self, sheets: Sequence[Laid]) -> list[Laid]:
        owners = dict.fromkeys(self._owners[index] for index in self._touching(sheets, 3.0))
        return [scan for placed in owners for scan in placed.scans]
