import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp
from support import box_room
from support.box_room import (
    FRAMES,
    START,
    register,
    rigid,
    transform,
    world_points,
    worst_miss,
)
from support.forms import in_world, is_moving

from comnsense_ros.core.model.frames import Cloud, DepthImage, LaserSweep, Transform
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.poses import rigid as tuples
from comnsense_ros.device.poses.lookup import PoseLookup

NUMBERS = st.floats(-3, 3)
POSES = st.builds(tuples.from_euler, *[NUMBERS] * 6)


@pytest.fixture(scope="module")
def walk():
    return box_room.walk()


def epochs(events):
    return [frame.epoch for frame in register(events)[0]]


def moved_after(events, seconds, world):
    return [e if e.stamp < START + seconds else in_world([e], world)[0] for e in events]


@given(POSES, POSES, st.floats(0, 1))
def test_rigid_motions_agree_with_scipy(first, second, share):
    a, b = tuples.as_matrix(first), tuples.as_matrix(second)
    np.testing.assert_allclose(a[:3, :3], Rotation.from_quat(first[3:]).as_matrix(), atol=1e-9)
    composed = tuples.compose(first, tuples.inverse(second))
    np.testing.assert_allclose(tuples.as_matrix(composed), a @ np.linalg.inv(b), atol=1e-9)
    if tuples.angle(first, second) < 3.1:
        between = Slerp([0, 1], Rotation.from_quat([first[3:], second[3:]]))(share).as_matrix()
        ours = tuples.as_matrix(tuples.interpolate(first, second, share))
        np.testing.assert_allclose(ours[:3, :3], between, atol=1e-6)


@given(st.lists(POSES, min_size=2, max_size=5), st.randoms(use_true_random=False))
def test_a_chain_in_any_order_gives_the_product_of_its_links(poses, chance):
    names = ["map", *(f"link_{n}" for n in range(len(poses)))]
    events = [
        Transform(stamp, names[n], names[n + 1], pose[:3], pose[3:], static=n > 0)
        for n, pose in enumerate(poses)
        for stamp in (1.0, 1.2)
    ]
    events.append(Cloud(1.1, names[-1], np.ones((1, 3), np.float32)))
    chance.shuffle(events)
    (frame,), _ = register(events, up="z")
    np.testing.assert_allclose(
        frame.pose, np.linalg.multi_dot([*map(tuples.as_matrix, poses)]), atol=1e-9
    )


@given(st.tuples(*[st.floats()] * 3), st.tuples(*[st.floats()] * 4))
def test_any_numbers_in_a_transform_leave_poses_finite(translation, rotation):
    events = box_room.walk(box_room.sweep, frames=3)
    events[4] = replace(events[5], stamp=START + 0.11, translation=translation, rotation=rotation)
    assert all(np.isfinite(frame.pose).all() for frame in register(events)[0])


def test_a_loop_of_frames_is_no_trap(walk):
    frames, _ = register(
        [*walk[:3], transform(START, "depth_optical_frame", "map", rigid()), *walk[3:]]
    )
    assert len(frames) == FRAMES


@pytest.mark.parametrize("sensor", [box_room.sweep, box_room.lidar])
def test_sweeps_are_deskewed(sensor):
    events = box_room.walk(sensor, frames=8, duration=0.15)
    untimed = [e if isinstance(e, Transform) else replace(e, times=None) for e in events]
    assert worst_miss(register(untimed)[0]) > 0.1
    frames, _ = register(events)
    assert len(frames) == 8
    assert worst_miss(frames) < 0.005


@pytest.mark.parametrize("world", [rigid(), box_room.Y_UP, rigid(x=3)], ids=["z", "y", "tilted"])
@pytest.mark.parametrize(
    ("sensor", "mount"),
    [
        (box_room.sweep, rigid((0, 0, 0.3), x=180)),
        (box_room.lidar, rigid((0, 0, 1.2), y=20)),
        (box_room.depth, box_room.CAMERA @ rigid(z=90)),
        (box_room.depth, box_room.CAMERA @ rigid(z=180)),
    ],
    ids=["laser upside down", "pitched lidar", "portrait", "camera upside down"],
)
def test_any_mount_in_any_world_ends_upright(sensor, mount, world):
    frames, _ = register(in_world(box_room.walk(sensor, mount), world))
    assert len(frames) == FRAMES
    assert worst_miss(frames) < 0.03


