from dataclasses import replace

import numpy as np
import pytest
from support import bags, box_room
from support.bags import rows_of, write_mcap
from support.box_room import CAMERA, FRAMES, START, read, rigid, transform, worst_miss
from support.forms import FORMS, IMAGE, is_moving

from comnsense_ros.cli.main import main
from comnsense_ros.core.errors import RecordingError, SettingsError
from comnsense_ros.core.model.frames import DepthImage, LaserSweep, Transform
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.bags.writing import header, write_bag
from comnsense_ros.recordings.messages.cameras import Lens, rays_of


@pytest.fixture(scope="module")
def walk():
    return box_room.walk()


@pytest.fixture
def bag(tmp_path):
    return lambda rows: write_mcap(tmp_path / "a.mcap", sorted(rows, key=lambda row: row[0]))


def without(events, word):
    return [row for row in rows_of(events) if word not in row[1]]


def beside(walk, other):
    return sorted(walk + [e for e in other if not is_moving(e)], key=lambda event: event.stamp)


@pytest.mark.parametrize(
    ("sensor", "options"),
    [
        (box_room.sweep, {}),
        (box_room.sweep, {"mount": rigid(CAMERA[:3, 3])}),
        (box_room.lidar, {}),
        (box_room.depth, {"mount": rigid((0.2, 0, 0), z=180) @ CAMERA, "frame": "rear"}),
    ],
)
def test_two_sensors_are_both_used(sensor, options, walk, tmp_path):
    write_bag(tmp_path / "a", beside(walk, box_room.walk(sensor, **options)))
    frames, _ = read(tmp_path / "a")
    assert len(frames) == 2 * FRAMES
    assert worst_miss(frames) < 0.01


def test_a_scan_made_from_the_depth_image_is_not_a_second_sensor(walk, bag):
    angles = np.linspace(-0.5, 0.5, 30)
    beams = np.c_[np.cos(angles), np.sin(angles), 0 * angles].astype(np.float32)
    scans = [LaserSweep(e.stamp, "camera_link", beams) for e in walk if isinstance(e, DepthImage)]
    mount = transform(START, "base_link", "camera_link", CAMERA @ box_room.OPTICAL.T, True)
    frames, notes = read(bag(rows_of([mount, *walk, *scans])))
    assert len(frames) == FRAMES
    assert f"using {IMAGE}, not /scan" in notes


def test_lens_distortion_is_applied(bag):
    lens = Lens((26.25, 26.25, 15.5, 11.5), (32, 24), "plumb_bob", (-0.15, 0.03, 0.0, 0.0, 0.0))
    bent = [
        replace(e, rays=box_room.RAYS) if isinstance(e, DepthImage) else e
        for e in box_room.walk(rays=rays_of(lens, 32, 24))
    ]
    rows = rows_of(bent)
    assert worst_miss(read(bag(rows))[0]) > 0.1
    rows = [
        (t, n, replace(m, d=np.array(lens.distortion)) if "info" in n else m) for t, n, m in rows
    ]
    assert worst_miss(read(bag(rows))[0]) < 0.01


@pytest.mark.parametrize(
    ("left_out", "cause", "flags"),
    [
        ("camera_info", "no CameraInfo.*--intrinsics", {"intrinsics": "26.25,26.25,15.5,11.5"}),
        (
            "tf_static",
            "'depth_optical_frame' to .*'base_link'.*--mount",
            {"mount": "0.1 0 1.3 0 0.17453 0"},
        ),
        ("/tf", "no poses for the frame", None),
    ],
)
def test_what_is_missing_is_named_and_flags_supply_it(left_out, cause, flags, walk, bag):
    path = bag(without(walk, left_out))
    with pytest.raises(RecordingError, match=f"a.mcap: .*{cause}.* It holds /"):
        read(path)
    if flags:
        frames, _ = read(path, **flags)
        assert len(frames) == FRAMES
        assert worst_miss(frames) < 0.01


