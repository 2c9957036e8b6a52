"""What a running node has used so far."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

Figures = Iterator[tuple[str, str]]


def cpu_seconds(pid: int) -> float:
    """Its children's too, living or not."""
    process = psutil.Process(pid)
    return float(sum(sum(one.cpu_times()[:4]) for one in (process, *process.children())))


def megabytes(pid: int, which: str = "VmHWM") -> float:
    """Resident memory with its children's: the peaks, or with VmRSS the present."""
    pids = [pid, *(child.pid for child in psutil.Process(pid).children())]
    statuses = "".join(Path(f"/proc/{one}/status").read_text() for one in pids)
    return sum(map(int, re.findall(rf"{which}:\s*(\d+)", statuses))) * 1024 / 1e6


def both_ways(counts: Iterable[float]) -> str:
    sent, received = counts
    return f"{sent:,.0f} sent + {received:,.0f} received = {sent + received:,.0f}"
