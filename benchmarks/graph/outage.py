"""The same thin link as in `thin`, which fails for ten minutes during the survey."""

from __future__ import annotations

from pathlib import Path

from benchmarks.graph import thin
from benchmarks.graph.usage import Figures


def measure(scratch: Path) -> Figures:
    return thin.measure(scratch, outage=600.0)
