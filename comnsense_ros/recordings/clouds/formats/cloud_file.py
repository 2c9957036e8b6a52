"""What every reader of a cloud or mesh gives."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.recordings.limits import MAX_CLOUD_FILE_POINTS

PIECE = 1_000_000  # points
SAMPLE = 20_000  # points
_HEADER_BYTES = 2**14


@dataclass(frozen=True, eq=False)
class CloudFile:
    """An opened cloud or mesh. Coordinates are the file's own, in float64."""

    sample: Floats
    """(n, 3) points from all through the file, or from its start if it states its unit."""
    pieces: Callable[[float], Iterator[Floats]]
    """Gives all points, as (n, 3) arrays. A mesh needs the unit, in metres, to space them."""
    unit: float | None = None
    """Metres a unit, if the file says."""
    up: str = "z"
    """The axis that is up by the format's custom."""
    stations: Floats = field(default_factory=lambda: np.empty((0, 3)))
    """Where the scanner stood."""
    is_mesh: bool = False
    stretch: Floats | None = None
    """(3, 3). It turns offsets in the file into true ones, if a projection distorts."""

    @classmethod
    def holding(cls, points: Floats, unit: float | None = None, up: str = "z") -> CloudFile:
        def pieces(_unit: float) -> Iterator[Floats]:
            for start in range(0, len(points), PIECE):
                yield points[start : start + PIECE].astype(np.float64)

        # A fixed stride could keep to one column of an organised cloud.
        rows = np.random.default_rng(0).choice(len(points), min(SAMPLE, len(points)), replace=False)
        return cls(points[rows].astype(np.float64), pieces, unit, up)


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)


def check_count(count: int) -> None:
    if count > MAX_CLOUD_FILE_POINTS:
        raise RecordingError(
            f"claims {count:,} points; the limit is {MAX_CLOUD_FILE_POINTS:,}, so thin it first"
        )
