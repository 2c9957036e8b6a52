"""What a running node has used so far."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import psutil

Figures = Iterator[tuple[str, str]]


def cpu_seconds(pid: int) -> float:
    return float(sum(psutil.Process(pid).cpu_times()[:2]))


def megabytes(pid: int, which: str = "VmHWM") -> float:
    """Resident memory: the peak, or with VmRSS the present."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{which}:\s*(\d+)", status)[0]) * 1024 / 1e6
