"""How the server's cost grows with the survey, with no middleware."""

from __future__ import annotations

import resource
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.crowd.campus import ROOMS_A_BLOCK, block_walk, campus
from benchmarks.crowd.walks import cached
from benchmarks.tables import Row
from comnsense_ros.core.settings import Settings
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.snapshot import Snapshot, align_snapshot, plan_snapshot

DEVICES = (10, 100)
REPEATS = 3


def rows(cache: Path | None) -> Iterator[Row]:
    walk = cached(cache, "block", block_walk)
    for devices in DEVICES:
        with Aggregator(None, None, Settings()) as aggregator:
            for reports in campus(devices, walk).values():
                for data in reports:
                    aggregator.submit(data, paced=False)
            snapshot = aggregator.snapshot()
        seconds = [_median_cpu(step, snapshot) for step in (align_snapshot, plan_snapshot)]
        plan = plan_snapshot(snapshot).outcome.plan
        found = sum(room.status == "measured" for level in plan.levels for room in level.rooms)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        counts = (devices, devices * ROOMS_A_BLOCK, found)
        yield (*map(str, counts), *(f"{one:.2f}" for one in seconds), f"{peak:.0f}")


def _median_cpu(step: Callable[[Snapshot], object], snapshot: Snapshot) -> float:
    seconds = []
    for _ in range(REPEATS):
        started = time.process_time()
        step(snapshot)
        seconds.append(time.process_time() - started)
    return statistics.median(seconds)
