"""The floor plan, in the anchor's frame."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from shapely import MultiPolygon, Polygon

from comnsense_ros.core.geometry import Point, Segment
from comnsense_ros.core.model.floor_graph import FloorGraph
from comnsense_ros.core.model.floor_graph import Status as Status
from comnsense_ros.core.model.georeference import Georeference
from comnsense_ros.core.model.grammar import Grammar, ReferenceLine
from comnsense_ros.core.model.report import Verdict
from comnsense_ros.core.model.trace import ScanKey

SpaceKind = Literal["room", "hallway"]
FixtureKind = Literal["column", "stairs", "obstacle"]
Side = Literal["left", "right"]
StationKind = Literal["charger", "parking"]
ZoneKind = Literal["lift", "keep_out"]
Action = Literal[
    "enter", "open_door", "find_door", "look_through", "explore", "scan_wall", "link", "scan"
]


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
    name: str | None = None
    """What a person called it."""
    area_tolerance: float | None = None
    """In square metres, at 95%."""
    ceiling_height: float | None = None
    edited: bool = False
    """A person changed it."""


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
    tolerance: float | None = None
    """Across the wall, at 95%."""
    edited: bool = False


@dataclass(frozen=True)
class Swing:
    """How a door opens, as seen from its start towards its end."""

    hinge: Literal["start", "end"]
    side: Side


@dataclass(frozen=True)
class Door(Segment):
    id: str
    connects: tuple[str, ...]
    """Its spaces: two, or one where the other side is unknown."""
    closed: bool = False
    status: Status = "measured"
    seen_by: tuple[ScanKey, ...] = ()
    confidence: float = 1.0
    sill: float | None = None
    head: float | None = None
    """Above the floor, if it was seen."""
    edited: bool = False
    swing: Swing | None = None
    """As a person set it."""
    automatic: bool = False
    """A person said that it has a motor, which robots can call."""


@dataclass(frozen=True)
class Passage(Segment):
    """A way with no door, or the open boundary between two spaces. Its kind is `opening`."""

    id: str
    connects: tuple[str, ...]
    """Its spaces: two, or one where the other side is unknown."""
    status: Status = "measured"
    seen_by: tuple[ScanKey, ...] = ()
    edited: bool = False


@dataclass(frozen=True)
class Window(Segment):
    """It lies in a wall, which runs on below and above it."""

    id: str
    status: Status = "measured"
    seen_by: tuple[ScanKey, ...] = ()
    confidence: float = 1.0
    sill: float | None = None
    head: float | None = None
    edited: bool = False


@dataclass(frozen=True)
class Fixture:
    """Something that stands on the floor, and is no wall."""

    id: str
    kind: FixtureKind
    outline: Polygon
    status: Status = "measured"
    seen_by: tuple[ScanKey, ...] = ()
    leads_to: int | None = None
    """The level at the other end of stairs."""
    edited: bool = False
    way: tuple[Point, ...] = ()
    """The line along which stairs were walked, from the bottom to the top."""


@dataclass(frozen=True)
class Station:
    """Where robots charge or park, as a person marked it."""

    id: str
    kind: StationKind
    at: Point
    heading: float = 0.0
    """Which way a robot faces there, in radians."""
    name: str | None = None


@dataclass(frozen=True)
class Zone:
    """A lift's cabin, or floor that robots keep off, as a person marked it.

    Cabins that lie above one another are one lift.
    """

    id: str
    kind: ZoneKind
    outline: Polygon
    name: str | None = None


@dataclass(frozen=True)
class Query:
    """A place that wants scanning."""

    id: str
    area: Polygon
    reason: str
    stand: Point
    rank: int
    """1 is the most useful on its level."""
    heading: float = 0.0
    """Which way to face from `stand`, in radians."""
    action: Action = "scan"
    space: str | None = None
    """The id of the space that it is about."""
    reachable: bool = True
    """A robot can drive to `stand` from the level's main floor."""
    gain: float = 0.0
    """A scan there would get about this many more rooms right."""


class Revision(NamedTuple):
    evidence: str = ""
    """Levels that share it have the same index, scans, seen floor and reference lines."""
    shape: str = ""
    """Levels that share it differ only in their spaces' `name` and `edited`."""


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
    windows: tuple[Window, ...] = ()
    fixtures: tuple[Fixture, ...] = ()
    seen_floor: MultiPolygon = field(default_factory=MultiPolygon)
    """The floor that sensors saw to be free. It is empty in a plan that was drawn by hand."""
    openings: tuple[Passage, ...] = ()
    graph: FloorGraph = field(default=FloorGraph(), compare=False)
    """The spaces' outlines, the walls, doors and openings follow from it. plan.json lacks it."""
    stations: tuple[Station, ...] = ()
    zones: tuple[Zone, ...] = ()
    revision: Revision = field(default=Revision(), init=False, compare=False)
    """A survey gives it one, by which its results are reused. A changed copy has none."""

    def revised(self, revision: Revision) -> Level:
        level = replace(self)
        object.__setattr__(level, "revision", revision)
        return level

    @property
    def rooms(self) -> tuple[Space, ...]:
        return tuple(space for space in self.spaces if space.kind == "room")

    @property
    def places(self) -> tuple[Space | Station | Zone, ...]:
        """All that a person can name."""
        return *self.spaces, *self.stations, *self.zones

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
    project: str | None = None
    """What a person called the survey."""
    surveyed: tuple[str, str] | None = None
    """The first and the last day of recording, as 2025-03-31, where clocks or a person told."""
    survey_id: str = ""
    """The same in all plans of one survey. With a feature's id, it names that feature anywhere."""
    location: Georeference | None = None
    """Where a person put it on the Earth."""
