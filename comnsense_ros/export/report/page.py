"""Joins the page, its style, its scripts and a survey's data into one file."""

from __future__ import annotations

import base64
import hashlib
from importlib.resources import files
from string import Template
from typing import Any

from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.export.parts import Piece, text_of
from comnsense_ros.export.report import web
from comnsense_ros.export.report.data import json_parts, report_data

STYLES = ("page", "plan")
SCRIPTS = (
    *("elements", "viewport", "labels", "pins", "floor", "snapping", "dragging", "tools"),
    *("details", "lists", "replay", "placing", "session", "keys", "main"),
)


def report_html(outcome: Outcome, traces: bool = False) -> str:
    """The file that people pass on. Only with `traces` does it hold the walkers' paths."""
    return page_html(report_data(outcome, traces))


def page_html(data: dict[str, Any]) -> str:
    return text_of(page_parts(data))


def page_parts(data: dict[str, Any]) -> list[Piece]:
    """Users' text reaches the page only as JSON, and the scripts set it only as text."""
    script = "\n".join(['"use strict";', *(_read(f"{name}.js") for name in SCRIPTS)])
    before, after = (
        Template(half).substitute(
            style="\n".join(_read(f"{name}.css") for name in STYLES),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            connect="'self'" if "session" in data else "'none'",
        )
        for half in _read("page.html").split("$data")
    )
    return [before, *json_parts(data), after]


def _read(name: str) -> str:
    return files(web).joinpath(name).read_text(encoding="utf-8")
