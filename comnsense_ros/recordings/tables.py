"""Text files of numbers: trajectories, XYZ clouds and the lists of dataset folders."""

from __future__ import annotations

import csv
import re
import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats

LONGEST_PREAMBLE = 50
_LONGEST_LINE = 10_000
_SHEET_ERROR = re.compile(r"#(¡?[A-ZÄÖÜ/0]+[!?]|N/[AD]\b|NV\b|#+(?=[,;\t]))")
"""What a spreadsheet writes for a failed formula, such as #REF! or #N/A. It is no comment."""
_COMMENT = re.compile(rf"{_SHEET_ERROR.pattern}|(?P<comment>#.*)")
_HEADING = re.compile(r"[/ ]*(.*?)[ _]*(?:[(\[](.*)[)\]]|(?<=\w[ _/])([cm]?m|(?:us)?ft|feet))?")
_AXIS_NAMES = {
    "x": ("easting", "eastings", "east", "e", "rechtswert", "ost"),
    "y": ("northing", "northings", "north", "n", "hochwert", "nord"),
    "z": ("elevation", "elev", "el", "rl", "level", "altitude", "alt", "height", "höhe", "h"),
}


def rows_of(path: Path) -> Iterator[tuple[int, list[str]]]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            line = line.replace("\0", "")
            if "#" in line:
                line = _COMMENT.sub(lambda found: "" if found["comment"] else found[0], line)
            if any(cells := _cells(line.strip())):
                yield number, cells


def headings_of(cells: Sequence[str]) -> list[tuple[str, str]]:
    """Each column's name and unit in lower case, as ("x", "m") for "X (m)" or "Easting_m"."""
    headings: list[tuple[str, str]] = []
    for cell in cells:
        found = _HEADING.fullmatch(unicodedata.normalize("NFKC", cell).lower())
        name, unit = (found[1].rstrip("/"), found[2] or found[3] or "") if found else (cell, "")
        if unit and not name and headings:  # Spaces part the cells, and so a name from its unit.
            name = headings.pop()[0]
        if name in _AXIS_NAMES and any(unit in names for names in _AXIS_NAMES.values()):
            name, unit = unit, ""  # In "X (north)", the compass decides.
        headings.append((name.rstrip("."), unit))
    names = [name for name, _ in headings]
    for axis, others in _AXIS_NAMES.items():
        if axis not in names and (other := next((o for o in others if o in names), None)):
            headings[names.index(other)] = axis, headings[names.index(other)][1]
    return headings


def _cells(line: str) -> list[str]:
    """Split a line into cells. A comma is a decimal point where something else separates them."""
    if "," not in line and ";" not in line:
        return line.replace('"', "").split()
    if ";" not in line and len(line.split()) > 2 and not re.search(r"\.|,\D", line):
        return line.replace(",", ".").split()
    cells = next(csv.reader([line], delimiter=";" if ";" in line else ",", skipinitialspace=True))
    return [cell.strip().replace(",", ".") for cell in cells]


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None


def _is_error(cell: str) -> bool:
    return cell.startswith("#")  # Comments are gone by now.


def _are_in_order(headings: Sequence[str], names: Sequence[str]) -> bool:
    return all(names.index(name) == at for at, name in enumerate(headings) if name in names)


def read_table(path: Path, names: Sequence[str], spare: int = 0, counts: bool = False) -> Floats:
    """The columns that a heading calls by `names`, or else the first ones and up to `spare` more.

    Titles, and a last line that breaks off, are skipped. With `counts`, so are the lines of one
    whole number that begin each scan of a PTS file.
    """
    values, fault, form = array("d"), "", " ".join(names)
    columns: Sequence[int] = ()
    for number, cells in rows_of(path):
        if fault or (not values and number > LONGEST_PREAMBLE):
            break
        if counts and len(cells) == 1 and cells[0].isdigit():
            continue
        if not values:
            headings = [name for name, _ in headings_of(cells)]
            if set(names) <= set(headings):
                columns = [headings.index(name) for name in names]
            elif len(set(names) - set(headings)) == 1 < len(names) - 1 and (
                headings[0] != names[0] or not _are_in_order(headings, names)
            ):
                raise RecordingError(f"line {number} of {path.name} does not head all of {form}")
            numbers = sum(_number(c) is not None or _is_error(c) for c in cells)
            if columns:  # Under a heading, a misspelt number is a fault, and no title.
                numbers = max(numbers, sum(bool(re.match(r"[-+]?\d", c)) for c in cells))
            if len(cells) < len(names) or 2 * numbers <= len(names):
                continue
            columns = columns or range(min(len(cells), len(names) + spare))
        try:
            values.extend([float(cells[column]) for column in columns])
        except (ValueError, IndexError):
            fault = f"line {number} of {path.name} is not {form}"
            if error := next(filter(_is_error, cells), None):
                raise RecordingError(f"{fault}: it holds {error:.20}") from None
            wrong = [cells[at] for at in columns if at < len(cells) and _number(cells[at]) is None]
            fault += f": {wrong[0][:20]!r} is no number" if wrong else ""
    else:
        fault = ""
    if fault or not values:
        raise RecordingError(fault or f"{path.name} has no lines of {form}")
    return np.frombuffer(values).reshape(-1, len(columns))
