"""An hour of 640x480 depth at 30 Hz through the live graph, at six times real time."""

from __future__ import annotations

import time
from pathlib import Path

from support.graph import Graph

from benchmarks.graph.camera import RATE, Rig
from benchmarks.graph.usage import Figures, megabytes

MINUTES = 60
SPEED_UP = 6
BURST = 6


def measure(scratch: Path) -> Figures:
    with Graph(scratch) as graph:
        rig = Rig(graph, scratch)
        extractor = rig.nodes["wall_extractor"].pid
        began = time.monotonic()
        for sent in rig.stream(60 * MINUTES):
            if sent % BURST == 0:
                rig.wait_until(began + sent / RATE / SPEED_UP)
            if sent % (600 * RATE) == 0:
                yield (
                    f"after {sent / RATE / 60:.0f} min",
                    f"{megabytes(extractor, 'VmRSS'):.0f} MB, {rig.count('scans')} scans",
                )
        rig.probe.spin(3.0)
        yield "frames", f"{rig.count('frames')} counted, {rig.count('frames_dropped')} dropped"
        yield "scans", str(rig.count("scans"))
        yield "the extractor's peak", f"{megabytes(extractor):.0f} MB"
