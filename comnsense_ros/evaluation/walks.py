"""How a device moves and turns along a route."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from comnsense_ros.core.geometry import Bools, Floats, wrap_angle
from comnsense_ros.evaluation.routing.routes import Stop, route
from comnsense_ros.evaluation.scene import Scene

POSE_RATE = 10.0
STEP = 0.05
CORNER_ROUNDING = 0.18
FASTEST_TURN = 1.8
NOD_PERIOD = 5.3
SWAY_PERIOD = 4.6


@dataclass(frozen=True)
class Gait:
    height: float = 1.45
    room_speed: float = 0.24
    hallway_speed: float = 0.9
    spin: float = 0.8
    """The device turns round and round this fast in a room. With 0 it looks ahead."""
    sway: float = 0.7
    """It looks this far to the sides in a hallway."""
    pitch: float = 0.0
    """It counts downwards."""
    nod: float = 0.45
    shake: float = 1.0
    """It is 1 for a hand and 0 for wheels."""


HAND_HELD = Gait()
LOOKING_DOWN = Gait(height=1.3, room_speed=0.2, hallway_speed=1.05, pitch=0.22, nod=0.25)
ROBOT = Gait(0.35, room_speed=0.35, hallway_speed=0.5, spin=0, sway=0, nod=0, shake=0)


@dataclass(frozen=True, eq=False)
class Walk:
    """A device's true poses at `POSE_RATE`, in the plan's frame: x ahead, z up."""

    times: Floats
    """They are (n,) seconds from 0."""
    poses: Floats
    """They are (n, 4, 4)."""
    spaces: tuple[str, ...]
    """Each pose has the id of its space, which is empty in a doorway."""

    @property
    def positions(self) -> Floats:
        return self.poses[:, :3, 3]


def walk_through(
    scene: Scene, stops: Sequence[Stop], gait: Gait = HAND_HELD, seed: int = 0
) -> Walk:
    """Visit the stops in order: slowly and looking around in rooms, briskly in hallways."""
    rng = np.random.default_rng(seed)
    path = _rounded(route(scene, stops))
    slow = _in_rooms(scene, _spaces_at(scene, path))
    speeds = np.where(slow, gait.room_speed, gait.hallway_speed) * rng.uniform(0.9, 1.1)
    # The floor under the step makes the walker pause where the route doubles back.
    steps = np.maximum(np.linalg.norm(np.diff(path, axis=0), axis=1), STEP / 2)
    arrivals = np.concatenate([[0.0], np.cumsum(steps / speeds[1:])])
    times = np.arange(0.0, max(arrivals[-1], 1.0), 1 / POSE_RATE)
    feet = np.column_stack([np.interp(times, arrivals, axis) for axis in path.T])
    spaces = _spaces_at(scene, feet)

    def wave(period: float) -> Floats:
        return np.sin(math.tau * (times / period + rng.random()))

    velocities = np.gradient(feet, axis=0)
    ahead = np.arctan2(velocities[:, 1], velocities[:, 0]) + gait.sway * wave(SWAY_PERIOD)
    yaw = _turn(ahead, _in_rooms(scene, spaces), gait.spin * rng.choice([-1, 1]))
    pitch = gait.pitch + gait.nod * wave(NOD_PERIOD)
    roll = 0.07 * gait.shake * wave(3.7)
    poses = np.tile(np.eye(4), (len(times), 1, 1))
    poses[:, :3, :3] = Rotation.from_euler("ZYX", np.column_stack([yaw, pitch, roll])).as_matrix()
    poses[:, :3, 3] = feet
    poses[:, 2, 3] += gait.height + gait.shake * (0.03 * wave(7.9) + 0.015 * wave(1.1))
    return Walk(times, poses, tuple(spaces))


def _rounded(corners: Floats) -> Floats:
    along = np.concatenate([[0.0], np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1))])
    marks = np.arange(0.0, along[-1] + 2 * STEP, STEP)
    path = np.column_stack([np.interp(marks, along, axis) for axis in corners.T])
    smooth: Floats = gaussian_filter1d(path, CORNER_ROUNDING / STEP, axis=0, mode="nearest")
    return smooth


def _spaces_at(scene: Scene, feet: Floats) -> list[str]:
    floors = np.array([level.elevation for level in scene.plan.levels])
    storeys = np.abs(feet[:, 2:] - floors).argmin(axis=1)
    names = np.full(len(feet), "", dtype=object)
    for index, level in enumerate(scene.plan.levels):
        for space in level.spaces:
            names[(storeys == index) & shapely.contains_xy(space.outline, *feet[:, :2].T)] = (
                space.id
            )
    return list(names)


def _in_rooms(scene: Scene, spaces: Sequence[str]) -> Bools:
    rooms = {
        room.id
        for storey in scene.storeys
        for room in storey.level.rooms
        if not storey.is_stairwell(room)
    }
    return np.array([space in rooms for space in spaces])


def _turn(ahead: Floats, in_room: Bools, spin: float) -> Floats:
    yaws = [float(ahead[0])]
    most = FASTEST_TURN / POSE_RATE
    for wanted, inside in zip(ahead[1:].tolist(), in_room[1:].tolist(), strict=True):
        towards = max(-most, min(most, wrap_angle(wanted - yaws[-1])))
        yaws.append(yaws[-1] + (spin / POSE_RATE if inside and spin else towards))
    return np.array(yaws)
