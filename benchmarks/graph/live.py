"""Two minutes of best-effort 640x480 depth at 30 Hz, in real time, through the whole graph."""

from __future__ import annotations

import time
from pathlib import Path

from support.graph import Graph

from benchmarks.graph.camera import RATE, Rig
from benchmarks.graph.usage import Figures, cpu_seconds

SECONDS = 120


def measure(scratch: Path) -> Figures:
    with Graph(scratch) as graph:
        rig = Rig(graph, scratch)
        before = {name: cpu_seconds(node.pid) for name, node in rig.nodes.items()}
        backlogs, began = [], time.monotonic()
        for sent in rig.stream(SECONDS):
            rig.wait_until(began + sent / RATE)
            backlogs.append(rig.count("backlog_bytes") / 1e6)
        took = time.monotonic() - began
        used = {name: cpu_seconds(node.pid) - before[name] for name, node in rig.nodes.items()}
        rig.probe.spin(3.0)
        half = len(backlogs) // 2
        yield "frames", f"{sent} sent in {took:.0f} s, {rig.count('frames')} counted"
        yield "dropped", str(rig.count("frames_dropped"))
        yield "scans", f"{rig.count('scans')}, giving {rig.count('rooms')} rooms"
        yield (
            "largest backlog",
            f"{max(backlogs[:half]):.1f} MB, then {max(backlogs[half:]):.1f} MB in the second half",
        )
        yield "share of one core", ", ".join(f"{n} {s / took:.1%}" for n, s in used.items())
