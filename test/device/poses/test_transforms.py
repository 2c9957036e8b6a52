from dataclasses import replace

import numpy as np
import pytest
from support import box_room
from support.box_room import FRAMES, START, matrix_of, register, rigid, transform, worst_miss
from support.forms import in_world, is_moving

from comnsense_ros.survey import map_recordings


@pytest.fixture(scope="module")
def walk():
    return box_room.walk(box_room.lidar)


def as_child(moved, world="odom_lidar"):
    return transform(moved.stamp, "lidar", world, np.linalg.inv(matrix_of(moved) @ box_room.LIDAR))


@pytest.mark.parametrize("shift", [0, 80], ids=["near", "far from the origin"])
@pytest.mark.parametrize("with_topic", [False, True])
def test_a_world_may_hang_below_the_sensor(shift, with_topic, walk):
    events = []
    for event in in_world(walk, rigid((shift, 0, 0))):
        events.append(as_child(event) if is_moving(event) else event)
        if with_topic and is_moving(event):
            pose = transform(event.stamp, "odom_lidar", "lidar", matrix_of(event) @ box_room.LIDAR)
            events.append(replace(pose, from_topic=True))
    frames, _ = register(events)
    assert [(frame.world, frame.epoch) for frame in frames] == [("odom_lidar", 0)] * FRAMES
    assert worst_miss(frames, (shift, 0, 0)) < 0.01


def test_a_map_below_the_sensor_beats_the_wheels_above_it(walk):
    wheels = [
        replace(e, parent="odom", translation=(e.stamp % 1, 0, 0)) for e in walk if is_moving(e)
    ]
    events = [as_child(e, "map") if is_moving(e) else e for e in walk] + wheels
    frames, _ = register(sorted(events, key=lambda event: event.stamp))
    assert {frame.world for frame in frames} == {"map"}
    assert worst_miss(frames) < 0.01


@pytest.mark.parametrize(("shift", "last_epoch"), [(0, 0), (3, 1)])
def test_a_frame_may_get_a_new_parent(shift, last_epoch, walk):
    events = [
        replace(in_world([e], rigid((shift, 0, 0)))[0], parent="odom")
        if is_moving(e) and e.stamp < START + 5.12
        else e
        for e in walk
    ]
    frames, lookup = register(events)
    assert lookup.dropped == last_epoch
    assert (frames[-1].world, frames[-1].epoch) == ("map", last_epoch)
    assert worst_miss([frame for frame in frames if frame.world == "map"]) < 0.01


def test_two_parents_at_once_do_not_take_turns(walk):
    second = [replace(e, parent="odom", translation=(9, 9, 0)) for e in walk if is_moving(e)]
    frames, _ = register(sorted(walk + second, key=lambda event: event.stamp))
    assert [(frame.world, frame.epoch) for frame in frames] == [("map", 0)] * FRAMES


@pytest.mark.parametrize("name", ["new_parent", "world_as_child", "world_as_child_with_odometry"])
def test_each_form_of_tf_gives_the_box_room(name, shared_data):
    outcome = map_recordings(shared_data / f"faults/box_room_{name}.mcap")
    (level,), (device,) = outcome.plan.levels, outcome.devices
    assert (len(level.walls), device.frames, device.frames_dropped) == (4, 50, 0)
    assert [room.outline.area for room in level.rooms] == pytest.approx([20], abs=0.3)
