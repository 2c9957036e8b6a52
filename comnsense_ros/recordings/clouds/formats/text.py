"""Tables of points: XYZ, CSV and PTS."""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.clouds.formats.cloud_file import CloudFile
from comnsense_ros.recordings.tables import LONGEST_PREAMBLE, headings_of, read_table, rows_of

_UNITS = {
    r"m|met(re|er)s?": 1.0,
    r"cm|centimet(re|er)s?": 0.01,
    r"mm|millimet(re|er)s?": 0.001,
    r"i?ft|f(ee|oo)t": 0.3048,
    r"(us|us ?survey|s) ?f(ee|oo)?t|ft ?us": 1200 / 3937,
    r"in(ch|ches)?": 0.0254,
}
_LATITUDES = {"lat", "latitude"}
_FEWEST_NUMBERED = 50


def read_text(path: Path) -> CloudFile:
    headings = [dict(headings_of(cells)) for _, cells in islice(rows_of(path), LONGEST_PREAMBLE)]
    stated = next((each for each in headings if each.keys() >= set("xyz")), {})
    if not stated and any(_LATITUDES & each.keys() for each in headings):
        raise RecordingError("has longitudes and latitudes; export it in a projected system")
    points = read_table(path, "xyz", counts=path.suffix.lower() == ".pts")
    if len(points) >= _FEWEST_NUMBERED and (np.diff(points[:, 0]) == 1).mean() > 0.9:
        raise RecordingError(
            "its first column counts the rows, so it is not x; head the columns, as in id,x,y,z"
        )
    names = [stated.get(axis, "") for axis in "xyz"]
    units = {unit for form, unit in _UNITS.items() for name in names if re.fullmatch(form, name)}
    if len(units) > 1:
        raise RecordingError("its heading gives x, y and z in different units; convert them to one")
    return CloudFile.holding(points, units.pop() if units else None)
