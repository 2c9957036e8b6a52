"""Half an office is scanned, and a phone with no depth walks into the other rooms."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from PIL import Image

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.frames import Transform
from comnsense_ros.core.model.grammar import Grammar, Rule
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.recordings import open_recording
from comnsense_ros.recordings.bags.writing import write_bag
from comnsense_ros.survey import edit_survey, map_recordings

GIVEN = {"quality.enabled": False}
PLAN = plan_from_grammar(Grammar((Rule("a", (2.8,), 0.5), Rule("b", (4.6,), 0.5))), 16, seed=3)
WALKED = PLAN.levels[0].rooms[1::2]
AWAY = Pose2(40.0, -7.0, 2.0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("half")
    simulate(PLAN, visited=[room.id for room in PLAN.levels[0].rooms[::2]]).write(folder)
    return folder


@pytest.fixture(scope="module")
def poses():
    (phone,) = simulate(PLAN, visited=[room.id for room in WALKED]).devices
    walk = phone.walk
    return np.column_stack([walk.times + 1.7e9, walk.positions])


def tum_file(path, poses, frame=None, axes=(0, 1, 2)):
    places = np.column_stack([(frame or Pose2()).inverse().apply(poses[:, 1:3]), poses[:, 3]])
    table = np.column_stack([poses[:, 0], places[:, axes], np.tile([0, 0, 0, 1], (len(poses), 1))])
    np.savetxt(path, table, "%.4f", header="timestamp tx ty tz qx qy qz qw")
    return path


def rooms_found(plan):
    """The walked rooms that are inferred, and have a door to the hallway."""
    (level,) = plan.levels
    hallways = {one.id for one in level.hallways}
    joined = {id_ for door in level.doors if hallways & {*door.connects} for id_ in door.connects}
    return sum(
        (room.outline & true.outline).area > 0.7 * (room.outline | true.outline).area
        for room in level.rooms
        for true in WALKED
        if room.status == "inferred" and room.id in joined and room.seen_by
    )


def test_a_bag_of_poses_gives_inferred_rooms_even_as_the_first_input(folder, poses, tmp_path):
    moves = (Transform(t, "map", "base_link", at, (0, 0, 0, 1)) for t, *at in poses.tolist())
    write_bag(tmp_path / "phone", moves)
    scanned = map_recordings(folder / "device_1", settings=GIVEN)
    both = map_recordings(
        [tmp_path / "phone", folder / "device_1"], tmp_path / "out", settings=GIVEN
    )
    assert rooms_found(both.plan) == len(WALKED) and not both.aside
    before, after = (
        [r for r in one.plan.levels[0].rooms if r.status == "measured"] for one in (scanned, both)
    )
    assert [r.outline.area for r in after] == pytest.approx(
        [r.outline.area for r in before], abs=0.2
    )
    assert "phone" in both.plan.contributors.values()


def test_a_trajectory_in_its_own_frame_is_fitted_to_the_hallways(folder, poses, tmp_path):
    trace = tum_file(tmp_path / "phone.txt", poses, AWAY)
    outcome = map_recordings([folder / "device_1", trace], settings=GIVEN)
    assert rooms_found(outcome.plan) >= len(WALKED) - 1


def test_a_walk_that_goes_on_for_kilometres_outdoors_is_still_fitted(folder, poses, tmp_path):
    away = poses[-1] + np.outer(np.arange(1, 150), (1.0, 2.0, 2.0, 0.0))
    far = away[-1] + np.outer(np.arange(1, 20), (60.0, 2000.0, 2000.0, 0.0))
    trace = tum_file(tmp_path / "phone.txt", np.concatenate([poses, away, far]))
    settings = GIVEN | {"alignment.start_poses": "phone=0,0,0"}
    assert rooms_found(map_recordings([folder / "device_1", trace], settings=settings).plan) >= 7


def test_a_short_trace_is_kept_aside_until_it_is_placed(folder, poses, tmp_path):
    trace = tum_file(tmp_path / "phone.txt", poses[: len(poses) // 5], AWAY)
    outcome = map_recordings([folder / "device_1", trace], tmp_path, settings=GIVEN)
    assert "no clear place" in outcome.aside["phone"]
    edit_survey(tmp_path, "place", "phone", f"{AWAY.x},{AWAY.y},{np.degrees(AWAY.yaw)}")
    assert rooms_found(read_plan(tmp_path)) >= 1


def test_a_room_in_which_the_sensor_saw_nothing_is_inferred(tmp_path):
    (device,) = simulate(PLAN, visited=[room.id for room in PLAN.levels[0].rooms[:4]]).devices
    walk, dark = device.walk, WALKED[0].outline.buffer(1.0)

    def dimmed(event):
        at = walk.positions[np.searchsorted(walk.times, event.stamp - 1.7e9) - 1]
        if isinstance(event, Transform) or not dark.contains(shapely.Point(at)):
            return event
        return replace(event, depth=0 * event.depth)

    write_bag(tmp_path / "walk", map(dimmed, device.events()))
    assert rooms_found(map_recordings(tmp_path / "walk", settings=GIVEN).plan) == 1


def test_a_trace_with_no_survey_says_what_it_lacks(poses, tmp_path):
    with pytest.raises(RecordingError, match=r"phone: no walls .* no range data"):
        map_recordings(tum_file(tmp_path / "phone.txt", poses))


def test_a_cloud_with_eight_columns_is_no_trajectory(tmp_path):
    points = np.random.default_rng(0).random((2000, 8))
    np.savetxt(tmp_path / "cloud.txt", points[points[:, 0].argsort()] * 4)
    assert not open_recording(tmp_path / "cloud.txt", RecordingSettings()).is_trace


def test_a_trajectory_with_y_up_is_turned(folder, poses, tmp_path):
    # With these axes, as in an optical frame, y points down.
    trace = tum_file(tmp_path / "phone.txt", poses * (1, 1, 1, -1), axes=(0, 2, 1))
    notes = []
    outcome = map_recordings([folder / "device_1", trace], settings=GIVEN, tell=notes.append)
    assert any("has -y up" in note for note in notes)
    assert rooms_found(outcome.plan) >= len(WALKED) - 1


def test_a_real_walk_gives_its_ten_rooms_along_a_drawn_hallway(shared_data, tmp_path):
    image = np.full((200, 1040), 205, np.uint8)
    image[93:137, 38:1012] = 0
    image[95:135, 40:1010] = 254
    Image.fromarray(image).save(tmp_path / "hall.pgm")
    (tmp_path / "hall.yaml").write_text(
        "{image: hall.pgm, resolution: 0.05, origin: [-44, -8, 0], negate: 0,"
        " occupied_thresh: 0.65, free_thresh: 0.196}"
    )
    inputs = tmp_path / "hall.yaml", shared_data / "traces/corridor_and_rooms.txt"
    assert "corridor_and_rooms" in map_recordings(inputs).aside  # no door bears out its place
    placed = map_recordings(inputs, settings={"alignment.start_poses": "corridor_and_rooms=0,0,0"})
    (level,) = placed.plan.levels
    assert sum(room.status == "inferred" for room in level.rooms) == 10
    assert [len(door.connects) for door in level.doors] == [2] * 10
