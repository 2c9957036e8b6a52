"""What the grammar adds to a measured plan: reference lines, inferred rooms and queries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from statistics import median

from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.memo import remembered, steadied
from comnsense_ros.core.model.grammar import Building, Grammar, ReferenceLine
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.grammar import GrammarSettings
from comnsense_ros.grammar.chain import room_widths
from comnsense_ros.grammar.learning import learn_grammar
from comnsense_ros.grammar.room_states import RoomStates
from comnsense_ros.server.completion.glimpses import Glimpse, find_glimpses, with_mouths
from comnsense_ros.server.completion.inferred_rooms import Proposal, propose_rooms
from comnsense_ros.server.completion.reference_lines import find_reference_lines
from comnsense_ros.server.completion.rows import THICKEST_PARTITION, Row, survey_rows
from comnsense_ros.server.completion.unentered import choose_rooms, measured_part, with_rooms
from comnsense_ros.server.completion.visited_rooms import (
    Visit,
    find_visits,
    visited_rooms,
    with_doors,
)
from comnsense_ros.server.guidance.far_wall_queries import far_wall_needs
from comnsense_ros.server.guidance.glimpse_queries import gap_needs, glimpsed_room_needs
from comnsense_ros.server.guidance.queries import (
    Floor,
    door_needs,
    ranked,
    room_needs,
    white_space_needs,
)
from comnsense_ros.server.guidance.wall_queries import unseen_side_needs, weak_wall_needs

ENOUGH_ROOMS = 100
"""A storey with so many measured rooms in rows is completed by its own grammar."""


def rows_of(level: Level, given: Sequence[ReferenceLine] = ()) -> list[Row]:
    """A level's rows, each as deep as its rooms, or else as the building file or other rows say."""
    lines = find_reference_lines(level, given)
    rows = survey_rows(level, lines)
    backs = [room.back for row in rows for room in row.rooms]
    usual = median(backs) if backs else None
    deepened = []
    for row in rows:
        depth = row.line.depth if usual is None or row.line in given else usual
        if row.rooms:
            depth = median(room.back for room in row.rooms)
        deepened.append(replace(row, line=replace(row.line, depth=depth)))
    return deepened


def _with_partitions(row: Row, rooms: Sequence[Proposal]) -> ReferenceLine:
    """The line with the centres of the partitions that its rooms, measured or inferred, have."""
    spans = sorted([(r.low, r.high) for r in row.rooms] + [(r.low, r.high) for r in rooms])
    half = row.partition / 2
    partitions: list[float] = []
    for low, high in spans:
        if partitions and low - partitions[-1] < THICKEST_PARTITION:
            partitions[-1] = (partitions[-1] - half + low) / 2
        else:
            partitions.append(low - half)
        partitions.append(high + half)
    return replace(row.line, partitions=tuple(sorted(round(at, 2) for at in partitions)))


def _room_names(level: Level) -> Iterator[str]:
    """Inferred rooms are numbered on from the measured ones."""
    taken, prefix = {space.id for space in level.spaces}, f"{level.index}/+" if level.index else ""
    names = (f"{prefix}room_{number}" for number in count(len(level.rooms) + 1))
    return (name for name in names if name not in taken)


@dataclass(frozen=True, eq=False)
class _Surveyed:
    level: Level
    free: BaseGeometry
    glimpses: list[Glimpse]
    rows: list[Row]
    runs: list[list[float]]
    visits: list[Visit]


@remembered
def _surveyed(
    level: Level, free: BaseGeometry, building: Building, scans: Sequence[PlacedScan]
) -> _Surveyed:
    glimpses = find_glimpses(level, free)
    rows = rows_of(with_mouths(measured_part(level), glimpses), building.reference_lines)
    runs = [run for row in rows for run in row.runs()]
    return _Surveyed(level, free, glimpses, rows, runs, find_visits(level, scans))


@remembered
def _learned(levels: Sequence[_Surveyed], start: Grammar) -> Grammar:
    learned = learn_grammar([run for level in levels for run in level.runs], start) or start
    return steadied(learned, repr(learned))


@remembered
def _complete_level(surveyed: _Surveyed, grammar: Grammar, settings: GrammarSettings) -> Level:
    level, free, glimpses, rows = surveyed.level, surveyed.free, surveyed.glimpses, surveyed.rows
    proposals = propose_rooms(rows, free, RoomStates.of(grammar)) if settings.enabled else []
    visited = visited_rooms(level, surveyed.visits, grammar, settings)
    rooms = choose_rooms(level, proposals, settings.min_probability, _room_names(level), visited)
    level = with_doors(with_rooms(measured_part(level), rooms.glimpsed), visited)

    floor = Floor(level)
    guessed = [room.outline for room in rooms.glimpsed] + [room.outline for room in rooms.proposals]
    needs = (
        *room_needs(rooms.proposals, settings.min_probability, floor),
        *glimpsed_room_needs(rooms.glimpsed, level, floor),
        *gap_needs(glimpses, guessed, level, floor),
        *door_needs(level, rooms.proposals, floor),
        *white_space_needs(rows, guessed, min(room_widths(grammar)), floor),
        *far_wall_needs(level, guessed, floor),
        *weak_wall_needs(level, floor),
        *unseen_side_needs(level, floor),
    )
    drawn: dict[Row, list[Proposal]] = {row: [] for row in rows}
    for room in rooms.proposals:
        if room.probability >= settings.min_probability:
            drawn[room.gap.row].append(room)
    return replace(
        with_rooms(level, rooms.proposed),
        reference_lines=tuple(_with_partitions(row, own) for row, own in drawn.items()),
        queries=ranked(needs, level.index),
    )


def complete_plan(
    plan: Plan,
    free: Sequence[BaseGeometry],
    building: Building,
    settings: Settings,
    scans: Sequence[PlacedScan] = (),
) -> Plan:
    """Complete a measured plan. `free` holds each level's floor that was seen to be free."""
    by_key = {scan.report.key: scan for scan in scans}
    surveyed = [
        _surveyed(level, own, building, [by_key[key] for key in level.scans if key in by_key])
        for level, own in zip(plan.levels, free, strict=True)
    ]

    def grammar_of(levels: Sequence[_Surveyed]) -> Grammar:
        return _learned(levels, building.grammar) if settings.grammar.learn else building.grammar

    grammar = grammar_of(surveyed)
    levels = tuple(
        _complete_level(
            one,
            grammar_of([one]) if sum(map(len, one.runs)) >= ENOUGH_ROOMS else grammar,
            settings.grammar,
        )
        for one in surveyed
    )
    return replace(plan, levels=levels, grammar=grammar)


def learn_building(plans: Sequence[Plan]) -> Building | None:
    """The grammar and the lines of the plans' rows of measured rooms, if they have any."""
    rows = [row for plan in plans for level in plan.levels for row in rows_of(level) if row.rooms]
    grammar = learn_grammar([run for row in rows for run in row.runs()])
    return Building(grammar, tuple(row.line for row in rows)) if grammar else None


def guiding_building(plan: Plan, building: Building) -> Building:
    """What inference and hypothesis should work with, given a completed plan."""
    planned = {level.index for level in plan.levels}
    lines = [line for level in plan.levels for line in level.reference_lines]
    lines += [line for line in building.reference_lines if line.level not in planned]
    return Building(plan.grammar or building.grammar, tuple(lines))