@pytest.mark.parametrize(("offset", "backwards"), [(0.0, False), (0.22, False), (-0.15, True)])
def test_a_lasers_timing_is_found_from_its_sweeps(offset, backwards, monkeypatch):
    steady = box_room.base_at
    monkeypatch.setattr(box_room, "base_at", lambda t: steady(t) @ rigid(z=40 * math.sin(1.5 * t)))
    events = box_room.walk(box_room.sweep, duration=0.13)
    order = slice(None, None, -1 if backwards else 1)
    events = [
        e
        if isinstance(e, Transform)
        else replace(e, stamp=e.stamp + offset, points=e.points[order])
        for e in events
    ]
    frames, pose_lookup = register(events)
    assert len(frames) >= FRAMES - 1
    assert worst_miss(frames) < 0.04
    assert len(pose_lookup.notes) == (offset != 0)
    if offset and not backwards:
        assert worst_miss(register(events, time_offset=-offset)[0]) < 0.02


def test_a_world_that_is_the_first_optical_frame_ends_upright(walk):
    first = box_room.base_at(START) @ box_room.CAMERA
    heights = world_points(register(in_world(walk, np.linalg.inv(first)))[0])[:, 2]
    assert heights.min() == pytest.approx(-1.3, abs=0.03)


def test_no_pose_is_made_up_across_a_gap(walk):
    frames, pose_lookup = register(
        e for e in walk if not (is_moving(e) and 4 < e.stamp - START < 6)
    )
    assert pose_lookup.dropped == 10
    assert [frame.epoch for frame in frames] == [0] * 20 + [1] * 20
    assert worst_miss(frames) < 0.01


@pytest.mark.parametrize("jump", [rigid((0.4, 0, 0)), rigid((30, 0, 0)), rigid(z=25)])
def test_a_jump_raises_the_epoch_and_smears_nothing(jump, walk):
    frames, _ = register(moved_after(walk, 7.14, jump))
    before, after = ([f for f in frames if f.epoch == epoch] for epoch in (0, 1))
    assert (len(before), len(after)) == (35, 14)
    assert (
        worst_miss(before + [replace(f, pose=np.linalg.inv(jump) @ f.pose) for f in after]) < 0.01
    )


@pytest.mark.parametrize(("step", "last_epoch"), [(0.05, 0), (0.6, 1)])
def test_only_a_large_correction_is_a_jump(step, last_epoch, walk):
    events = [replace(e, parent="odom") if is_moving(e) else e for e in walk]
    events += [
        transform(START + n, "map", "odom", rigid((step * (n > 6), 0, 0))) for n in range(12)
    ]
    assert epochs(sorted(events, key=lambda event: event.stamp))[-1] == last_epoch


def test_a_log_thinned_to_a_scan_a_metre_has_one_epoch():
    stamps = START + np.cumsum([2, 1.7, 38, 2, 0.4, 2.5, 20, 2, 2])
    events = [transform(START, "base_link", "laser", box_room.LIDAR, static=True)]
    for stamp in stamps.tolist():
        events += [
            transform(stamp, "map", "base_link", box_room.base_at(stamp)),
            box_room.sweep(stamp),
        ]
    assert epochs(events) == [0] * 9


def test_poses_at_one_hertz_are_interpolated(walk):
    sparse = [e for e in walk if not is_moving(e) or round((e.stamp - START) * 20) % 20 == 0]
    assert epochs(sparse) == [0] * FRAMES


