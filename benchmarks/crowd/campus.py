"""A large survey made cheaply: one simulated walk, repeated along a hallway and up the storeys."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import shapely
from shapely.affinity import translate

from benchmarks.crowd.buildings import ALIKE
from benchmarks.crowd.walks import Walked, walked
from comnsense_ros.core import wire
from comnsense_ros.core.geometry import Pose2, moved
from comnsense_ros.core.model.plan import Level, Plan, Space
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.evaluation.devices import SimulatedDevice
from comnsense_ros.evaluation.layout import STOREY_HEIGHT, plan_from_grammar
from comnsense_ros.evaluation.routing.routes import Spot
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.walks import walk_through

ROOMS_A_BLOCK = 10
BLOCK_LENGTH = 15.0  # m
BLOCKS_A_STOREY = 25
_FROM_THE_ORIGIN = 20.0  # m


def _three_blocks() -> Plan:
    (block,) = plan_from_grammar(ALIKE, ROOMS_A_BLOCK).levels
    _, south, _, north = block.hallways[0].outline.bounds
    spaces = [
        Space("hallway_1", "hallway", shapely.box(-BLOCK_LENGTH, south, 2 * BLOCK_LENGTH, north))
    ]
    doors = []
    for at in (-1, 0, 1):
        shift = at * BLOCK_LENGTH
        for room, door in zip(block.rooms, block.doors, strict=True):
            spaces.append(Space(f"{room.id}@{at}", "room", translate(room.outline, shift)))
            connects = ("hallway_1", spaces[-1].id)
            doors.append(
                replace(moved(door, Pose2(shift)), id=f"{door.id}@{at}", connects=connects)
            )
    return Plan("map", (Level(0, 0.0, tuple(spaces), doors=tuple(doors)),))


@cache
def block_walk() -> Walked:
    """Through the middle block's rooms, seeing a little of the hallway at both ends."""
    scene = Scene(_three_blocks())
    rooms = [room.id for room in scene.plan.levels[0].rooms if room.id.endswith("@0")]
    walk = walk_through(scene, [Spot(-1.5, 0.0, 0), *rooms, Spot(BLOCK_LENGTH + 1.5, 0.0, 0)])
    return walked(SimulatedDevice(scene, walk), "block")


def campus(devices: int, walk: Walked | None = None) -> dict[str, list[bytes]]:
    """Each device's encoded reports of ten rooms. The server is not told of their one frame."""
    walk = walk or block_walk()
    crowd = {}
    for number in range(devices):
        storey, block = divmod(number, BLOCKS_A_STOREY)
        name = f"device_{number + 1}"
        shift = Pose2(_FROM_THE_ORIGIN + block * BLOCK_LENGTH)
        crowd[name] = [
            wire.encode_report(
                replace(
                    report,
                    key=ScanKey(f"walk{number * 7919 % 10007:07d}", report.key.scan),
                    device=name,
                    pose=shift @ report.pose,
                    floor_z=report.floor_z + storey * STOREY_HEIGHT,
                )
            )
            for report in walk.reports
        ]
    return crowd
