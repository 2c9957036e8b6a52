"""RViz's layout, and its form for an RViz that has a view_relay beside it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

LAYOUT = Path(__file__).parents[2] / "config" / "comnsense.rviz"

PLAN_FRAME, CENTRE_FRAME, CAMERA_FRAME = "comnsense_plan", "comnsense_centre", "comnsense_camera"
ORBIT_RADIUS = 30.0
"""The camera is this many metres above its frame."""


def relayed(topic: str) -> str:
    """A topic's name for RViz. Its underscore hides it from `ros2 topic list` and recorders."""
    return f"_view/{topic}"


def read_layout() -> Any:
    return yaml.safe_load(LAYOUT.read_text())


def displays_with_topics(layout: Any) -> list[Any]:
    return [one for one in layout["Visualization Manager"]["Displays"] if "Topic" in one]


def relayed_layout() -> Any:
    layout = read_layout()
    manager = layout["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = PLAN_FRAME
    manager["Transformation"]["Current"]["Class"] = "rviz_default_plugins/TF"
    for display in manager["Displays"]:
        if "Topic" in display:
            display["Topic"]["Value"] = relayed(display["Topic"]["Value"])
        else:
            display["Reference Frame"] = CENTRE_FRAME
    views = manager["Views"]
    views["Current"] |= {"Target Frame": CAMERA_FRAME, "Distance": ORBIT_RADIUS}
    views["Saved"] = [
        views["Current"] | {"Name": "The whole plan"},
        *(view | {"Target Frame": CENTRE_FRAME} for view in views["Saved"]),
    ]
    return layout
