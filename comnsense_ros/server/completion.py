"""What the grammar adds to a measured plan: reference lines, inferred rooms and queries."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.grammar import Building, ReferenceLine
from comnsense_ros.core.plan import Level, Plan
from comnsense_ros.core.settings import Settings
from comnsense_ros.grammar.chain import room_widths
from comnsense_ros.grammar.learning import learn_grammar
from comnsense_ros.server.reference_lines import find_reference_lines
from comnsense_ros.server.rows import Row, survey_rows
from comnsense_ros.server.white_spaces import absorb_white_spaces


def rows_of(level: Level, given: Sequence[ReferenceLine] = ()) -> list[Row]:
    return survey_rows(level, find_reference_lines(level, given))


def _measured_line(row: Row) -> ReferenceLine:
    if not row.rooms:
        return row.line
    partitions = tuple(sorted({round(e, 2) for room in row.rooms for e in (room.low, room.high)}))
    return replace(row.line, depth=median(room.back for room in row.rooms), partitions=partitions)


def complete_plan(
    plan: Plan, free: Sequence[BaseGeometry], building: Building, settings: Settings
) -> Plan:
    """`free` is each level's floor seen to be free."""
    rows = [rows_of(level, building.reference_lines) for level in plan.levels]
    runs = (
        [run for own in rows for row in own for run in row.runs()] if settings.grammar.learn else []
    )
    grammar = learn_grammar(runs, building.grammar) or building.grammar
    levels = []
    for level, own in zip(plan.levels, rows, strict=True):
        level = absorb_white_spaces(level, own, min(room_widths(grammar)))
        levels.append(replace(level, reference_lines=tuple(map(_measured_line, own))))
    return replace(plan, levels=tuple(levels), grammar=grammar)


def guiding_building(plan: Plan, building: Building) -> Building:
    """What inference and hypothesis should work with, given a completed plan."""
    planned = {level.index for level in plan.levels}
    lines = [line for level in plan.levels for line in level.reference_lines]
    lines += [line for line in building.reference_lines if line.level not in planned]
    return Building(plan.grammar or building.grammar, tuple(lines))
