"""Serves the reports that are pickled on standard input, and prints what each plan cost, as JSON.

`benchmarks.scale` runs it with each checkout's package, so it uses only what release 0.2.0 has too.
The planner runs in its own process, as in the ROS graph, and the survey is on disk.
"""

from __future__ import annotations

import json
import pickle
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import psutil

from comnsense_ros.core.memo import Memo
from comnsense_ros.core.settings import Settings
from comnsense_ros.export.plan_json import plan_to_json
from comnsense_ros.nodes.server.replanning import Replanning
from comnsense_ros.server.aggregator import Aggregator


def _clocks() -> tuple[float, float]:
    planner = sum(sum(one.cpu_times()[:2]) for one in psutil.Process().children())
    return time.process_time() + planner, time.monotonic()


def served(batches: Sequence[Sequence[bytes]]) -> Iterator[dict[str, float]]:
    """From each batch's last report to the text of the plan."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Aggregator(Path(folder), None, Settings()) as server,
        closing(Replanning(server, lambda _: None)) as planning,
    ):
        memo = Memo()
        planning.current()  # the planner has started
        for reports in batches:
            for data in reports:
                cpu, wall = _clocks()
                server.submit(data, paced=False)
            plan = server.publishable(planning.current()).plan
            with memo.in_use():
                plan_to_json(plan)
            processes = psutil.Process(), *psutil.Process().children()
            yield {
                "cpu": _clocks()[0] - cpu,
                "wall": _clocks()[1] - wall,
                "rooms": sum(x.status == "measured" for level in plan.levels for x in level.rooms),
                "megabytes": sum(one.memory_info().rss for one in processes) / 1e6,
            }
            server.store_draft()


if __name__ == "__main__":
    json.dump(list(served(pickle.load(sys.stdin.buffer))), sys.stdout)
