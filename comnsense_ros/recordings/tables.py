"""Text files of numbers: trajectories, XYZ clouds and the lists of dataset folders."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats

_LONGEST_PREAMBLE = 50
_LONGEST_LINE = 10_000


def rows_of(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and cells. Commas are decimal where something else parts the cells."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = iter(lambda: file.readline(_LONGEST_LINE), "")
        for number, whole in enumerate(lines, 1):
            line = whole.partition("#")[0].replace('"', "").strip()
            if "," in line or ";" in line:
                spaced = len(line.split()) > 2 and ", " not in line and "." not in line
                line = line.replace(",", "." if ";" in line or spaced else " ").replace(";", " ")
            if cells := line.split():
                yield number, cells


def read_table(path: Path, fewest: int, most: int, form: str) -> Floats:
    """The first columns, as many as the first row has. Titles and a last half line are skipped."""
    values, width, fault = array("d"), 0, ""
    for number, cells in rows_of(path):
        if fault or (not width and number > _LONGEST_PREAMBLE):
            break
        try:
            row = list(map(float, cells[: width or most]))
        except ValueError:
            row = []
        if len(row) >= (width or fewest):
            width = len(row)
            values.extend(row)
        elif width:
            fault = f"line {number} of {path.name} is not {form}"
    else:
        fault = ""
    if fault or not width:
        raise RecordingError(fault or f"{path.name} has no lines of {form}")
    return np.frombuffer(values).reshape(-1, width)
