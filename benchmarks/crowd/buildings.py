"""The buildings of the pair benchmark. All have the same room depth and hallway width."""

from __future__ import annotations

from dataclasses import replace

from benchmarks.crowd.maps import mapped
from benchmarks.crowd.walks import Surveyed, surveyed
from comnsense_ros.core.model.grammar import Grammar, Rule
from comnsense_ros.evaluation.layout import OFFICE, plan_from_grammar
from comnsense_ros.evaluation.sensors import Laser
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.evaluation.tracking import Tracking
from comnsense_ros.evaluation.walks import LOOKING_DOWN

ALIKE = Grammar((Rule("office", (3.0,), 1.0),))
TRACKING = Tracking(wander=0.02, own_origin=True)
KINDS = (
    *("offices", "identical rooms", "bent hallway", "looking down", "laser", "bare offices"),
    *("bent maps", "bent maps of identical rooms", "bare bent maps", "bare identical rooms"),
)


def kind_of(seed: int) -> str:
    return KINDS[seed % len(KINDS)]


def building(seed: int) -> Surveyed:
    """Four walks or maps. Each begins in the last room or two of the one before."""
    kind = kind_of(seed)
    plan = plan_from_grammar(
        ALIKE if "identical" in kind else OFFICE,
        rooms=22 if "maps" in kind else 12,
        bend=0.7 if kind == "bent hallway" else 0.0,
        seed=seed,
    )
    if "maps" in kind:
        return mapped(plan.levels[0], "bare" not in kind, seed)
    simulation = simulate(
        plan,
        devices=4,
        overlap=1,
        sensor=Laser() if kind == "laser" else None,
        gait=LOOKING_DOWN if kind == "looking down" else None,
        tracking=TRACKING,
        clutter=0.0 if "bare" in kind else 1.0,
        seed=seed,
    )
    if kind == "laser" and seed // len(KINDS) % 2:  # a robot among people with cameras
        cameras = simulate(plan, devices=4, overlap=1, tracking=TRACKING, seed=seed).devices
        robots = simulation.devices
        simulation = replace(simulation, devices=(robots[0], cameras[1], robots[2], cameras[3]))
    return surveyed(simulation, f"b{seed}")
