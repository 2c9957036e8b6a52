from dataclasses import replace

import numpy as np
import pytest
from support import box_room
from support.bags import rows_of, write_mcap
from support.box_room import FRAMES, START, matrix_of, register, rigid, transform, worst_miss
from support.forms import in_world, is_moving

from comnsense_ros.core.model.frames import Transform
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


def renamed(events, parent, child, sensor):
    """The walk with its world as the child of `parent`, which carries the sensor."""
    mount, *rest = events
    offset = matrix_of(mount) if parent == sensor else np.eye(4)
    return [replace(mount, parent=parent, child=sensor)][: parent != sensor] + [
        transform(e.stamp, parent, child, np.linalg.inv(matrix_of(e) @ offset))
        if is_moving(e)
        else replace(e, frame_id=sensor)
        for e in rest
    ]


@pytest.mark.parametrize(
    ("sensor", "names"),
    [
        (box_room.depth, ("device", "odom_lidar", "eye")),
        (box_room.depth, ("rig", "origin", "eye")),
        (box_room.sweep, ("base_link", "start", "laser")),
        (box_room.lidar, ("pandar", "odom_lidar", "pandar")),
        (box_room.lidar, ("lidar", "origin", "lidar")),
    ],
)
def test_a_world_below_the_sensor_is_told_by_what_moves(sensor, names, tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", rows_of(renamed(box_room.walk(sensor), *names)))
    frames, _ = box_room.read(bag)
    assert [(frame.world, frame.is_posed) for frame in frames] == [(names[1], True)] * FRAMES
    assert worst_miss(frames) < 0.01


def test_a_wheel_is_no_world():
    wheel = [
        transform(e.stamp, "base_link", "wheel", rigid((0.9, 0.4, 0), y=90 * (e.stamp - START)))
        if is_moving(e)
        else e
        for e in box_room.walk(box_room.sweep)
    ]
    frames, _ = register(wheel)
    assert {frame.world for frame in frames} == {"odom"}


def test_a_world_of_any_name_above_the_device_stays_the_world(walk):
    events = [replace(e, parent="site") if is_moving(e) else e for e in walk]
    people = [
        transform(e.stamp, "base_link", "person", rigid((e.stamp - START, 0, 0)))
        for e in filter(is_moving, walk)
    ]
    frames, _ = register(sorted(events + people, key=lambda event: event.stamp))
    assert {frame.world for frame in frames} == {"site"}
    assert worst_miss(frames) < 0.01


def test_a_tilted_world_far_below_the_walk_is_levelled_about_the_walk():
    high = rigid((0, 0, 200)) @ rigid(x=2)
    frames, lookup = register(in_world(box_room.walk(), high))
    assert lookup.calibration.tilt == pytest.approx(2, abs=0.1)
    assert worst_miss(frames, (0, 0, 200)) < 0.1


def test_a_laser_with_no_mount_is_said_to_be_taken_as_upright():
    hanging = box_room.walk(box_room.sweep, box_room.LIDAR @ rigid(x=180))
    sweeps = [event for event in hanging if not isinstance(event, Transform)]

    def turn_and_notes(**settings):
        frames, lookup = register(sweeps, **settings)
        first, later = (frames[at].pose[:3, 0] for at in (0, 10))
        return np.cross(first, later)[2], " ".join(lookup.notes)

    turn, notes = turn_and_notes()
    assert turn < 0 and "assumed to be upright" in notes and "--mount 0,0,0,3.1416,0,0" in notes
    turn, notes = turn_and_notes(mount="0,0,0,3.1416,0,0")
    assert turn > 0 and "upright" not in notes
