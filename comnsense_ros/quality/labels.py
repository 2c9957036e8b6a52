"""A user's labelled places: an edited quality.json, or a table of x, y, z and label."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.quality.model import LABELS

COLUMNS = ("x", "y", "z", "label")
MOST_LABELS = 2000
LARGEST_FILE = 8 << 20

Label = tuple[list[float], int]


def labels_from_json(path: Path) -> tuple[Floats, Ints]:
    """Patches whose label is empty or absent are passed over."""
    if path.stat().st_size > LARGEST_FILE:
        raise RecordingError(f"is over 8 MB; keep at most {MOST_LABELS} labelled patches")
    try:
        patches = json.loads(path.read_bytes())["patches"]
        return _arrays(
            _label(patch.get("position"), patch["label"], f"patch {number}")
            for number, patch in enumerate(patches, 1)
            if patch.get("label")
        )
    except json.JSONDecodeError as error:
        raise RecordingError(f"line {error.lineno} is not valid JSON ({error.msg})") from error
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise RecordingError('is not {"patches": [{"position": ..., "label": ...}]}') from error


def labels_from_rows(rows: Iterable[tuple[int, list[str]]]) -> tuple[Floats, Ints]:
    """It takes numbered lines of cells. A heading that names the columns gives their order."""
    found: list[Label] = []
    order = list(range(len(COLUMNS)))
    for number, cells in rows:
        words = [re.sub(r"\s*[(\[]m[)\]]", "", cell).strip().lower() for cell in cells]
        if set(COLUMNS) <= set(words):
            order = [words.index(name) for name in COLUMNS]
        elif found or LABELS.keys() & words or re.match(r"[-+.]*\d|#", words[0]):
            *position, name = (cells[place] if place < len(cells) else "" for place in order)
            found.append(_label(position, name, f"line {number}"))
        if len(found) > MOST_LABELS:
            break
    return _arrays(found)


def _label(position: Any, name: Any, where: str) -> Label:
    try:
        values = [float(value) for value in position] if isinstance(position, list) else []
    except (TypeError, ValueError, OverflowError):
        values = []
    if len(values) != 3 or not all(map(math.isfinite, values)):
        raise RecordingError(f"{where} is not three numbers x, y, z and then a label")
    if (verdict := LABELS.get(str(name).strip().lower())) is None:
        raise RecordingError(f"{where} has the label {name!r:.40}; use good, missing or sparse")
    return values, verdict


def _arrays(labels: Iterable[Label]) -> tuple[Floats, Ints]:
    found = list(labels)
    if not 0 < len(found) <= MOST_LABELS:
        raise RecordingError(f"needs from 1 to {MOST_LABELS} labelled places (x, y, z, label)")
    positions, verdicts = zip(*found, strict=True)
    return np.array(positions), np.array(verdicts)
