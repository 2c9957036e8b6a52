"""What a scan costs to align when one floor is walked many times, whole or in fragments."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.crowd.campus import block_walk
from benchmarks.crowd.walks import aligned, cached
from benchmarks.tables import Row
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.report import Report, StepSigma
from comnsense_ros.core.model.trace import ScanKey

ROUNDS = (4, 32)
STEP = StepSigma(0.1, 0.015)
Spoil = Callable[[Sequence[Report], np.random.Generator], list[Report]]


def laps(reports: Sequence[Report], rounds: int) -> list[Report]:
    """One recording goes there and back again."""
    scans = (report for lap in range(rounds) for report in reports[:: -1 if lap % 2 else 1])
    return [replace(r, key=ScanKey(r.key.recording, number)) for number, r in enumerate(scans)]


def visits(reports: Sequence[Report], rounds: int) -> list[Report]:
    """Each round is a recording of its own."""
    return [
        replace(report, key=ScanKey(f"round{number:04d}", report.key.scan))
        for number in range(rounds)
        for report in reports
    ]


def drifting(reports: Sequence[Report], rng: np.random.Generator) -> list[Report]:
    """Each step is off by as much as it says, and pulls to the left."""
    drifted, frame = [reports[0]], Pose2()
    for report in reports[1:]:
        error = Pose2(*rng.normal(0, STEP.shift, 2), rng.normal(STEP.turn / 2, STEP.turn))
        pose = frame @ report.pose @ error
        drifted.append(replace(report, pose=pose, step_sigma=STEP))
        frame = pose @ report.pose.inverse()
    return drifted


def fragmented(reports: Sequence[Report], rng: np.random.Generator) -> list[Report]:
    """Tracking starts afresh, in a random frame, at every second scan."""
    frames = [Pose2(), *(Pose2(*rng.uniform(-30, 30, 2), rng.uniform(-3, 3)) for _ in reports)]
    return [
        replace(report, epoch=number // 2, pose=frames[number // 2] @ report.pose)
        for number, report in enumerate(reports)
    ]


def rows(cache: Path | None) -> Iterator[Row]:
    walk = cached(cache, "block", block_walk).reports
    aligned(drifting(laps(walk, 2), np.random.default_rng(0)))  # loads the compiled loops
    cases: dict[str, tuple[Callable[[Sequence[Report], int], list[Report]], Spoil | None]] = {
        "One recording with SLAM poses": (laps, None),
        "One recording that drifts": (laps, drifting),
        "One recording in fragments of two scans": (laps, fragmented),
        "A recording for each round": (visits, None),
    }
    for name, (repeat, spoil) in cases.items():
        costs, worst = [], 0.0
        for rounds in ROUNDS:
            true = repeat(walk, rounds)
            reports = spoil(true, np.random.default_rng(0)) if spoil else true
            started = time.process_time()
            placed = {scan.report.key: scan.pose for scan in aligned(reports).scans}
            costs.append(1000 * (time.process_time() - started) / len(reports))
            for report in true:
                pose = placed.get(report.key, Pose2(math.inf))
                worst = max(worst, math.hypot(pose.x - report.pose.x, pose.y - report.pose.y))
        yield (name, *(f"{cost:.0f} ms" for cost in costs), f"{worst:.2f}")
