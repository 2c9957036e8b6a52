"""The plan of bags that are still being mapped, which only their server holds."""

from __future__ import annotations

import json
from dataclasses import astuple
from pathlib import Path
from typing import Any

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.export.parts import text_of
from comnsense_ros.export.report.data import json_parts, report_data
from comnsense_ros.export.report.frame import PageFrame
from comnsense_ros.survey.channel import PREVIEW, Request, ask_server

_PATIENCE = 2.0  # s for a busy server; the page asks again anyway


def preview(request: Request, revision: int, outcome: Outcome) -> list[str]:
    """The server's answer: a stamp, and the page's data unless the asker has that stamp."""
    known, *pose = request.arguments
    if (stamp := f"growing {revision}") == known:
        return [stamp]
    frame = PageFrame(Pose2(*map(float, pose))) if pose else None
    return [stamp, text_of(json_parts(report_data(outcome, True, frame)))]


def ask_preview(
    folder: Path, known: str, frame: PageFrame | None
) -> tuple[str, dict[str, Any] | None] | None:
    """The stamp and any new data, or None unless bags are being mapped into the folder."""
    pose = map(repr, astuple(frame.pose)) if frame else ()
    lines = ask_server(folder, Request(PREVIEW, (known, *pose)), _PATIENCE)
    return (lines[0], json.loads(lines[1]) if lines[1:] else None) if lines else None