@pytest.mark.parametrize("late", ["static", "tf", "map"])
def test_live_input_waits_for_what_comes_late(late, walk):
    if late == "static":
        events = walk[1:200] + walk[:1] + walk[200:]
    elif late == "tf":
        events = sorted(walk, key=lambda event: event.stamp + 4 * is_moving(event))
    else:
        events = [
            replace(e, parent="odom") if is_moving(e) else e
            for e in in_world(walk, rigid((5, 0, 0)))
        ]
        events.insert(90, transform(START + 3, "map", "odom", rigid((-5, 0, 0))))
    frames, pose_lookup = register(events)
    assert (len(frames), frames[-1].world, pose_lookup.notes) == (FRAMES, "map", [])
    assert worst_miss(frames) < 0.01


def test_it_says_what_it_waits_for(walk):
    pose_lookup = PoseLookup(RecordingSettings())
    assert pose_lookup.waiting_for == "no range data has come"
    for event in walk[1:]:
        assert pose_lookup.push(event) == []
    assert "no transform joins the sensor's frame 'depth_optical_frame'" in pose_lookup.waiting_for
    pose_lookup.push(walk[0])
    assert pose_lookup.waiting_for == ""


def test_a_bag_played_again_goes_on_in_a_new_epoch(walk):
    longer = box_room.walk(frames=120)
    frames, _ = register(longer + walk)
    assert len(frames) > 120 + FRAMES - 10
    assert frames[-1].epoch > 0
    assert np.all(np.diff([frame.reading.stamp for frame in frames]) > 0)
    assert worst_miss(frames) < 0.01


def test_stray_stamps_cost_only_their_own_messages(walk):
    events = list(walk)
    for index in (100, 103):
        events[index] = replace(walk[index], stamp=2e9)
    assert len(register(events)[0]) >= FRAMES - 1


def test_frames_past_the_extent_are_dropped(walk):
    frames, pose_lookup = register(moved_after(walk, 8, rigid((1e6, 0, 0))))
    assert (len(frames), pose_lookup.dropped) == (40, 10)
    assert "2000 m" in pose_lookup.notes[0]


def _with_body(reading):
    if isinstance(reading, DepthImage):
        depth = reading.depth.copy()
        depth[-5:, 8:24] = 350
        return replace(reading, depth=depth)
    points = reading.points.copy()
    behind = slice(len(points) // 10)
    sway = 0.5 + 0.04 * math.sin(7 * reading.stamp)
    points[behind] *= sway / np.linalg.norm(points[behind], axis=1, keepdims=True)
    return replace(reading, points=points)


@pytest.mark.parametrize("sensor", [box_room.depth, box_room.sweep, box_room.lidar])
def test_returns_from_the_own_body_are_dropped(sensor):
    clean = box_room.walk(sensor)
    frames, pose_lookup = register(e if isinstance(e, Transform) else _with_body(e) for e in clean)
    assert worst_miss(frames) < 0.01
    assert len(world_points(frames)) > 0.88 * len(world_points(register(clean)[0]))
    assert "sees the robot" in pose_lookup.notes[0]


def test_a_wall_that_the_robot_follows_is_not_its_body():
    angles = np.linspace(0.1, np.pi - 0.1, 180)
    wall = np.c_[0.4 / np.tan(angles), np.full(180, 0.4), np.zeros(180)].astype(np.float32)
    events = []
    for n in range(150):
        events += [
            transform(n / 5, "map", "laser", rigid((n / 10, 0, 0))),
            LaserSweep(n / 5, "laser", wall),
        ]
    assert len(world_points(register(events)[0])) == 150 * 180


@pytest.mark.parametrize("has_poses", [True, False], ids=["standing still", "no poses"])
def test_held_frames_stay_within_the_memory_limit(has_poses):
    pose_lookup, rays = PoseLookup(RecordingSettings()), np.zeros((480, 640, 2), np.float32)
    tracemalloc.start()
    for n in range(500):
        if has_poses:
            pose_lookup.push(Transform(n / 30, "map", "camera", (0, 0, 0), (0, 0, 0, 1)))
        pose_lookup.push(DepthImage(n / 30, "camera", np.ones((480, 640), np.uint16), 1.0, rays))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 90e6
