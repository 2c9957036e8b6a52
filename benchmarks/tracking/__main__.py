"""Map recordings with poor poses or none, and rewrite the tables in docs/tracking.md."""

from __future__ import annotations

import argparse
import shutil
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist, pdist

from benchmarks import sets
from benchmarks.sets import DataSet
from benchmarks.tables import DOCS, Table
from benchmarks.tracking import faults
from benchmarks.tracking.walks import lidar_loop, looping_plan
from comnsense_ros.core.model.frames import Reading
from comnsense_ros.core.model.plan import Plan, Space
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.evaluation.scoring import Truth, score_plan
from comnsense_ros.recordings import open_recording
from comnsense_ros.recordings.bags.bag_recording import inventory_of
from comnsense_ros.recordings.bags.writing import write_bag

PAGE = DOCS / "tracking.md"
PLANS = Table(PAGE, "plans", ("Input", "Command", "Result", "Times real time"), keys=2)
FAULTS = Table(PAGE, "faults", ("Fault", "Result"))
LIDAR = "simulated lidar"
_FIGURES = ("room_f1", "room_iou", "wall_support", "path_covered")
_SEED = 0


def _data_sets(arguments: argparse.Namespace) -> Iterator[DataSet]:
    for name in "poses/csail_odometry", "poses/freiburg079_odometry":
        if not (data := sets.recorded(arguments, name)):
            return
        yield data
    assert data
    bare = DataSet(f"{data.name} with no TF", arguments.work / "bags" / "no_tf")
    if sets.wanted(arguments, bare.name) and not bare.bags:
        events = open_recording(data.bags[0], RecordingSettings()).events()
        write_bag(bare.folder / "robot", (one for one in events if isinstance(one, Reading)))
        shutil.copy(data.folder / "truth.json", bare.folder)
    yield bare


def _lidar(arguments: argparse.Namespace) -> DataSet:
    data = DataSet(LIDAR, arguments.work / "bags" / "lidar")
    if sets.wanted(arguments, LIDAR) and not data.bags:
        lidar_loop(_SEED).write(data.folder)
    return data


def _centre(room: Space) -> tuple[float, ...]:
    """The rectangle around a room does not move with a cupboard that is taken for a wall."""
    return tuple(room.outline.minimum_rotated_rectangle.centroid.coords[0])


def _length_error(plan: Plan) -> float:
    """This is the worst relative error of a distance over 10 m between two rooms' centres."""
    found, true = (
        np.array([_centre(room) for room in each.levels[0].rooms])
        for each in (plan, looping_plan(_SEED))
    )
    true = lidar_loop(_SEED).devices[0].frame.inverse().apply(true)
    lengths, measured = pdist(true), pdist(found[cdist(true, found).argmin(axis=1)])
    return float(np.abs(measured / lengths - 1)[lengths > 10].max())


def _measure(data: DataSet, arguments: argparse.Namespace) -> None:
    result = data.map(arguments.work / "tracking", command=arguments.command)
    scores = score_plan(result.plan, Truth.read(data.folder))
    figures = [f"`{key}` {scores[key]:.3f}" for key in _FIGURES if scores.get(key) is not None]
    if data.name == LIDAR:
        figures.append(f"lengths within {_length_error(result.plan):.2%}")
    speed = inventory_of(data.bags[0]).duration / result.total("cpu_s")
    PLANS.update((data.name, f"`{arguments.command}`", ", ".join(figures), f"{speed:.0f}"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tracking", description=__doc__)
    sets.add_arguments(parser)
    parser.add_argument("--command", choices=("map", "run"), default="map")
    arguments = parser.parse_args()
    for data in (*_data_sets(arguments), _lidar(arguments)):
        if sets.wanted(arguments, data.name):
            _measure(data, arguments)
    if sets.wanted(arguments, "faults"):
        FAULTS.update(*faults.rows())


if __name__ == "__main__":
    main()
