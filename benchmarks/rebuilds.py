"""How well changes to a building are found: python -m benchmarks.rebuilds [--count 50]

Each simulated building is walked three times, with other furniture each time: as it was, again
unchanged with some doors shut, and after a rebuild. Odd seeds use a laser, even ones a camera.
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import shapely
from shapely import LineString

from benchmarks.crowd.walks import Walked, aligned, cached, walked
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.core.model.review import Change
from comnsense_ros.core.settings import Settings
from comnsense_ros.evaluation.rebuilds import rebuild
from comnsense_ros.evaluation.sensors import DepthCamera, Laser
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.changes.stage import plan_as_last_seen
from comnsense_ros.server.planner import make_plan

FIRST_DAY, LATER = 1.7e9, 180 * 86400.0
NEAR = 0.3  # m
COVERED = 0.7


def walks_of(seed: int, cache: Path | None) -> list[Walked]:
    building, sensor = rebuild(seed), Laser() if seed % 2 else DepthCamera()

    def walk(name: str, plan: Plan, visited: float, number: int) -> Walked:
        simulation = simulate(plan, sensor=sensor, visited=visited, seed=3 * seed + number)
        return walked(simulation.devices[0], name)

    visits = (
        ("first", building.before, 1.0),
        ("rebuilt", building.after, 1.0),
        ("again", building.before, 0.7),
    )
    return [
        cached(cache, f"{seed}_{visit[0]}", partial(walk, *visit, number))
        for number, visit in enumerate(visits)
    ]


def compared(first: Walked, second: Walked) -> tuple[Plan, tuple[Change, ...]]:
    reports = [
        replace(report, captured=FIRST_DAY + number * LATER)
        for number, walk in enumerate((first, second))
        for report in walk.reports
    ]
    draw = partial(make_plan, building=load_building(None), settings=Settings())
    return plan_as_last_seen(aligned(reports).scans, draw)


def covers(lines: Sequence[shapely.Geometry], truth: shapely.Geometry) -> bool:
    covered = shapely.intersection(truth, shapely.union_all(shapely.buffer(lines, NEAR)))
    return bool(covered.length > COVERED * shapely.length(truth))


def score(seed: int, cache: Path | None) -> Counter[str]:
    building, (first, rebuilt, again) = rebuild(seed), walks_of(seed, cache)
    plan, changes = compared(first, rebuilt)
    truth = {
        ("wall", "removed"): [building.removed_wall],
        ("wall", "added"): [building.added_wall],
        ("door", "removed"): [building.removed_door],
        ("door", "added"): list(building.added_doors),
    }
    counts = Counter({"surveys": 1, "false changes, unchanged": len(compared(first, again)[1])})
    for (kind, change), lines in truth.items():
        listed = [one.shape for one in changes if (one.kind, one.change) == (kind, change)]
        counts[f"{kind}s changed"] += len(lines)
        counts[f"{kind}s found"] += sum(covers(listed, line) for line in lines)
        counts["false walls and doors, rebuilt"] += sum(not covers(lines, one) for one in listed)
    walls = [LineString(wall.ends) for level in plan.levels for wall in level.walls]
    is_current = covers(walls, building.added_wall) and not covers(walls, building.removed_wall)
    counts["plans with the new wall and not the old"] += is_current
    rooms = Counter(one.change for one in changes if one.kind == "room")
    counts["lists of three rooms removed and three added"] += rooms == {"removed": 3, "added": 3}
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--first", type=int, default=0, help="The first seed.")
    parser.add_argument("--cache", type=Path, help="A folder that keeps the walks' reports.")
    arguments = parser.parse_args()
    camera, laser = totals = Counter[str](), Counter[str]()
    for seed in range(arguments.first, arguments.first + arguments.count):
        totals[seed % 2].update(score(seed, arguments.cache))
    print("| | Camera | Laser |\n| --- | --- | --- |")
    for name in dict.fromkeys([*camera, *laser]):
        print(f"| {name.capitalize()} | {camera[name]} | {laser[name]} |")


if __name__ == "__main__":
    main()
