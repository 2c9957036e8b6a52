"""An hour of 640x480 depth at 30 Hz through the live graph, up to ten times as fast."""

from __future__ import annotations

from pathlib import Path

from support.graph import Graph

from benchmarks.graph.camera import RATE, Rig
from benchmarks.graph.usage import Figures, megabytes

MINUTES = 60
SPEED_UP = 10


def measure(scratch: Path) -> Figures:
    with Graph(scratch) as graph:
        rig = Rig(graph, scratch)
        extractor = rig.nodes["wall_extractor"].pid
        for sent in rig.stream(60 * MINUTES):
            rig.probe.spin(1 / RATE / SPEED_UP / 2)
            if sent % (600 * RATE) == 0:
                yield f"after {sent / RATE / 60:.0f} min", f"{megabytes(extractor, 'VmRSS'):.0f} MB"
        rig.probe.spin(3.0)
        yield "frames", f"{rig.count('frames')} counted, {rig.count('frames_dropped')} dropped"
        yield "scans", str(rig.count("scans"))
        yield "the extractor's peak", f"{megabytes(extractor):.0f} MB"
