"""Joins the page, its style, its scripts and a survey's data into one file."""

from __future__ import annotations

import base64
import hashlib
import json
from importlib.resources import files
from string import Template

from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.export.report.data import report_data

SCRIPTS = ("elements.js", "viewport.js", "floor.js", "panels.js", "main.js")


def report_html(outcome: Outcome) -> str:
    """Users' text reaches the page only as JSON, and the scripts set it only as text."""
    folder = files(__package__)
    page, style, *scripts = (
        folder.joinpath(name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", *SCRIPTS)
    )
    script = "\n".join(['"use strict";', *scripts])
    data = json.dumps(report_data(outcome), separators=(",", ":"), default=lambda n: n.item())
    return Template(page).substitute(
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data.replace("<", "\\u003c"),
    )
