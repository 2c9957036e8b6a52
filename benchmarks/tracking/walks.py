"""Simulated walks with no poses."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import shapely

from comnsense_ros.core.model.plan import Door, Level, Plan, Space
from comnsense_ros.evaluation.devices import SimulatedDevice
from comnsense_ros.evaluation.layout import DOOR_WIDTH, WALL
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.sensors import Lidar
from comnsense_ros.evaluation.simulation import Simulation
from comnsense_ros.evaluation.tracking import Tracking
from comnsense_ros.evaluation.walks import ROBOT, Gait, walk_through

_LENGTH, _WIDTH, _HALLWAY, _DEPTH = 26.0, 14.0, 2.1, 4.5


def looping_plan(seed: int) -> Plan:
    """A hallway round a closed block, with rooms along its two long sides and bare short ones."""
    rng = np.random.default_rng(seed)
    outer = shapely.box(0, 0, _LENGTH, _WIDTH)
    ring = outer.difference(outer.buffer(-_HALLWAY)).buffer(-WALL / 2, join_style="mitre")
    spaces, doors = [Space("hallway_1", "hallway", ring)], []
    for front, back in (0.0, -_DEPTH), (_WIDTH, _WIDTH + _DEPTH):
        cuts = np.linspace(0, _LENGTH, 6) + np.r_[0, rng.uniform(-1, 1, 4), 0]
        for left, right in list(pairwise(cuts.tolist()))[:: -1 if front else 1]:
            name, jamb = f"room_{len(spaces)}", left + rng.uniform(0.5, 1.5)
            cell = shapely.box(left, min(front, back), right, max(front, back))
            spaces.append(Space(name, "room", cell.buffer(-WALL / 2, join_style="mitre")))
            ends = (jamb, front), (jamb + DOOR_WIDTH, front)
            doors.append(Door(*ends, f"door_{len(doors) + 1}", ("hallway_1", name)))
    return Plan("map", (Level(0, 0.0, tuple(spaces), doors=tuple(doors)),))


def lidar_loop(seed: int, gait: Gait = ROBOT) -> Simulation:
    """A 16-ring lidar with no poses goes into every room, and on past its start."""
    plan = looping_plan(seed)
    rooms = [room.id for room in plan.levels[0].rooms]
    scene = Scene(plan, seed=seed)
    walk = walk_through(scene, [*rooms, *rooms[:2]], gait, seed)
    device = SimulatedDevice(scene, walk, Lidar(rate=5), Tracking(is_recorded=False), seed=seed)
    return Simulation(scene, (device,))
