"""Repeat the paper's evaluation on the demo's bags, and rewrite docs/paper.md and its picture.

The parts are `demo`, `clutter` and, with the test recordings, `walks`, `floors` and `traces`.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks import sets
from benchmarks.paper import motion, picture
from benchmarks.paper.baseline import baseline_cost
from benchmarks.paper.searches import HEADER, Run, row_of
from benchmarks.peers.growth import office
from benchmarks.sets import DataSet
from benchmarks.tables import DOCS, Table, figure
from comnsense_ros.core.model.frames import Transform
from comnsense_ros.core.settings.device import SEARCHES
from comnsense_ros.evaluation.routing.itineraries import choose_rooms
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.recordings.bags.writing import write_bag

PAGE = DOCS / "paper.md"
SEARCH = Table(PAGE, "searches", HEADER, keys=2)
MOTION = Table(PAGE, "motion", ("Data", "Room segments", "Hallway segments", "Rules inferred"))
TRACES = Table(PAGE, "traces", ("Recordings", "Inferred recall", "Precision", "Falsely measured"))
SAMPLES = (200, 500, 2000)  # a frame, beside the usual 1,000
BOUNDS = {"absolute_error": (0.25, 0.5, 1, 1.5, 2, 3, 4), "relative_error": (1, 2, 5, 10, 20, 40)}


def _searched(data: DataSet) -> dict[str, Run]:
    runs = {search: Run.of(data, search) for search in SEARCHES}
    SEARCH.update(*(row_of(f"`{data.name}`", search, [run]) for search, run in runs.items()))
    return runs


def _demo(arguments: argparse.Namespace) -> None:
    demo = DataSet("rosbags", sets.ROOT / "rosbags")
    curves = {way: [Run.of(demo, way, samples_per_frame=n) for n in SAMPLES] for way in SEARCHES}
    usual, large = _searched(demo), _searched(office(arguments, 4, "256x192"))
    for search, runs in curves.items():
        runs.insert(2, usual[search])
    recorded, simulated = motion.recorded_walks(demo), motion.simulated_walks()
    for name, walks in ("`rosbags`", recorded), ("Five simulated offices", simulated):
        own = motion.figures_of(walks)
        MOTION.update(
            [name, *(f"{x:.0%}" for x in (own.found(True), own.found(False), own.rules_inferred))]
        )
    bounds = {
        name: {value: motion.figures_of(recorded, **{name: value}) for value in values}
        for name, values in BOUNDS.items()
    }
    rules = motion.figures_of(simulated)
    picture.draw(
        DOCS / "images/paper.png", large, baseline_cost(demo), curves, usual, bounds, rules
    )


def _half_walked(arguments: argparse.Namespace, plans: list[Path]) -> Iterator[DataSet]:
    """Three cameras scan half of the rooms, and two phones with no depth walk into the others."""
    for file in plans:
        folder = (arguments.bags or arguments.work / "bags") / f"{file.stem}_half"
        if not (folder / "truth.json").exists():
            plan, rng = read_plan(file), np.random.default_rng(0)
            rooms = rng.permutation(choose_rooms(Scene(plan, clutter=0.0), 1.0, rng)).tolist()
            blind = replace(DepthCamera(), rate=0.01)
            for one in simulate(plan, devices=2, visited=rooms[1::2], sensor=blind).devices:
                poses = (event for event in one.events() if isinstance(event, Transform))
                write_bag(folder / one.name.replace("device", "phone"), poses)
            camera = replace(DepthCamera(), rate=1.5)
            simulate(plan, devices=3, visited=rooms[::2], sensor=camera).write(folder)
        yield DataSet(folder.name, folder)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    sets.add_arguments(parser)
    arguments = parser.parse_args()
    if sets.wanted(arguments, "demo"):
        _demo(arguments)
    if sets.wanted(arguments, "clutter"):
        _searched(
            sets.simulated(
                arguments, "heavy_clutter", *["--rooms", "24", "--clutter", "5", "--untidy"]
            )
        )
    if not arguments.data:
        return
    for folder in sorted((arguments.data / "walks").iterdir()):
        if sets.wanted(arguments, f"walks/{folder.name}"):
            _searched(DataSet(folder.name, folder))
    plans = sorted((arguments.data / "plans").glob("*.json"))
    if sets.wanted(arguments, "floors"):
        options = ("--devices", 4, "--rate", 1.5)
        floors = [sets.simulated(arguments, one.stem, "--plan", one, *options) for one in plans]
        for search in SEARCHES:
            SEARCH.update(row_of("Ten floors", search, [Run.of(one, search) for one in floors]))
    if sets.wanted(arguments, "traces"):
        scores = [Run.of(data, "guided").scores for data in _half_walked(arguments, plans)]
        shares = (mean(one[f"inferred_{key}"] for one in scores) for key in ("recall", "precision"))
        false = sum(one["false_measured"] for one in scores)
        TRACES.update(["Ten floors", *map(figure, shares), f"{false:.0f}"])


if __name__ == "__main__":
    main()
