"""The files that every survey leaves in its folder."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path

from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.storage.files import write_atomically
from comnsense_ros.export.drawing.floor import floor_sheets
from comnsense_ros.export.drawing.svg import sheets_to_svg
from comnsense_ros.export.plan_json import plan_to_json
from comnsense_ros.export.report.page import report_html


def write_results(outcome: Outcome, settings_yaml: str, folder: Path) -> list[Path]:
    """Write each file whole or not at all. The plan goes first: the rest only show it."""
    written = []

    def write(name: str, content: str) -> None:
        write_atomically(folder / name, content)
        written.append(folder / name)

    write("plan.json", plan_to_json(outcome.plan))
    write("settings.yaml", settings_yaml)
    write("run.json", run_json(outcome))
    write("plan.svg", sheets_to_svg(floor_sheets(outcome.plan, queries=True), to_scale=False))
    write("report.html", report_html(outcome))
    return written


def run_json(outcome: Outcome) -> str:
    run = {"devices": [asdict(device) for device in outcome.devices], "aside": dict(outcome.aside)}
    return json.dumps(run, indent=2, default=lambda number: number.item()) + "\n"
