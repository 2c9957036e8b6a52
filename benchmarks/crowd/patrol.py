"""What a running server spends on each round of a robot that patrols one floor for a month."""

from __future__ import annotations

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.crowd.walks import Walked, cached, walked
from benchmarks.rebuilds import FIRST_DAY, covers
from benchmarks.tables import Row
from comnsense_ros.core import wire
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.wire.report_file import pack_file
from comnsense_ros.evaluation.devices import SimulatedDevice
from comnsense_ros.evaluation.rebuilds import rebuild
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.sensors import Laser
from comnsense_ros.evaluation.tracking import Tracking
from comnsense_ros.evaluation.walks import ROBOT, walk_through
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.survey import read_survey

HOUR = 3600.0
REBUILT = range(730, 790)
"""In these rounds one wall is gone, and another stands."""
MEASURED = (12, 24, 120, 720, 840)
AROUND = 5  # rounds up to each of those, of which the median counts
ROUTES = 6  # simulated walks of each state of the floor, from which each round takes one
JITTER = (0.02, 0.02, 0.003)  # m and rad, of each scan's pose
BAGS = (12, 120)
DRIFT = 0.01  # of the distance driven
DOCKING = (0.3, 0.3, 0.1)  # m and rad, of each bag's origin


def _walk(plan: Plan, route: int, drift: float = 0.0) -> Walked:
    """Each route passes the same furniture, through the rooms in another order."""
    scene = Scene(plan)
    rooms = np.random.default_rng(route).permutation([room.id for room in plan.levels[0].rooms])
    walk = walk_through(scene, rooms.tolist(), ROBOT, route)
    tracking = Tracking(drift=drift, own_origin=drift > 0)
    return walked(SimulatedDevice(scene, walk, Laser(), tracking, seed=route), "patrol")


def rows(cache: Path | None) -> Iterator[Row]:
    building, random = rebuild(1), np.random.default_rng(0)
    walks = [
        [cached(cache, f"round_{state}_{k}", partial(_walk, plan, k)) for k in range(ROUTES)]
        for state, plan in enumerate((building.before, building.after))
    ]
    seconds = []
    with Aggregator(None, None, Settings()) as server:
        for number in range(1, MEASURED[-1] + 1):
            for report in walks[number in REBUILT][random.integers(ROUTES)].reports:
                report = replace(
                    report,
                    key=ScanKey("patrol", len(server.store)),
                    pose=report.pose @ Pose2(*random.normal(0, JITTER)),
                    captured=FIRST_DAY + number * HOUR + 20 * report.key.scan,
                )
                server.submit(wire.encode_report(report), paced=False)
            if any(0 <= last - number <= AROUND for last in MEASURED):
                started = time.process_time()
                outcome = server.publishable(server.replan())
                seconds.append(time.process_time() - started)
            if number in MEASURED:
                walls = [one for one in outcome.changes if one.kind == "wall"]
                true = (building.added_wall, building.removed_wall)
                turns = FIRST_DAY + HOUR * np.array([REBUILT.start, REBUILT.stop]) - HOUR / 2
                found = sum(
                    covers([one.shape for one in walls if one.after < turn < one.before], line)
                    for turn in turns
                    for line in true
                )
                yield (
                    str(number),
                    f"{len(server.store):,}",
                    str(len(outcome.scans)),
                    f"{statistics.median(seconds[-AROUND:]):.2f}",
                    f"{psutil.Process().memory_info().rss / 1e6:.0f}",
                    f"{found} of {2 * int(np.sum(turns < FIRST_DAY + number * HOUR))}",
                    str(sum(not covers(true, one.shape) for one in walls)),
                )


def bag_rows(cache: Path | None) -> Iterator[Row]:
    """Each round is a file of reports with its own name and origin, which `map` adds."""
    plan, random = rebuild(1).before, np.random.default_rng(0)
    walks = [cached(cache, f"bag_{k}", partial(_walk, plan, k, DRIFT)) for k in range(ROUTES)]
    seconds, stored = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for number in range(1, BAGS[-1] + 1):
            name, origin = f"round_{number}", Pose2(*random.normal(0, DOCKING))
            reports = [
                replace(
                    report,
                    key=ScanKey(name, report.key.scan),
                    device=name,
                    pose=origin @ report.pose,
                    captured=FIRST_DAY + number * HOUR + 20 * report.key.scan,
                )
                for report in walks[number % ROUTES].reports
            ]
            bag, survey = Path(folder, f"{name}.comnsense"), Path(folder, "survey")
            bag.write_bytes(pack_file(DeviceStats(name), [*map(wire.encode_report, reports)]))
            command = [sys.executable, "-m", "comnsense_ros.cli", "map", bag, "-o", survey]
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(command, check=True, capture_output=True)
            seconds.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
            stored += len(reports)
            if number in BAGS:
                outcome = read_survey(survey)
                rooms = [one for one in outcome.plan.levels[0].rooms if one.status == "measured"]
                counts = number, stored, len(outcome.scans), len(rooms), len(outcome.changes)
                yield *map(str, counts), f"{statistics.mean(seconds[-ROUTES:]):.2f}"
