import math
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
import shapely

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Level, Plan, Space
from comnsense_ros.evaluation.layout import STOREY_HEIGHT, plan_from_grammar
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.scoring import Truth
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.evaluation.tracking import Tracking
from comnsense_ros.evaluation.walks import POSE_RATE, walk_through


@pytest.fixture(scope="module")
def scene():
    return Scene(plan_from_grammar(), closed=["room_2"])


@pytest.fixture(scope="module")
def walk(scene):
    return walk_through(scene, ["room_7", "room_1", "room_8"])


def test_rooms_are_visited_in_the_given_order(walk):
    names = [name for name, _ in groupby(filter(None, walk.spaces))]
    assert names[1::2] == ["room_7", "room_1", "room_8"]
    assert set(names[::2]) == {"hallway_1"}


def test_people_are_slow_in_rooms_and_brisk_in_hallways(walk):
    speeds = np.hypot(*np.diff(walk.positions[:, :2], axis=0).T) * POSE_RATE
    spaces = np.array(walk.spaces[1:])
    assert (
        np.median(speeds[spaces == "room_1"]) < 0.3 < 0.7 < np.median(speeds[spaces == "hallway_1"])
    )


def test_a_shut_room_cannot_be_visited(scene):
    with pytest.raises(SettingsError, match=r"no open door .* room_2"):
        walk_through(scene, ["room_1", "room_2"])


@pytest.mark.parametrize("seed", range(4))
def test_a_crowd_enters_its_share_of_the_rooms_and_touches_no_wall(seed):
    plan = plan_from_grammar(rooms=10, bend=seed * 0.5, seed=seed)
    simulation = simulate(plan, devices=3, visited=0.7, overlap=1, seed=seed)
    truth = Truth.from_document(simulation.truth()).features
    assert len(truth.where("room", entered=True)) == len(truth.where("door", entered=True)) == 7
    assert not truth.where("room", entered=True, sealed=True)
    solid = truth.where("wall").merged | truth.where("door", closed=True).merged
    rooms = []
    for device in simulation.devices:
        assert shapely.LineString(device.walk.positions[:, :2]).distance(solid) > 0.1
        rooms.append({name for name in device.walk.spaces if name.startswith("room")})
    assert len(rooms[0] & rooms[1]) == len(rooms[1] & rooms[2]) == 1


def test_a_walker_takes_the_stairs():
    scene = Scene(plan_from_grammar(rooms=2, storeys=3))
    heights = walk_through(scene, ["room_1", "room_5", "room_3"]).positions[:, 2]
    assert heights.max() - heights[0] == pytest.approx(2 * STOREY_HEIGHT, abs=0.1)
    assert heights[-1] - heights[0] == pytest.approx(STOREY_HEIGHT, abs=0.1)
    assert np.abs(np.diff(heights)).max() < 0.1


def errors(walk, tracking):
    believed = tracking.believed(walk, np.random.default_rng(0))
    return tracking.frame(walk).apply(believed[:, :2, 3]) - walk.positions[:, :2]


def test_a_device_with_its_own_origin_starts_there(walk):
    tracking = Tracking(wander=0, own_origin=True)
    first = tracking.believed(walk, np.random.default_rng(0))[0]
    assert first[:3, 3] == pytest.approx(0, abs=1e-9)
    assert math.atan2(first[1, 0], first[0, 0]) == pytest.approx(0, abs=1e-9)
    assert errors(walk, tracking) == pytest.approx(0, abs=1e-9)


def test_wander_stays_small_and_drift_adds_up(walk):
    assert errors(walk, Tracking(wander=0.02)).std() == pytest.approx(0.02, rel=0.4)
    distance = np.linalg.norm(np.diff(walk.positions, axis=0), axis=1).sum()
    drifted = np.hypot(*errors(walk, Tracking(wander=0, drift=0.01))[-1])
    assert drifted == pytest.approx(0.01 * distance, rel=0.35)


def test_a_jump_moves_all_later_poses(walk):
    error = errors(walk, Tracking(wander=0, jumps=((20.0, Pose2(1.0, -0.5)),)))
    assert error[walk.times < 20] == pytest.approx(0, abs=1e-9)
    assert np.allclose(error[walk.times >= 20], (1.0, -0.5))


def test_one_upper_storey_alone_can_be_walked():
    plan = plan_from_grammar(rooms=2, storeys=2)
    (device,) = simulate(replace(plan, levels=plan.levels[1:])).devices
    assert set(device.walk.spaces) == {"", "hallway_2", "room_3", "room_4"}


def test_a_single_room_needs_no_hallway():
    room = Space("only", "room", shapely.box(0, 0, 3, 4))
    (device,) = simulate(Plan("map", (Level(0, 0.0, (room,)),))).devices
    assert set(device.walk.spaces) == {"only"}
    assert device.walk.times[-1] > 10
