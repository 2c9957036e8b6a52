"""A walk of about 200 m whose odometry drifts by 2%, down a hallway and back."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.crowd.walks import Surveyed, cached, scored, surveyed
from benchmarks.tables import Row
from comnsense_ros.evaluation.devices import SimulatedDevice
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.simulation import Simulation
from comnsense_ros.evaluation.tracking import Tracking
from comnsense_ros.evaluation.walks import walk_through

WALKS = 8


def drifting_walk(seed: int) -> Surveyed:
    """Half the rooms on the way out and half on the way back, or all and then straight back."""
    straight_back = seed % 2
    plan = plan_from_grammar(rooms=14, bend=0.7 * (seed // 2 % 2), seed=100 + seed)
    rooms = [room.id for room in plan.levels[0].rooms]
    stops = rooms if straight_back else [*rooms[::2], *rooms[::-2]]
    scene = Scene(plan, seed=seed)
    walk = walk_through(scene, [*stops, rooms[0]], seed=seed)
    device = SimulatedDevice(scene, walk, tracking=Tracking(drift=0.02), seed=seed)
    return surveyed(Simulation(scene, (device,)), f"d{seed}")


def rows(cache: Path | None) -> Iterator[Row]:
    for seed in range(WALKS):
        survey = cached(cache, f"drift_{seed}", partial(drifting_walk, seed))
        (walk,) = survey.walks
        before, after = (scored(walk.reports, survey.truth, refine) for refine in (False, True))
        figures = (f"{one[key]:.2f}" for key in ("room_f1", "room_iou") for one in (before, after))
        yield (str(seed + 1), f"{walk.length:.0f}", *figures)
