"""A room schedule for spreadsheets."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter

from comnsense_ros.core.model.plan import Door, Plan, Space
from comnsense_ros.export.formats.options import Files, Options
from comnsense_ros.export.measures import doors_by_space, extent_of, title_of, witnesses_text
from comnsense_ros.export.text import printable

COLUMNS = (
    *("level", "id", "name", "kind", "status", "area_m2", "perimeter_m", "width_m", "length_m"),
    *("outline_seen", "inferred_area_m2", "probability", "doors", "leads_to", "measured_by"),
    "area_tolerance_m2",
)
FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@])")
"""Where a spreadsheet would start a formula. In many locales a semicolon starts a cell."""

Row = dict[str, str | float]


def csv_files(plan: Plan, options: Options) -> Files:
    text = io.StringIO()
    # Spreadsheets guess the separator, and take an unquoted apostrophe for one.
    writer = csv.DictWriter(text, COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for level in plan.levels:
        doors = doors_by_space(level)
        for space in level.spaces:
            row: Row = {"level": level.index, **_row(space, doors[space.id], plan)}
            writer.writerow({column: _cell(value) for column, value in row.items()})
    # Without the byte-order mark, Excel reads UTF-8 as its local code page.
    return {"rooms.csv": text.getvalue().encode("utf-8-sig")}


def _row(space: Space, doors: list[Door], plan: Plan) -> Row:
    beyond = Counter(name for door in doors for name in door.connects if name != space.id)
    row: Row = {
        "id": space.id,
        "name": title_of(space),
        "kind": space.kind,
        "status": space.status,
        "doors": len(doors),
        "leads_to": ", ".join(beyond),
    }
    # Guesses have columns of their own, so that a sum of areas is a sum of measurements.
    if space.status == "inferred":
        area = round(space.outline.area, 1)
        return row | {"inferred_area_m2": area, "probability": round(space.confidence, 2)}
    extent = extent_of(space.outline)
    if extent.rectangular:
        row |= {"width_m": round(extent.width, 2), "length_m": round(extent.length, 2)}
    if space.area_tolerance is not None:
        row["area_tolerance_m2"] = round(space.area_tolerance, 2)
    return row | {
        "area_m2": round(space.outline.area, 2),
        "perimeter_m": round(space.outline.exterior.length, 2),
        "outline_seen": round(space.confidence, 2),
        "measured_by": witnesses_text(space.seen_by, plan.contributors),
    }


def _cell(value: str | float) -> str | float:
    return FORMULA.sub(r"\1'", printable(value)) if isinstance(value, str) else value
