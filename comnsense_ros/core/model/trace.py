"""Where a device walked, and what the server reads from that."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from comnsense_ros.core.geometry import Floats, Segment


class ScanKey(NamedTuple):
    recording: str
    """Names one recording in every run: a bag's content gives it, a live device draws it."""
    scan: int


@dataclass(frozen=True, eq=False)
class Trace:
    """One scan's simplified path in the device's frame."""

    key: ScanKey
    points: Floats
    """(n, 2). Motion between two points is straight and steady."""
    times: Floats
    """(n,) seconds. All are zero if they are unknown, as in a report."""


@dataclass(frozen=True)
class MotionSegment(Segment):
    """A straight stretch of a trace, classified by Algorithm 1."""

    speed: float
    in_room: bool


@dataclass(frozen=True, eq=False)
class Visit:
    """One stay in a room."""

    outline: Floats
    """(n, 2): the convex hull of the room segments. Its width along a wall is the footprint."""


@dataclass(frozen=True, eq=False)
class Motion:
    """A segmented trace, in the device's frame."""

    key: ScanKey
    segments: tuple[MotionSegment, ...]
    visits: tuple[Visit, ...]
