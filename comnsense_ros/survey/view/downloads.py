"""Exports as a browser takes them: one file at a time."""

from __future__ import annotations

import io
import zipfile

from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.export.formats import FORMATS, render_plan
from comnsense_ros.export.formats.options import Files, Georeference, Options
from comnsense_ros.export.plan_json import plan_to_json
from comnsense_ros.export.report.page import report_html

_TITLES = {
    "pdf": "PDF drawing",
    "svg": "SVG drawing",
    "png": "PNG drawing",
    "dxf": "DXF, for CAD",
    "ifc": "IFC, for BIM",
    "glb": "GLB model",
    "csv": "CSV room schedule",
    "geojson": "GeoJSON",
    "nav2": "Nav2 map",
    "nav2_walls": "Nav2 map, walls only",
    "goals": "Goal poses",
    "rmf": "Open-RMF building",
    "plan": "plan.json",
    "report": "This report",
    "report_with_traces": "This report, with the paths walked",
}
DOWNLOADS = _TITLES | {name: name for name in FORMATS if name not in _TITLES}
"""Titles by format."""


def download(outcome: Outcome, name: str, place: Georeference | None) -> tuple[str, bytes]:
    """A file's name and content. A format of several files comes as a ZIP archive."""
    files = _render(outcome, name, place)
    if len(files) == 1:
        [(file_name, content)] = files.items()
        return file_name, content.encode() if isinstance(content, str) else content
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for file_name, content in files.items():
            archive.writestr(file_name, content)
    return f"plan_{name}.zip", packed.getvalue()


def _render(outcome: Outcome, name: str, place: Georeference | None) -> Files:
    if name == "plan":
        return {"plan.json": plan_to_json(outcome.plan)}
    if name in ("report", "report_with_traces"):
        return {f"{name}.html": report_html(outcome, traces=name != "report")}
    return render_plan(outcome.plan, name, Options(place))
