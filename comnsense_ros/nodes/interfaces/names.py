"""The names of the graph's topics and services."""

from __future__ import annotations

import re
import zlib

# In the building's namespace.
TRACES = "traces"
GUIDED_TRACES = "guided_traces"
MOTIONS = "motions"
INFERENCES = "inferences"
HYPOTHESES = "hypotheses"
REPORTS = "reports"
DEVICE_STATUS = "device_status"
GUIDANCE = "guidance"
PLAN = "plan"
GRID = "plan_grid"
QUERIES = "queries"
NEXT_GOAL = "next_goal"
PLAN_MARKERS = "markers/plan"
QUERY_MARKERS = "markers/queries"
DEVICE_MARKERS = "markers/devices"
TRACE_MARKERS = "markers/traces"
HYPOTHESIS_MARKERS = "markers/hypotheses"
BOX_MARKERS = "markers/boxes"
PATCH_MARKERS = "markers/patches"

# In a device's namespace.
ASSESS_QUALITY = "assess_quality"
REPLAY_BATCH = "replay/batch"
REPLAY_TAKEN = "replay/taken"

DIAGNOSTICS = "/diagnostics"

_LONGEST_TOKEN = 40


def token(text: str) -> str:
    """Make `text` one part of a ROS name. A checksum keeps apart names that had to change."""
    plain = "_".join(re.findall("[A-Za-z0-9]+", text))[:_LONGEST_TOKEN].rstrip("_")
    if plain == text and plain[:1].isalpha():
        return text
    stem = plain if plain[:1].isalpha() else f"n{plain}"
    return f"{stem}_{zlib.crc32(text.encode(errors='replace')):08x}"


def join(*parts: str) -> str:
    """Join parts into an absolute name."""
    return "/" + "/".join(filter(None, (part.strip("/") for part in parts)))


def acknowledgements_of(device: str) -> str:
    return f"{token(device)}/acknowledgements"


def hypotheses_of(device: str) -> str:
    return f"{token(device)}/{HYPOTHESES}"


def queries_of(device: str) -> str:
    return f"{token(device)}/{QUERIES}"
