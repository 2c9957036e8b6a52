"""What the report says of a feature that was picked."""

from __future__ import annotations

from collections.abc import Mapping

from comnsense_ros.core.model.plan import Door, Space, Wall
from comnsense_ros.core.model.report import Verdict
from comnsense_ros.export.measures import extent_of, name_of, witnesses_text

Fact = tuple[str, str]
WEAK = 0.5
VERDICTS = {
    Verdict.GOOD: "good",
    Verdict.SPARSE: "sparse: go closer",
    Verdict.MISSING: "parts missing: try another angle, or it is glass",
}


def facts_of(
    feature: Space | Wall | Door, doors: list[Door], names: Mapping[str, str]
) -> list[Fact]:
    """`names` are the devices', by recording."""
    if isinstance(feature, Space):
        facts = _space(feature, doors)
    else:
        facts = _wall(feature) if isinstance(feature, Wall) else _door(feature)
    if who := witnesses_text(feature.seen_by, names):
        facts.append(("Measured by" if feature.status == "measured" else "Hinted at by", who))
    return facts


def quality_of(wall: Wall) -> str:
    if wall.verdict in (Verdict.SPARSE, Verdict.MISSING):
        return wall.verdict.name.lower()
    return "weak" if wall.confidence < WEAK else "good"


def _space(space: Space, doors: list[Door]) -> list[Fact]:
    extent = extent_of(space.outline)
    measured = space.status == "measured"
    about, digits = ("", 2) if measured else ("about ", 1)
    size = f"{about}{extent.width:.{digits}f} \u00d7 {extent.length:.{digits}f} m"
    facts = [
        ("Area", f"{about}{space.outline.area:.{digits - 1}f} m²"),
        ("Size" if extent.rectangular else "Fits within", size),
        ("Outline seen" if measured else "Probability", f"{space.confidence:.0%}"),
    ]
    beyond = dict.fromkeys(name for door in doors for name in door.connects if name != space.id)
    leading = f", to {', '.join(map(name_of, beyond))}" if 0 < len(beyond) <= 6 else ""
    return [*facts, ("Doors", f"{len(doors) or 'none found'}{leading}")]


def _wall(wall: Wall) -> list[Fact]:
    facts = [("Length", f"{wall.length:.2f} m")]
    if wall.status == "inferred":
        return [*facts, ("Probability", f"{wall.confidence:.0%}")]
    facts.append(
        ("Thickness", f"{wall.thickness:.2f} m" if wall.thickness else "unknown: one face seen")
    )
    if wall.height:
        facts.append(("Seen up to", f"{wall.height:.1f} m"))
    facts.append(("Confidence", f"{wall.confidence:.0%}"))
    if wall.verdict in VERDICTS:
        facts.append(("Scan quality", VERDICTS[wall.verdict]))
    return facts


def _door(door: Door) -> list[Fact]:
    sides = [*map(name_of, door.connects), "an unknown space", "an unknown space"][:2]
    facts = [("Width", f"{door.length:.2f} m"), ("Joins", " and ".join(sides))]
    if door.status == "measured":
        facts.append(("Found", "closed" if door.closed else "open"))
    return facts
