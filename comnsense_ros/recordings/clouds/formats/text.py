"""Tables of points: XYZ, CSV and PTS."""

from __future__ import annotations

from itertools import islice
from pathlib import Path

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.clouds.formats.cloud_file import CloudFile
from comnsense_ros.recordings.tables import LONGEST_PREAMBLE, headings_of, read_table, rows_of

_UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "usft": 1200 / 3937, "in": 0.0254}
_FEWEST_NUMBERED = 50


def read_text(path: Path) -> CloudFile:
    points = read_table(path, "xyz", counts=path.suffix.lower() == ".pts")
    if len(points) >= _FEWEST_NUMBERED and (np.diff(points[:, 0]) == 1).mean() > 0.9:
        raise RecordingError(
            "its first column counts the rows, so it is not x; head the columns, as in id,x,y,z"
        )
    headings = (dict(headings_of(cells)) for _, cells in islice(rows_of(path), LONGEST_PREAMBLE))
    stated = next((each for each in headings if each.keys() >= set("xyz")), {})
    units = {_UNITS.get(stated.get(axis, "")) for axis in "xyz"} - {None}
    if len(units) > 1:
        raise RecordingError("its heading gives x, y and z in different units; convert them to one")
    return CloudFile.holding(points, units.pop() if units else None)