def test_the_colour_cameras_info_is_not_taken_for_the_depths(walk, bag):
    rows = [
        (t, "/rgb/camera_info", replace(m, header=header(t, "rgb"))) if "info" in n else (t, n, m)
        for t, n, m in rows_of(walk)
    ]
    with pytest.raises(RecordingError, match="--camera-info-topic /rgb/camera_info"):
        read(bag(rows))
    assert len(read(bag(rows), camera_info_topic="/rgb/camera_info")[0]) == FRAMES


def test_a_pose_in_the_map_beats_odometry_unless_told_otherwise(walk, bag):
    poses = [e for e in walk if is_moving(e)]
    slam = [
        (e.stamp, "/slam", bags.pose_message("PoseStamped", header(e.stamp, "map"), e))
        for e in poses
    ]
    drifted = [replace(e, parent="odom", translation=(9.0, *e.translation[1:])) for e in poses]
    path = bag(rows_of([e for e in walk if not is_moving(e)] + drifted) + slam)
    assert worst_miss(read(path)[0]) < 0.01
    frames, notes = read(path, world_frame="odom")
    assert frames[0].pose[0, 3] == pytest.approx(9, abs=0.2)
    with pytest.raises(RecordingError, match="has no pose topic /typo; it has /slam"):
        read(path, pose_topic="/typo")
    assert "only poses are odometry" in notes


def test_a_single_late_correction_holds_from_the_start(tmp_path):
    path = FORMS["map_frame_that_appears_late"](box_room.walk(frames=200), tmp_path)
    assert worst_miss(read(path)[0]) < 0.01


def test_odometry_alone_is_said_to_be_so(walk):
    events = [replace(e, parent="odom") if is_moving(e) else e for e in walk]
    assert "only poses are odometry" in box_room.register(events)[1].notes[0]


def test_flags_pick_a_topic_and_a_stretch(walk, tmp_path):
    path = FORMS["every_topic_of_a_camera"](walk, tmp_path)
    frames, _ = read(path, topics="/camera/depth/points", start=2.0, end=6.0)
    assert [round(frames[n].reading.stamp - START, 3) for n in (0, -1)] == [2.125, 5.925]
    assert not isinstance(frames[0].reading, DepthImage)
    with pytest.raises(RecordingError, match="--start is past its end"):
        read(path, start=99.0)


def test_bad_images_are_skipped_and_counted(walk, bag):
    rows = rows_of(walk)
    spoilt = [n for n, row in enumerate(rows) if row[1] == IMAGE][:2]
    for n in spoilt:
        rows[n] = (*rows[n][:2], replace(rows[n][2], width=100_000, height=100_000))
    frames, notes = read(bag(rows))
    assert len(frames) == FRAMES - 2
    assert "skipped 2 unusable messages" in notes


def test_poses_that_never_meet_the_data_are_refused(walk, bag):
    late = [replace(e, stamp=e.stamp + 500) if isinstance(e, Transform) else e for e in walk]
    with pytest.raises(RecordingError, match="no time in common"):
        read(bag(rows_of(late)))


@pytest.mark.parametrize(
    "wrong",
    [
        {"intrinsics": "1,2,3"},
        {"mount": "a"},
        {"tracking": "on"},
        {"up": "w"},
        {"start": 5.0, "end": 2.0},
    ],
)
def test_malformed_flags_name_their_key(wrong):
    with pytest.raises(SettingsError, match=f"recording.{list(wrong)[-1]}"):
        RecordingSettings(**wrong)


def test_info_lists_what_is_there_used_and_missing(walk, bag, capsys):
    assert main(["info", str(bag(rows_of(walk)))]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert f"* {IMAGE} sensor_msgs/msg/Image 50 5.0 Hz 32x24 16UC1" in shown
    assert "posed in 'map' by map -> base_link" in shown
    assert "It can be mapped" in shown
    main(["info", str(bag(without(walk, "info")))])
    assert f"Missing\n  {IMAGE}: no CameraInfo" in capsys.readouterr().out
