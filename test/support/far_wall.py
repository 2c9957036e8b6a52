"""A deep room that one walker only looks into, and that a second one walks through."""

import numpy as np
import shapely

from comnsense_ros.evaluation.devices import SimulatedDevice
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.routing.routes import Spot
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.evaluation.walks import walk_through
from comnsense_ros.recordings.bags.writing import write_bag


def record_far_and_near(folder, depth=7.5, seed=0, camera=None):
    """The two bags, and the middle of the wall opposite the door."""
    plan = plan_from_grammar(rooms=2, depth=depth, seed=seed)
    scene = Scene(plan, clutter=0.3, seed=seed)
    room = plan.levels[0].rooms[0]
    door = next(door for door in plan.levels[0].doors if room.id in door.connects)
    centre = np.array(room.outline.centroid.coords[0])
    inward = door.normal * np.sign((centre - door.middle) @ door.normal)
    wall = centre + inward * depth / 2
    assert room.outline.exterior.distance(shapely.Point(wall)) < 0.1
    far = [Spot(*(wall - inward * (depth - 1) + door.direction * side)) for side in (-1, 1, -1, 1)]
    near = [Spot(*(wall - inward * 1.8 + door.direction * side)) for side in (-1, 1, -1)]
    camera = camera or DepthCamera(max_range=10.0)
    for name, stops in ("far", far), ("near", [far[0], *near]):
        walk = walk_through(scene, stops, seed=seed)
        write_bag(
            folder / name, SimulatedDevice(scene, walk, camera, name=name, seed=seed).events()
        )
    return folder / "far", folder / "near", shapely.Point(wall)
