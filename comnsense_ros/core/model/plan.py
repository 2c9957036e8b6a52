"""The floor plan, in the anchor's frame."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from shapely import Polygon

from comnsense_ros.core.geometry import Point, Segment
from comnsense_ros.core.model.grammar import Grammar, ReferenceLine
from comnsense_ros.core.model.report import Verdict
from comnsense_ros.core.model.trace import ScanKey

Status = Literal["measured", "inferred"]
SpaceKind = Literal["room", "hallway"]


@dataclass(frozen=True)
class Space:
    id: str
    """Unique in the plan, as every feature's is."""
    kind: SpaceKind
    outline: Polygon
    """Along the inner wall faces. Holes are pillars, or blocks that a hallway loops around."""
    status: Status = "measured"
    confidence: float = 1.0
    """Measured: the share of its outline that was seen. Inferred: its probability."""
    seen_by: tuple[ScanKey, ...] = ()


@dataclass(frozen=True)
class Wall(Segment):
    """The centre line, or with `thickness` 0 the one face that was seen, from the left.

    Walls stop at doorways.
    """

    id: str
    thickness: float = 0.0
    status: Status = "measured"
    confidence: float = 1.0
    """From 0 to 1. A weakly seen wall has a low one."""
    height: float = 0.0
    """How high above the floor it was seen; 0 from a 2D laser."""
    verdict: Verdict = Verdict.UNCHECKED
    seen_by: tuple[ScanKey, ...] = ()


@dataclass(frozen=True)
class Door(Segment):
    id: str
    connects: tuple[str, ...]
    """Its spaces: two, or one where the other side is unknown."""
    closed: bool = False
    status: Status = "measured"
    seen_by: tuple[ScanKey, ...] = ()


@dataclass(frozen=True)
class Query:
    """A place that wants scanning."""

    id: str
    area: Polygon
    reason: str
    stand: Point
    rank: int
    """1 is the most useful on its level."""


@dataclass(frozen=True)
class Level:
    """A storey. The lowest has index 0."""

    index: int
    elevation: float
    spaces: tuple[Space, ...] = ()
    walls: tuple[Wall, ...] = ()
    doors: tuple[Door, ...] = ()
    queries: tuple[Query, ...] = ()
    reference_lines: tuple[ReferenceLine, ...] = ()
    scans: tuple[ScanKey, ...] = ()

    @property
    def rooms(self) -> tuple[Space, ...]:
        return tuple(space for space in self.spaces if space.kind == "room")

    @property
    def hallways(self) -> tuple[Space, ...]:
        return tuple(space for space in self.spaces if space.kind == "hallway")


@dataclass(frozen=True)
class Plan:
    frame_id: str
    levels: tuple[Level, ...] = ()
    grammar: Grammar | None = None
    """As learned from this survey."""
    contributors: Mapping[str, str] = field(default_factory=dict)
    """Device names by recording."""
