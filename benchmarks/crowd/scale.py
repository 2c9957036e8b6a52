"""How long a server takes from a new report to the plan's text, as its survey grows.

The planner runs in its own process, as in the ROS graph, and the survey is on disk.
"""

from __future__ import annotations

import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import psutil
import shapely

from benchmarks.crowd.campus import ROOMS_A_BLOCK, block_walk, campus
from benchmarks.crowd.walks import cached
from benchmarks.tables import Row
from comnsense_ros.core.memo import Memo
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.core.settings import Settings
from comnsense_ros.export.plan_json import plan_to_json
from comnsense_ros.nodes.server.replanning import Replanning
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.corrections.features import features_of, shape_of

DEVICES = (100, 1000)
LATE = range(3, 100, 11)
"""The last report of each of these devices comes after the first plan."""


def rows(cache: Path | None) -> Iterator[Row]:
    walk = cached(cache, "block", block_walk)
    for devices in DEVICES:
        crowd = list(campus(devices, walk).values())
        late = [crowd[number].pop() for number in LATE]
        early = [data for reports in crowd for data in reports]
        plan, (whole, *updates), megabytes = _served(early, late)
        if devices == DEVICES[0]:
            scratch, (whole,), _ = _served(early + late, [])
            assert _geometry(plan) == _geometry(scratch), (
                "the live plan is not the one from scratch"
            )
        found = sum(room.status == "measured" for level in plan.levels for room in level.rooms)
        seconds = (f"{one:.2f}" for one in (statistics.median(updates), max(updates)))
        yield f"{devices * ROOMS_A_BLOCK:,}", f"{found:,}", f"{whole:.1f}", *seconds, megabytes


def _served(early: Sequence[bytes], late: Sequence[bytes]) -> tuple[Plan, list[float], str]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Aggregator(Path(folder), None, Settings()) as server,
        closing(Replanning(server, lambda _: None)) as planning,
    ):
        seconds, memo = [], Memo()
        for reports in (early, *([data] for data in late)):
            for data in reports:
                started = time.monotonic()
                server.submit(data, paced=False)
            plan = server.publishable(planning.current()).plan
            with memo.in_use():
                plan_to_json(plan)
            seconds.append(time.monotonic() - started)
            server.store_draft()
        processes = psutil.Process(), *psutil.Process().children()
        return plan, seconds, f"{sum(one.memory_info().rss for one in processes) / 1e6:,.0f}"


def _geometry(plan: Plan) -> list[bytes]:
    shapes = [shape_of(feature) for level in plan.levels for _, feature in features_of(level)]
    return sorted(shapely.to_wkb(shapes))
