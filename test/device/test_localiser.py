import json
import math
from dataclasses import replace

import numpy as np
import pytest
from support import box_room
from support.box_room import START, matrix_of, rigid, transform, worst_miss
from support.forms import in_world, is_moving
from support.walked import scans_of

from comnsense_ros.cli.main import main
from comnsense_ros.core import wire
from comnsense_ros.core.errors import UnsoundError
from comnsense_ros.core.model.frames import Transform
from comnsense_ros.core.model.outcome import read_calibration
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override
from comnsense_ros.device.stage import Device
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.recordings.bags.writing import write_bag
from comnsense_ros.recordings.messages.cameras import pinhole_rays
from comnsense_ros.server.aggregator import Aggregator

SHORT_SCANS = override(Settings(), {"device.scan_duration": 12.0})
RAYS = pinhole_rays(64, 48, 45, 45, 31.5, 23.5)


def walk(sensor=box_room.sweep, frames=170):
    return box_room.walk(
        sensor, frames=frames, **({"rays": RAYS} if sensor is box_room.depth else {})
    )


def drifting(events, frame):
    def drifted(event):
        time = event.stamp - START
        error = rigid((0.03 * time, 0.01 * time, 0), z=0.4 * time)
        return transform(event.stamp, frame, event.child, error @ matrix_of(event))

    return [drifted(event) if is_moving(event) else event for event in events]


def shaken(events, start=0.0, end=math.inf):
    """Each sweep is to another scale, which no poses can mend."""
    rng = np.random.default_rng(1)
    return [
        replace(e, points=e.points * np.float32(rng.uniform(0.75, 1.25)))
        if not isinstance(e, Transform) and start < e.stamp - START < end
        else e
        for e in events
    ]


def localised(events, settings=SHORT_SCANS):
    device = Device("robot", "walk", settings)
    return scans_of(device, events), device


def frames_of(scans):
    return [frame for scan in scans for frame in scan.frames]


@pytest.mark.parametrize("frame", ["odom", "map"])
@pytest.mark.parametrize("sensor", [box_room.sweep, box_room.depth, box_room.lidar])
def test_drifting_poses_are_tracked_whatever_their_frame_is_called(sensor, frame):
    scans, _ = localised(drifting(walk(sensor), frame))
    assert len(scans) == 3
    bound = 0.2 if sensor is box_room.depth else 0.1  # the given poses end up a metre off
    assert worst_miss(frames_of(scans)) < bound
    assert all(scan.step_sigma.shift < 0.3 and scan.agreement > 0.95 for scan in scans)
    for scan in scans:
        stamps = scan.trace.times + scan.first_stamp
        mount = box_room.CAMERA if sensor is box_room.depth else box_room.LIDAR
        true = [(box_room.base_at(stamp) @ mount)[:2, 3] for stamp in stamps]
        np.testing.assert_allclose(scan.trace.points, true, atol=bound)


def test_a_slam_systems_poses_are_taken_as_they_are():
    scans, device = localised(walk())
    assert [scan.step_sigma for scan in scans] == [None] * 3
    assert worst_miss(frames_of(scans)) < 0.003
    assert device.stats.calibration["tracking"] == "never"


def test_tracking_can_be_turned_off():
    events = [replace(e, parent="odom") if is_moving(e) else e for e in walk()]
    scans, _ = localised(events, override(SHORT_SCANS, {"recording.tracking": "never"}))
    assert [scan.step_sigma for scan in scans] == [None] * 3


@pytest.mark.parametrize("sensor", [box_room.sweep, box_room.lidar])
def test_a_laser_or_lidar_needs_no_poses(sensor):
    events = [event for event in walk(sensor, 100) if not is_moving(event)]
    frames = frames_of(localised(events)[0])
    start = box_room.base_at(frames[0].reading.stamp)
    assert len(frames) > 45
    assert worst_miss([replace(frame, pose=start @ frame.pose) for frame in frames]) < 0.08


def test_a_depth_camera_with_no_poses_gives_nothing():
    scans, device = localised([event for event in walk(box_room.depth, 70) if not is_moving(event)])
    assert scans == []
    assert "no poses" in device.pose_lookup.waiting_for


def test_a_stretch_that_disagrees_with_itself_is_left_out():
    scans, device = localised(shaken(walk(), 12.3, 24.4))
    assert ([scan.trace.key.scan for scan in scans], device.stats.scans_left_out) == ([0, 2], 1)
    assert "disagree" in device.pose_lookup.notes[-1]


def test_a_recording_that_disagrees_throughout_is_refused():
    with pytest.raises(UnsoundError, match="disagree with each other"):
        localised(shaken(walk()))


def test_an_unsound_recording_writes_no_plan_and_spoils_no_other(tmp_path, capsys):
    good, bad, out = tmp_path / "good", tmp_path / "bad", tmp_path / "out"
    write_bag(good, walk(frames=60))
    write_bag(bad, shaken(walk(frames=60)))
    assert main(["map", str(bad), "-o", str(out)]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert not (out / "plan.json").exists()
    assert main(["map", str(good), str(bad), "-o", str(out), "--serial"]) == 0
    assert "bad: left out" in capsys.readouterr().err
    run = json.loads((out / "run.json").read_text())
    assert [(one["name"], one["calibration"]["up"]) for one in run["devices"]] == [("good", "z")]
    assert main(["info", str(good)]) == 0
    assert "laser: --sensor-axes given --time-offset 0" in capsys.readouterr().out


def test_a_late_map_frame_carries_the_earlier_scans():
    odom = rigid((7, -3, 0), z=50)
    events = in_world(walk(), np.linalg.inv(odom))
    events = [replace(e, parent="odom") if is_moving(e) else e for e in events]
    events += [transform(START + time, "map", "odom", odom) for time in range(22, 36)]
    scans, device = localised(sorted(events, key=lambda event: event.stamp))
    assert (scans[0].middle.world, scans[-1].middle.world) == ("odom", "map")
    with Aggregator(None, load_building(None), Settings()) as server:
        for scan in scans:
            server.submit(wire.encode_report(device.extract(scan)))
        outcome = server.outcome()
    assert (outcome.plan.frame_id, len(outcome.scans)) == ("map", len(scans) - 1)
    (room,) = outcome.plan.levels[0].rooms
    assert room.outline.bounds == pytest.approx((-2.5, -2, 2.5, 2), abs=0.05)


@pytest.mark.parametrize("text", ["", "[1]", "{", "[" * 5000, '{"a": "' + "x" * 9000 + '"}'])
def test_a_malformed_calibration_counts_as_none(text):
    assert read_calibration(text) == {}
