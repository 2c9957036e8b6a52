"""What the page says of a feature that was picked."""

from __future__ import annotations

from collections.abc import Mapping

from comnsense_ros.core.model.plan import Door, Fixture, Level, Passage, Space, Wall, Window
from comnsense_ros.core.model.report import Verdict
from comnsense_ros.export.measures import doors_by_space, extent_of, witnesses_text
from comnsense_ros.export.text import area_text

Feature = Space | Wall | Door | Passage | Window | Fixture
Fact = tuple[str, str]
WEAK = 0.5
MOST_NEIGHBOURS = 6
VERDICTS = {
    Verdict.GOOD: "good",
    Verdict.SPARSE: "sparse: go closer",
    Verdict.MISSING: "parts missing: try another angle, or it is glass",
}


def mention(space_id: str) -> str:
    """The page puts the space's name in its place, so that no other text changes with a name."""
    return f"\0{space_id}\0"


def quality_of(wall: Wall) -> str:
    if wall.verdict in (Verdict.SPARSE, Verdict.MISSING):
        return wall.verdict.name.lower()
    return "weak" if wall.confidence < WEAK else "good"


class Facts:
    """`devices` holds the devices' names by recording."""

    def __init__(self, level: Level, devices: Mapping[str, str]) -> None:
        self._devices = devices
        self._doors = doors_by_space(level)

    def of(self, feature: Feature) -> list[Fact]:
        match feature:
            case Space():
                facts = self._space(feature)
            case Wall():
                facts = _wall(feature)
            case Door():
                facts = self._door(feature)
            case Passage():
                facts = self._way(feature)
            case Window():
                facts = [("Width", f"{feature.length:.2f} m"), *_opening(feature)]
            case Fixture():
                facts = _fixture(feature)
        if who := witnesses_text(feature.seen_by, self._devices):
            facts.append(("Measured by" if feature.status == "measured" else "Hinted at by", who))
        return [*facts, ("Id", feature.id)]

    def _space(self, space: Space) -> list[Fact]:
        measured = space.status == "measured"
        tolerance = "" if space.area_tolerance is None else f" ± {_up(space.area_tolerance, 1)} m²"
        facts = [
            ("Area", area_text(space) + tolerance),
            _size(space),
            ("Outline seen" if measured else "Probability", f"{space.confidence:.0%}"),
        ]
        if space.ceiling_height is not None:
            facts.append(("Ceiling", f"{space.ceiling_height:.2f} m"))
        doors = self._doors[space.id]
        beyond = dict.fromkeys(one for door in doors for one in door.connects if one != space.id)
        named = 0 < len(beyond) <= MOST_NEIGHBOURS
        leading = f", to {', '.join(map(mention, beyond))}" if named else ""
        return [*facts, ("Doors", f"{len(doors) or 'none found'}{leading}")]

    def _way(self, way: Door | Passage) -> list[Fact]:
        sides = [*map(mention, way.connects), "an unknown space", "an unknown space"][:2]
        return [("Width", f"{way.length:.2f} m"), ("Joins", " and ".join(sides))]

    def _door(self, door: Door) -> list[Fact]:
        facts = self._way(door)
        if door.automatic:
            facts.append(("Opens", "automatically"))
        if door.status == "measured" and door.seen_by:
            facts.append(("Found", "closed" if door.closed else "open"))
        return [*facts, *_opening(door)]


def _up(tolerance: float, digits: int) -> str:
    """A tolerance never reads as zero."""
    return f"{max(tolerance, 10**-digits):.{digits}f}"


def _size(area: Space | Fixture) -> Fact:
    extent = extent_of(area.outline)
    about, digits = ("", 2) if area.status == "measured" else ("about ", 1)
    size = f"{about}{extent.width:.{digits}f} \u00d7 {extent.length:.{digits}f} m"
    return "Size" if extent.rectangular else "Fits within", size


def _wall(wall: Wall) -> list[Fact]:
    facts = [("Length", f"{wall.length:.2f} m")]
    if wall.status == "inferred":
        return [*facts, ("Probability", f"{wall.confidence:.0%}")]
    facts.append(
        ("Thickness", f"{wall.thickness:.2f} m" if wall.thickness else "unknown: one face seen")
    )
    if wall.tolerance is not None:
        facts.append(("Position", f"± {_up(wall.tolerance, 2)} m"))
    if wall.height:
        facts.append(("Seen up to", f"{wall.height:.1f} m"))
    facts.append(("Confidence", f"{wall.confidence:.0%}"))
    if wall.verdict in VERDICTS:
        facts.append(("Scan quality", VERDICTS[wall.verdict]))
    return facts


def _opening(opening: Door | Window) -> list[Fact]:
    heights = (("Sill", opening.sill), ("Head", opening.head))
    facts = [(name, f"{height:.2f} m above the floor") for name, height in heights if height]
    return [*facts, ("Confidence", f"{opening.confidence:.0%}")]


def _fixture(fixture: Fixture) -> list[Fact]:
    leading = [] if fixture.leads_to is None else [("Leads to", f"Level {fixture.leads_to}")]
    return [_size(fixture), *leading]
