"""How our cost grows over ten times the points, and over ten times the rooms."""

from __future__ import annotations

import argparse
from statistics import median

from benchmarks import sets
from benchmarks.peers.comparison import PAGE, times
from benchmarks.tables import Table

CASES = (
    ("4 rooms, 80x60", 4, "80x60"),
    ("4 rooms, 256x192", 4, "256x192"),
    ("40 rooms, 80x60", 40, "80x60"),
)
GROWTH = Table(
    PAGE, "growth", ("Walk", "Pixels", "Device CPU, s", "Whole process, s", "Upload, kB")
)


def office(arguments: argparse.Namespace, rooms: int, size: str) -> sets.DataSet:
    options = ("--rooms", rooms, "--size", size, "--devices", 1)
    return sets.simulated(arguments, f"office_{rooms}_rooms_{size}", *options)


def measure_growth(arguments: argparse.Namespace) -> None:
    offices = [office(arguments, rooms, size) for _, rooms, size in CASES]
    rounds = [
        [data.map(arguments.work / "plans" / data.name / "timed") for data in offices]
        for _ in range(arguments.rounds)
    ]
    figures = [
        (
            runs[0].total("points"),
            median(run.total("cpu_s") for run in runs),
            median(run.process_cpu for run in runs),
            runs[0].total("bytes_up") / 1000,
        )
        for runs in zip(*rounds, strict=True)
    ]
    for (name, *_), values in zip(CASES, figures, strict=True):
        cells = [
            f"{value:,.{decimals}f}"
            + ("" if values is figures[0] else f" ({times(value / first)})")
            for value, first, decimals in zip(values, figures[0], (0, 2, 1, 1), strict=True)
        ]
        GROWTH.update([name, *cells])
