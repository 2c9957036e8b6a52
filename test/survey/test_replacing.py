"""An input that replaces another, and the settings that a survey and its inputs keep."""

import math
import shutil
from dataclasses import replace

import pytest
import yaml
from shapely import LineString
from shapely.affinity import affine_transform
from support.box_reports import box_report
from support.map_files import write_map

from comnsense_ros.cli.main import main
from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.wire import encode_report
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.recordings.bags.writing import write_bag
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.store.intake import Status
from comnsense_ros.survey import edit_survey, map_recordings, read_survey


def spaces(folder):
    level = read_plan(folder).levels[0]
    return {(one.id, one.name): one.outline for one in level.spaces if one.status == "measured"}


def moved(shape, pose):
    (a, b), (c, d) = pose.rotate([(1, 0), (0, 1)])
    return affine_transform(shape, [a, c, b, d, pose.x, pose.y])


def name_every_space(folder):
    for id_, _ in spaces(folder):
        edit_survey(folder, "name", id_, f"the {id_}")
    return spaces(folder)


def assert_moved(before, after, pose):
    assert before.keys() == after.keys()
    for key, outline in before.items():
        assert moved(outline, pose).centroid.distance(after[key].centroid) < 0.15


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corrected")
    map_recordings(write_map(folder / "map.yaml"), folder / "out")
    edit_survey(folder / "out", "wall", "1,4.5", "4,4.5")
    name_every_space(folder / "out")
    return folder


@pytest.fixture
def out(corrected, tmp_path):
    return shutil.copytree(corrected / "out", tmp_path / "out")


@pytest.mark.parametrize("frame", [(4.0, 0.0, 0), (-2.0, 7.0, 1), (0.0, 0.0, 2)])
def test_everything_moves_with_the_anchors_new_origin(corrected, out, frame):
    before, told, origin = spaces(out), [], (*frame[:2], frame[2] * math.pi / 2)
    map_recordings(write_map(corrected / "map.yaml", frame=frame), out, tell=told.append)
    assert len(before) == 5 and any("origin has moved" in line for line in told)
    assert_moved(before, spaces(out), Pose2(*origin))
    assert not any(one.problem for one in read_survey(out).corrections)
    wall = moved(LineString([(1, 4.5), (4, 4.5)]), Pose2(*origin)).centroid
    assert min(LineString(w.ends).distance(wall) for w in read_plan(out).levels[0].walls) < 0.05


def test_others_move_with_the_anchor_and_stay_when_their_own_origin_changes(corrected, out):
    annex, widths = out.with_name("annex.yaml"), (6.0, 2.6, 4.1)
    start = {"alignment.start_poses": "annex=0,30,0"}
    map_recordings(write_map(annex, widths, depth=3.7), out, settings=start)
    before = name_every_space(out)
    assert len(before) == 8
    map_recordings(write_map(annex, widths, (3.0, -8.0, 1), depth=3.7), out)
    assert_moved(before, spaces(out), Pose2())
    map_recordings(write_map(corrected / "map.yaml", frame=(5.0, 1.0, -1)), out)
    assert_moved(before, spaces(out), Pose2(5.0, 1.0, -math.pi / 2))


def test_another_building_at_the_same_path_takes_no_names_and_no_ids(corrected, out):
    before, other = spaces(out), write_map(corrected / "map.yaml", (6.0, 2.2, 7.5), depth=3.3)
    with pytest.raises(RecordingError, match="does not match what it would replace"):
        map_recordings(other, out)
    assert spaces(out) == before
    for _ in read_survey(out).corrections:
        edit_survey(out, "undo")
    map_recordings(other, out)
    assert len(spaces(out)) == 3
    assert not {id_ for id_, _ in spaces(out)} & {id_ for id_, _ in before}


def test_a_live_server_takes_no_walk_that_would_move_its_corrections():
    with Aggregator(None, None, Settings()) as server:
        server.submit(encode_report(box_report()))
        server.outcome()
        server.edit("name", ["room_1", "Lab"])
        elsewhere = replace(box_report(digest="other"), pose=Pose2(14.0, 5.0))
        assert server.submit(encode_report(elsewhere)).status == Status.REFUSED
        assert server.submit(encode_report(box_report(digest="other"))).status == Status.STORED


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walks")
    crowd = simulate(plan_from_grammar(rooms=2), devices=2, sensor=DepthCamera(48, 36, rate=1.0))
    for device in crowd.devices:
        write_bag(folder / device.name, device.events())
    return [folder / device.name for device in crowd.devices]


def mapped(out, *words):
    assert main(["map", *map(str, words), "-o", str(out), "--serial"]) == 0
    scans = read_survey(out).scans
    return {scan.report.device: scan.report.settings_digest for scan in scans}


def used(out):
    return yaml.safe_load((out / "settings.yaml").read_text())


def test_an_input_keeps_its_own_settings_until_they_are_changed(walks, tmp_path):
    out, (first, second) = tmp_path / "out", walks
    plain = mapped(tmp_path / "plain", *walks)
    own = mapped(out, first, "--max-pose-gap", 0.9, "--set", "device.max_range=7")
    assert own["device_1"] != plain["device_1"]
    assert mapped(out, second, first) == plain | own
    assert mapped(out, shutil.copytree(first, tmp_path / "renamed")) == plain | own
    assert not list(out.glob("survey.*.db"))
    mapped(out, first, "--max-pose-gap", Settings().recording.max_pose_gap)
    assert used(out)["device"]["max_range"] == 7
    assert mapped(out, first, "--set", f"device.max_range={Settings().device.max_range}") == plain


def test_a_survey_keeps_its_settings_and_building_until_they_are_changed(tmp_path, capsys):
    out, file, building = tmp_path / "out", write_map(tmp_path / "map.yaml"), tmp_path / "own.yaml"
    building.write_text("rules: {cell: {width: 3.3, prior: 1}}")
    mapped(out, file, "--set", "plan.max_door_width=0.8", "--building", building)
    before = (out / "plan.json").read_bytes()
    mapped(out, file)
    assert "keeps its settings: plan.max_door_width=0.8" in capsys.readouterr().err
    assert (out / "plan.json").read_bytes() == before
    assert not list(out.glob("survey.*.db"))
    (out / "settings.yaml").unlink()
    map_recordings(file, out, settings={"grammar.seed": 3})
    assert (used(out)["plan"]["max_door_width"], used(out)["grammar"]["seed"]) == (0.8, 3)

    (out / "settings.yaml").write_text("plan: {max_door_width: 1.1}")
    mapped(out, file)
    assert used(out)["plan"]["max_door_width"] == 1.1
    mapped(out, file, "--fresh")
    assert used(out)["plan"]["max_door_width"] == Settings().plan.max_door_width
