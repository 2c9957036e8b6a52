"""The tables of rooms and doors that follow the drawings."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from comnsense_ros.core.model.plan import Door, Level, Plan, Space
from comnsense_ros.core.model.swings import WIDEST_LEAF, is_sliding
from comnsense_ros.export.drawing.sheet import FAINT_INK, INK, THIN, Sheet, Style, Text, text_width
from comnsense_ros.export.drawing.styles import INFERRED_INK
from comnsense_ros.export.measures import (
    doors_by_space,
    mark_of,
    name_of,
    size_text,
    status_text,
    title_of,
)
from comnsense_ros.export.text import area_text, shortened, survey_dates_text

WIDTH, HEIGHT, EDGE = 210.0, 297.0, 15.0
ROW, SIZE = 5.2, 2.7
Column = tuple[str, float, Literal["start", "end"]]
"""A heading, a width and an alignment."""
ROOMS: tuple[Column, ...] = (
    *(("Space", 22, "start"), ("Name", 40, "start"), ("Size, m", 30, "end"), ("Area", 21, "end")),
    *(("Ceiling, m", 19, "end"), ("Doors", 25, "start"), ("Status", 23, "start")),
)
DOORS: tuple[Column, ...] = (
    *(("Door", 14, "start"), ("Between", 76, "start"), ("Width, m", 18, "end")),
    *(("Height, m", 19, "end"), ("Type", 32, "start"), ("Status", 21, "start")),
)
UNKNOWN = "\u2013"
FOOTNOTE = f"Sizes are between wall faces. ~ is approximate, and {UNKNOWN} was not measured."


@dataclass(frozen=True)
class _Row:
    cells: Sequence[str]
    colour: str = INK
    bold: bool = False


def schedule_sheets(plan: Plan) -> list[Sheet]:
    """A table that runs on to another sheet has its headings again."""
    sheets: list[Sheet] = []
    y = 0.0
    for title, columns, rows in (table for level in plan.levels for table in _tables(level)):
        for number, row in enumerate(rows):
            is_full = y < EDGE + ROW * (2 if number else 8)
            if is_full:
                sheets.append(_blank(plan))
                y = HEIGHT - EDGE - 8
            if is_full or not number:
                sheets[-1].write(Text(title, (EDGE, y - ROW), 3.8, bold=True))
                y -= 2.4 * ROW
                _draw_row(sheets[-1], columns, _Row([one[0] for one in columns], bold=True), y)
                y -= ROW
            _draw_row(sheets[-1], columns, row, y)
            y -= ROW
    return sheets


def _blank(plan: Plan) -> Sheet:
    sheet = Sheet("Schedules", WIDTH, HEIGHT)
    sheet.write(
        Text(_fitted(plan.project or sheet.title, 125, 5.5), (EDGE, HEIGHT - EDGE), 5, bold=True)
    )
    if dates := survey_dates_text(plan):
        sheet.write(Text(dates, (WIDTH - EDGE, HEIGHT - EDGE), SIZE, "end", colour=FAINT_INK))
    sheet.write(Text(FOOTNOTE, (EDGE, EDGE - 3), SIZE, colour=FAINT_INK))
    return sheet


def _tables(level: Level) -> Iterator[tuple[str, Sequence[Column], list[_Row]]]:
    doors = doors_by_space(level)
    rooms = [_room(space, doors[space.id]) for space in sorted(level.spaces, key=_in_order)]
    if measured := [space.outline.area for space in level.spaces if space.status == "measured"]:
        rooms.append(_Row(["Total", "measured spaces", "", f"{sum(measured):.1f} m²"], bold=True))
    yield f"Room schedule, level {level.index}", ROOMS, rooms
    titles = {space.id: shortened(title_of(space), 22) for space in level.spaces}
    rows = [_door(door, titles) for door in sorted(level.doors, key=_in_order)]
    yield f"Door schedule, level {level.index}", DOORS, rows


def _in_order(feature: Space | Door) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), feature.id)


def _room(space: Space, doors: list[Door]) -> _Row:
    ceiling = f"{space.ceiling_height:.2f}" if space.ceiling_height else UNKNOWN
    marks = " ".join(map(mark_of, sorted(doors, key=_in_order)))
    cells = [name_of(space.id), space.name or "", size_text(space), area_text(space), ceiling]
    cells += [marks if len(marks) < 15 else f"{len(doors)} doors", status_text(space)]
    return _Row(cells, INK if space.status == "measured" else INFERRED_INK)


def _door(door: Door, titles: dict[str, str]) -> _Row:
    sides = [titles[name] for name in door.connects if name in titles]
    between = " and ".join([*sides, "outside the plan"][:2])
    leaves = "double" if door.length > WIDEST_LEAF else "single"
    kind = "sliding" if is_sliding(door) else leaves
    cells = [mark_of(door), between, f"{door.length:.2f}"]
    cells += [f"{door.head:.2f}" if door.head else UNKNOWN]
    cells += [f"{kind}, automatic" if door.automatic else kind, door.status]
    return _Row(cells, INK if door.status == "measured" else INFERRED_INK)


def _draw_row(sheet: Sheet, columns: Sequence[Column], row: _Row, y: float) -> None:
    x = EDGE
    for (_, width, anchor), cell in zip(columns, row.cells, strict=False):
        at = x + width - 3 if anchor == "end" else x
        if cell:
            text = _fitted(cell, width - 1, SIZE)
            sheet.write(Text(text, (at, y), SIZE, anchor, colour=row.colour, bold=row.bold))
        x += width
    rule = THIN if row.bold else Style(stroke="#d0d7de", width=0.1)
    sheet.stroke([[(EDGE, y - ROW / 2), (WIDTH - EDGE, y - ROW / 2)]], rule)


def _fitted(text: str, width: float, size: float) -> str:
    return shortened(text, int(len(text) * width / text_width(text, size)))
