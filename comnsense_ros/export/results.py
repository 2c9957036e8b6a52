"""The files that every survey leaves in its folder."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from statistics import median

from comnsense_ros.core.memo import Memo
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.storage.files import Tell, warn, write_files
from comnsense_ros.export.changes_json import changes_to_json
from comnsense_ros.export.drawing.floor import survey_drawing
from comnsense_ros.export.parts import INDEX, assembled
from comnsense_ros.export.plan_json import plan_parts
from comnsense_ros.export.report.data import report_data
from comnsense_ros.export.report.page import page_parts

_RESULTS = ("plan.json", "changes.json", "run.json", "plan.svg", "report.html", INDEX)


def write_results(
    outcome: Outcome,
    settings_yaml: str | None,
    folder: Path,
    tell: Tell = warn,
    traces: bool = False,
) -> None:
    """All are made before the first is written, so that they belong together."""
    parted = {
        "plan.json": plan_parts(outcome.plan),
        "plan.svg": survey_drawing(outcome.plan),
        "report.html": page_parts(report_data(outcome, traces)),
    }
    with Memo().in_use():  # the drawing and the page share their walls and doors
        files: dict[str, str | bytes] = {**assembled(parted, folder)}
    files |= {"changes.json": changes_to_json(outcome), "run.json": run_json(outcome)}
    if settings_yaml is not None:
        files["settings.yaml"] = settings_yaml
    write_files(files, folder, tell)


def remove_results(folder: Path, tell: Tell) -> None:
    write_files(dict.fromkeys(_RESULTS), folder, tell)


def _agreement(outcome: Outcome) -> dict[str, object]:
    """Shares from 0 to 1 tell how well scans agree with each other, and each with itself."""
    shares = defaultdict(list)
    for report in (scan.report for scan in outcome.scans):
        if report.agreement is not None:
            shares[report.device].append(report.agreement)
    return {
        "between_scans": outcome.agreement and round(outcome.agreement, 3),
        "within_scans": {
            name: {"median": round(median(own), 3), "least": round(min(own), 3)}
            for name, own in sorted(shares.items())
        },
    }


def run_json(outcome: Outcome) -> str:
    run = {
        "devices": [asdict(device) for device in outcome.devices],
        "agreement": _agreement(outcome),
        "aside": dict(outcome.aside),
        "corrections": [
            {"number": one.number, "text": one.text, "problem": one.problem}
            for one in outcome.corrections
        ],
        "checks": [
            {
                "level": one.level,
                "at": [round(value, 2) for value in one.area.representative_point().coords[0]],
                "feature": one.feature,
                "reason": one.reason,
            }
            for one in outcome.checks
        ],
    }
    return json.dumps(run, indent=2, default=lambda number: number.item()) + "\n"
