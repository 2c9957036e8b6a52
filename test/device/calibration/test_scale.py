from dataclasses import replace

import numpy as np
import pytest
from support import box_room
from support.box_room import register, rigid, worst_miss
from support.forms import in_world, is_moving

from comnsense_ros.core.errors import UnsoundError
from comnsense_ros.core.model.frames import DepthImage
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.localiser import rehearse
from comnsense_ros.recordings.messages.cameras import pinhole_rays

RAYS = pinhole_rays(64, 48, 45, 45, 31.5, 23.5)


@pytest.fixture(scope="module")
def walk():
    return box_room.walk(rays=RAYS, frames=90)


def with_images(events, **changes):
    return [replace(e, **changes) if isinstance(e, DepthImage) else e for e in events]


def with_poses_times(factor, events):
    return [
        replace(e, translation=tuple(factor * x for x in e.translation)) if is_moving(e) else e
        for e in events
    ]


def refusal(events):
    with pytest.raises(UnsoundError) as error:
        rehearse(events, Settings())
    return str(error.value)


def number_after(words, text):
    return float(text.split(words)[1].split()[0].strip(",)"))


def test_a_sound_walk_is_taken_as_it_is(walk):
    lookup = rehearse(walk, Settings())
    assert lookup.notes == []
    assert lookup.calibration.as_document()["sensors"]["depth_optical_frame"]["depth_scale"] == 1e-3


@pytest.mark.parametrize("factor", [0.5, 1.25, 2, 5])
def test_depth_in_another_unit_is_refused_with_the_true_one(factor, walk):
    line = refusal(with_images(walk, scale=0.001 * factor))
    assert "most likely the depths" in line or factor == 1.25  # that room is as plausible
    assert number_after("--depth-scale", line) == pytest.approx(0.001, rel=0.05)


@pytest.mark.parametrize("factor", [0.7, 1.3])
def test_a_wrong_focal_length_is_refused(factor, walk):
    line = refusal(with_images(walk, rays=RAYS / np.float32(factor)))
    assert number_after("focal length about", line) == pytest.approx(1 / factor, rel=0.06)


def test_scaled_poses_are_refused_with_the_setting_that_mends_them(walk):
    shrunk = with_poses_times(0.7, walk)
    line = refusal(shrunk)
    assert "most likely the poses" in line
    scale = number_after("--pose-scale", line)
    assert worst_miss(register(shrunk, pose_scale=scale)[0]) < 0.06
    assert rehearse(shrunk, Settings(RecordingSettings(pose_scale=scale))).notes == []


def test_a_lasers_ranges_are_trusted_over_its_wheels():
    lookup = rehearse(with_poses_times(0.7, box_room.walk(box_room.sweep, frames=90)), Settings())
    assert lookup.calibration.pose_scale == pytest.approx(1 / 0.7, rel=0.04)
    assert lookup.calibration.tracking == "always"


@pytest.mark.parametrize("sensor", [box_room.depth, box_room.sweep, box_room.lidar])
def test_a_steeply_tilted_world_is_levelled_unless_told_otherwise(sensor):
    events = in_world(box_room.walk(sensor), rigid(x=26))
    frames, lookup = register(events)
    assert worst_miss(frames) < 0.04
    assert lookup.calibration.tilt == pytest.approx(26, abs=0.5)
    assert register(events, levelling=False)[1].calibration.tilt == 0


def test_the_sensors_axes_can_be_given():
    events = box_room.walk()
    events[0] = box_room.transform(
        0, "base_link", "depth_optical_frame", rigid((0.1, 0, 1.3), y=10), True
    )
    frames, lookup = register(events, sensor_axes="body")
    assert worst_miss(frames) < 0.01
    assert lookup.notes == []
    assert register(events)[1].calibration.of("depth_optical_frame").sensor_axes == "body"
