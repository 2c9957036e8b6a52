"""Building files: a grammar and reference lines, as YAML."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path

import yaml

from comnsense_ros.core.geometry import Point
from comnsense_ros.core.model.grammar import Building, Grammar, ReferenceLine, Rule
from comnsense_ros.core.storage.yaml_input import Entry, load_yaml, unknown_key

GENERIC_BUILDING = Path(__file__).parents[1] / "config" / "office.yaml"
FORMAT_VERSION = 1
MAX_RULES = 200  # rooms and units together
MAX_UNIT_ROOMS = 8
MAX_REFERENCE_LINES = 2000
WIDTHS = (0.5, 60.0)  # m
DEPTHS = (1.0, 60.0)  # m
LINE_LENGTHS = (0.5, 2000.0)  # m
COORDINATES = (-1e8, 1e8)  # m
PRIORS = (1e-9, 1e9)
LEVELS = (0, 200)
ROUNDING = 0.02  # by which a row of transitions may exceed 1

_SECTIONS = ("format_version", "rules", "units", "transitions", "reference_lines")
_HEADER = "# A building file. Widths are in metres, from wall centre to wall centre.\n"


def load_building(path: Path | None = None) -> Building:
    """Read a building file, or with None the generic office."""
    root = load_yaml(path or GENERIC_BUILDING)
    _check_version(root)
    sections = root.mapping(_SECTIONS)
    lines = _read_lines(sections["reference_lines"]) if "reference_lines" in sections else ()
    if lines and not sections.keys() & {"rules", "units", "transitions"}:
        return Building(load_building().grammar, lines)
    rules = _read_rules(root, sections)
    rows = sections["transitions"].mapping(rules) if "transitions" in sections else {}
    transitions = {name: _read_transitions(row, rules) for name, row in rows.items()}
    return Building(Grammar(tuple(rules.values()), transitions), lines)


def _check_version(root: Entry) -> None:
    version = root.mapping().get("format_version")
    if version and version.integer() != FORMAT_VERSION:
        raise version.error(f"this release reads version {FORMAT_VERSION}; install a newer one")


def _read_rules(root: Entry, sections: Mapping[str, Entry]) -> dict[str, Rule]:
    rooms, units = (sections[key].mapping() if key in sections else {} for key in _SECTIONS[1:3])
    if not rooms:
        raise sections.get("rules", root).error(
            "no rules are given; add `rules:` with lines such as `office: {width: 3.0, prior: 1}`"
        )
    if len(rooms) + len(units) > MAX_RULES:
        raise sections["rules"].error(
            f"{len(rooms) + len(units)} rules and units are over the limit of {MAX_RULES}; "
            "merge those of nearly the same width"
        )
    rules: dict[str, Rule] = {}
    for name, entry in rooms.items():
        fields = entry.mapping(("width", "prior"), required=("width", "prior"))
        rules[name] = Rule(name, (fields["width"].number(WIDTHS),), fields["prior"].number(PRIORS))
    room_widths = {name: rule.width for name, rule in rules.items()}
    for name, entry in units.items():
        if name in rules:
            raise entry.error("a rule has this name already; rename one of them")
        fields = entry.mapping(("rooms", "prior"), required=("rooms", "prior"))
        members = fields["rooms"].sequence()
        if not 2 <= len(members) <= MAX_UNIT_ROOMS:
            raise fields["rooms"].error(
                f"a unit has 2 to {MAX_UNIT_ROOMS} rooms, not {len(members)}"
            )
        widths = tuple(_read_member(member, room_widths) for member in members)
        rules[name] = Rule(name, widths, fields["prior"].number(PRIORS))
    return rules


def _read_member(member: Entry, room_widths: Mapping[str, float]) -> float:
    """A unit's room is a rule's name, or a width."""
    name = member.text()
    if name in room_widths:
        return room_widths[name]
    if name[:1].isalpha():
        raise member.error(unknown_key(name, room_widths))
    return member.number(WIDTHS)


def _read_transitions(row: Entry, rules: Mapping[str, Rule]) -> dict[str, float]:
    chances = {name: entry.number((0.0, 1.0)) for name, entry in row.mapping(rules).items()}
    if (total := sum(chances.values())) > 1 + ROUNDING:
        raise row.error(f"the probabilities add up to {total:.3g}; make that 1 or less")
    return chances


def _read_point(entry: Entry) -> Point:
    values = entry.sequence()
    if len(values) != 2:
        raise entry.error(
            f"expected [x, y] in metres with decimal points, not {len(values)} values"
        )
    return values[0].number(COORDINATES), values[1].number(COORDINATES)


def _read_lines(section: Entry) -> tuple[ReferenceLine, ...]:
    entries = section.sequence()
    if len(entries) > MAX_REFERENCE_LINES:
        raise section.error(f"{len(entries)} lines are over the limit of {MAX_REFERENCE_LINES}")
    lines = []
    for entry in entries:
        fields = entry.mapping(("start", "end", "depth", "level"), ("start", "end", "depth"))
        start, end = _read_point(fields["start"]), _read_point(fields["end"])
        if not LINE_LENGTHS[0] <= (length := math.dist(start, end)) <= LINE_LENGTHS[1]:
            raise entry.error(
                f"start and end are {length:.6g} m apart; "
                f"a line is {LINE_LENGTHS[0]:g} to {LINE_LENGTHS[1]:g} m long"
            )
        level = fields["level"].integer(LEVELS) if "level" in fields else 0
        lines.append(ReferenceLine(start, end, fields["depth"].number(DEPTHS), level))
    return tuple(lines)


def dump_building(building: Building) -> str:
    """It returns the text of a building file that `load_building` reads back."""
    rules = building.grammar.rules
    rooms = [rule for rule in rules if len(rule.widths) == 1]
    names = {rule.width: rule.name for rule in rooms}
    sections = {
        "rules": {rule.name: {"width": rule.width, "prior": rule.prior} for rule in rooms},
        "units": {
            rule.name: {"rooms": [names.get(w, w) for w in rule.widths], "prior": rule.prior}
            for rule in rules
            if len(rule.widths) > 1
        },
        "transitions": {name: dict(row) for name, row in building.grammar.transitions.items()},
        "reference_lines": [
            {
                "start": [round(value, 3) for value in line.start],
                "end": [round(value, 3) for value in line.end],
                "depth": round(line.depth, 3),
                "level": line.level,
            }
            for line in building.reference_lines
        ],
    }
    document = {"format_version": FORMAT_VERSION} | {k: v for k, v in sections.items() if v}
    return _HEADER + yaml.safe_dump(
        document, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
