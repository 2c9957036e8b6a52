"""640x480 depth at 30 Hz into a device that must first compile all of its loops."""

from __future__ import annotations

import time
from pathlib import Path

from support.graph import Graph

from benchmarks.graph.camera import RATE, Rig
from benchmarks.graph.usage import Figures, megabytes

LONGEST = 600  # s


def measure(scratch: Path) -> Figures:
    with Graph(scratch) as graph:
        rig = Rig(graph, scratch, settling=0.0, NUMBA_CACHE_DIR=str(scratch / "no_loops"))
        backlog, ready, began = 0, 0.0, time.monotonic()
        for sent in rig.stream(LONGEST):
            rig.wait_until(began + sent / RATE)
            backlog = max(backlog, rig.count("backlog_bytes"))
            ready = ready or (time.monotonic() - began) * bool(rig.count("frames"))
            if rig.count("scans") and rig.count("backlog_bytes") < 1e7:
                break
        took = time.monotonic() - began
        rig.probe.spin(3.0)
        yield "at work after", f"{ready:.0f} s, and caught up after {took:.0f} s"
        yield "frames", f"{sent} sent, {rig.count('frames')} counted"
        yield "dropped", str(rig.count("frames_dropped"))
        yield "largest backlog, on disk", f"{backlog / 1e6:.0f} MB"
        yield "the extractor's peak", f"{megabytes(rig.nodes['wall_extractor'].pid):.0f} MB"
