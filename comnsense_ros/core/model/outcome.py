"""All that a survey has to show."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.review import Change, Check, Correction
from comnsense_ros.core.model.unplaced import Unplaced

_LONGEST_CALIBRATION = 8000


@dataclass
class DeviceStats:
    """One device's row of run.json."""

    name: str
    frames: int = 0
    frames_dropped: int = 0
    points: int = 0
    points_examined: int = 0
    bytes_raw: int = 0
    """Of the decoded sensor data."""
    bytes_up: int = 0
    bytes_down: int = 0
    cpu_s: float = 0.0
    hypotheses: int = 0
    """Scans that were searched in the boxes of one."""
    scans_left_out: int = 0
    """The frames of these disagreed with each other."""
    calibration: dict[str, Any] = field(default_factory=dict)


def read_calibration(text: str) -> dict[str, Any]:
    """A device sends its calibration as JSON. Anything else, or too much, counts as none."""
    with suppress(ValueError):
        if len(text) <= _LONGEST_CALIBRATION and text.count("{") + text.count("[") < 100:
            document = json.loads(text, parse_constant=lambda _: None)
            return document if isinstance(document, dict) else {}
    return {}


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    scans: tuple[PlacedScan, ...] = ()
    """In the order of arrival."""
    devices: tuple[DeviceStats, ...] = ()
    hypotheses: tuple[Hypothesis, ...] = ()
    """Those of this run, each in its device's frame."""
    aside: Mapping[str, str] = field(default_factory=dict)
    """By device name: why its recording is not in the plan, and what would place it."""
    agreement: float | None = None
    """Of the wall that other scans saw or saw through, this share was seen."""
    corrections: tuple[Correction, ...] = ()
    changes: tuple[Change, ...] = ()
    checks: tuple[Check, ...] = ()
    """The largest disagreement comes first."""
    unplaced: tuple[Unplaced, ...] = ()
    """The recordings in `aside` for which alignment found no sure place."""
