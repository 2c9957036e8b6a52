"""The CPU time of `comnsense run` against `map`, on `corridor` (or the demo, without the data)."""

from __future__ import annotations

import os
from pathlib import Path
from statistics import median

from support.graph import DEMO

from benchmarks.graph.usage import Figures
from benchmarks.sets import comnsense

ROUNDS = 3


def measure(scratch: Path) -> Figures:
    data = os.environ.get("COMNSENSE_TEST_DATA")
    folder = Path(data, "walks", "corridor") if data else DEMO
    bags = sorted(file.parent for file in folder.glob("*/metadata.yaml"))
    comnsense("map", bags[0], "-o", scratch / "warm_up")
    rounds = [
        [comnsense(command, *bags, "-o", scratch / f"{command}_{n}") for command in ("map", "run")]
        for n in range(ROUNDS)
    ]
    mapping, running = map(median, zip(*rounds, strict=True))
    yield folder.name, f"map {mapping:.1f} s, run {running:.1f} s: {running / mapping:.1f} times"
