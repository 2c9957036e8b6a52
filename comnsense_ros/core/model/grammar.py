"""Indoor grammars, and the guesses that they lead to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from comnsense_ros.core.geometry import Floats, Pose2, Segment
from comnsense_ros.core.model.trace import Motion, ScanKey


@dataclass(frozen=True)
class Rule:
    """A room, or a unit of several rooms in a row."""

    name: str
    widths: tuple[float, ...]
    """Of each room along the reference line, from wall centre to wall centre."""
    prior: float

    @property
    def width(self) -> float:
        return sum(self.widths)


@dataclass(frozen=True)
class Grammar:
    rules: tuple[Rule, ...]
    transitions: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """`transitions[a][b]`: how probably b follows a. A rule with no row falls back on priors."""
    counts: Mapping[str, int] = field(default_factory=dict, compare=False)
    """How often learning met each rule among measured rooms. The others were only assumed."""


@dataclass(frozen=True)
class ReferenceLine(Segment):
    """A side of a hallway, with a row of rooms on its left."""

    depth: float
    level: int = 0
    partitions: tuple[float, ...] = ()
    """Distances along it of the partitions that the plan already holds."""


@dataclass(frozen=True)
class Building:
    """What a building file holds. Reference lines are in the anchor's frame."""

    grammar: Grammar
    reference_lines: tuple[ReferenceLine, ...] = ()


@dataclass(frozen=True)
class Placement:
    """Where a recording's newest scan lies in the survey."""

    pose: Pose2
    """Of the device's frame in the anchor's."""
    level: int = 0


@dataclass(frozen=True)
class Guidance:
    """What a plan teaches: its grammar and lines, and where each recording lies."""

    building: Building
    placements: Mapping[str, Placement] = field(default_factory=dict)
    """By recording. Those not yet placed are absent."""


@dataclass(frozen=True)
class InferredRule:
    """The most probable rule for a footprint."""

    rule: Rule
    probability: float
    line: ReferenceLine
    span: tuple[float, float]
    """The footprint's ends, as distances along `line`."""


@dataclass(frozen=True, eq=False)
class Inference:
    motion: Motion
    rules: tuple[InferredRule, ...]


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """Where a scan's walls may be."""

    key: ScanKey
    walls: Floats
    """(n, 2, 2) end points in the device's frame."""
