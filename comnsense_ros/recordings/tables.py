"""Text files of numbers: trajectories, XYZ clouds and the lists of dataset folders."""

from __future__ import annotations

import csv
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats

_LONGEST_PREAMBLE = 50
_LONGEST_LINE = 10_000


def rows_of(path: Path) -> Iterator[tuple[int, list[str]]]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            if any(cells := _cells(line.partition("#")[0].strip().replace("\0", ""))):
                yield number, cells


def _cells(line: str) -> list[str]:
    """Commas are decimal where something else parts the cells."""
    if "," not in line and ";" not in line:
        return line.replace('"', "").split()
    if ";" not in line and len(line.split()) > 2 and ", " not in line and "." not in line:
        return line.replace(",", ".").split()
    cells = next(csv.reader([line], delimiter=";" if ";" in line else ",", skipinitialspace=True))
    return [cell.strip().replace(",", ".") for cell in cells]


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None


def read_table(path: Path, names: Sequence[str], spare: int = 0) -> Floats:
    """The columns that a heading calls by `names`, or else the first ones and up to `spare` more.

    Titles, and a last line that breaks off, are skipped.
    """
    values, fault, form = array("d"), "", " ".join(names)
    columns: Sequence[int] = ()
    for number, cells in rows_of(path):
        if fault or (not values and number > _LONGEST_PREAMBLE):
            break
        if not values:
            headings = [cell.lower().strip("/ ") for cell in cells]
            if set(names) <= set(headings):
                columns = [headings.index(name) for name in names]
            if len(cells) < len(names) or 2 * sum(_number(c) is not None for c in cells) <= len(
                names
            ):
                continue
            columns = columns or range(min(len(cells), len(names) + spare))
        try:
            values.extend([float(cells[column]) for column in columns])
        except (ValueError, IndexError):
            fault = f"line {number} of {path.name} is not {form}"
    else:
        fault = ""
    if fault or not values:
        raise RecordingError(fault or f"{path.name} has no lines of {form}")
    return np.frombuffer(values).reshape(-1, len(columns))
