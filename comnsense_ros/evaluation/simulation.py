"""A crowd's survey of a building, in one call."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.core.storage.files import write_atomically
from comnsense_ros.evaluation.devices import SimulatedDevice
from comnsense_ros.evaluation.routing import itineraries
from comnsense_ros.evaluation.routing.routes import Stop
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.sensors import DepthCamera, Sensor
from comnsense_ros.evaluation.tracking import Tracking
from comnsense_ros.evaluation.truth import true_plan
from comnsense_ros.evaluation.walks import HAND_HELD, ROBOT, Gait, walk_through
from comnsense_ros.recordings.bags.writing import write_bag


@dataclass(frozen=True)
class Simulation:
    scene: Scene
    devices: tuple[SimulatedDevice, ...]

    def truth(self) -> dict[str, Any]:
        """It returns the true plan, in the first device's frame."""
        return true_plan(self.scene, [each.walk for each in self.devices], self.devices[0].frame)

    def write(
        self, folder: Path, compressed: bool = False, tell: Callable[[str], None] | None = None
    ) -> None:
        """Write a bag for each device, and then truth.json, which marks the folder as complete."""
        truth = folder / "truth.json"
        for path in (truth, *(folder / device.name for device in self.devices)):
            if path.exists():
                raise StorageError(f"{path}: exists already; remove it or choose another folder")
        self.scene.caster  # noqa: B018 - fail for want of Open3D before anything is written
        for device in self.devices:
            write_bag(folder / device.name, device.events(), compressed)
            if tell:
                tell(f"{folder / device.name}: a walk of {device.walk.times[-1]:.0f} s")
        write_atomically(truth, json.dumps(self.truth(), separators=(",", ":")) + "\n")
        if tell:
            tell(f"{truth}: the true plan")


def simulate(
    plan: Plan,
    *,
    devices: int = 1,
    visited: float | Sequence[str] = 1.0,
    overlap: int = 0,
    sensor: Sensor | None = None,
    gait: Gait | None = None,
    tracking: Tracking | None = None,
    own_origins: bool = False,
    clutter: float = 1.0,
    untidy: bool = False,
    ceiling: float = 2.7,
    seed: int = 0,
) -> Simulation:
    """Furnish a plan, and share its hallways and rooms out among devices.

    `visited` is a share of the rooms, or their ids. Most other rooms are shut. Each device
    repeats `overlap` rooms of the one before. With `own_origins`, all but the first call their
    own start the origin. No ray is cast until a device's events are read.
    """
    rng = np.random.default_rng(seed)
    sensor = sensor or DepthCamera()
    gait = gait or (HAND_HELD if isinstance(sensor, DepthCamera) else ROBOT)
    tracking = tracking or Tracking()

    empty = Scene(plan, clutter=0.0, untidy=untidy, ceiling=ceiling, seed=seed)
    if isinstance(visited, Sequence):
        rooms = [empty.locate(name)[1].id for name in visited]
    else:
        rooms = itineraries.choose_rooms(empty, visited, rng)
    walked: set[str] = set()
    closed: set[str] = set()
    for storey in empty.storeys:
        walked |= itineraries.spaces_on_the_way(storey, rooms)
        closed |= itineraries.doors_to_close(storey, walked, rng)

    scene = Scene(plan, closed=closed, clutter=clutter, untidy=untidy, ceiling=ceiling, seed=seed)
    stops: list[Stop] = []
    for storey in scene.storeys:
        stops += itineraries.tour(storey, walked)
    crowd = []
    for index, share in enumerate(itineraries.share_out(stops, devices, overlap)):
        walk = walk_through(scene, share, gait, int(rng.integers(2**31)))
        belief = replace(tracking, own_origin=True) if own_origins and index else tracking
        name = f"device_{index + 1}"
        crowd.append(SimulatedDevice(scene, walk, sensor, belief, name, int(rng.integers(2**31))))
    return Simulation(scene, tuple(crowd))
