"""Reports that travel as a file or as another survey."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from support.box_reports import box_report
from support.map_files import write_map

from comnsense_ros.cli.main import main
from comnsense_ros.core.errors import CorrectionError, RecordingError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.wire import encode_report
from comnsense_ros.core.wire.report_file import pack_file
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.recordings.bags.writing import write_bag
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.store.folder import contributors_in
from comnsense_ros.survey import edit_survey, extract_recording, map_recordings, read_survey

EVERYWHERE = {"device.search": "everywhere"}


def run(*words):
    return main([str(word) for word in words])


def file_of(path, *reports):
    path.write_bytes(pack_file(DeviceStats(""), [encode_report(one) for one in reports]))
    return path


def names(folder):
    return [one.name for one in contributors_in(folder)]


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    """The bags, their files, and the survey of the bags."""
    folder = tmp_path_factory.mktemp("walks")
    camera = DepthCamera(64, 48, rate=1.5)
    crowd = simulate(plan_from_grammar(rooms=3), devices=2, overlap=1, sensor=camera)
    bags = [folder / device.name for device in crowd.devices]
    for bag, device in zip(bags, crowd.devices, strict=True):
        write_bag(bag, device.events())
        assert run("extract", bag, "-o", bag.with_suffix(".comnsense")) == 0
    map_recordings(bags, folder / "direct", settings=EVERYWHERE, parallel=False)
    return bags, [bag.with_suffix(".comnsense") for bag in bags], folder / "direct"


def test_the_files_give_the_plan_of_their_bags(walks, tmp_path):
    _, files, direct = walks
    assert all(file.stat().st_size < 8000 for file in files)
    outcome = map_recordings(files, tmp_path)
    assert (tmp_path / "plan.json").read_bytes() == (direct / "plan.json").read_bytes()
    assert [one.frames for one in outcome.devices] == [
        one.frames for one in read_survey(direct).devices
    ]


def test_a_file_and_its_bag_are_one_contributor_until_it_is_withdrawn(walks, tmp_path):
    _, files, direct = walks
    out = shutil.copytree(direct, tmp_path / "out")
    renamed = shutil.copy(files[1], tmp_path / "attachment.bin")
    map_recordings(renamed, out)
    assert names(out) == ["device_1", "device_2"] and not list(out.glob("survey.*.db"))
    assert run("contributors", out, "--withdraw", "device_2") == 0
    assert [one.name for one in map_recordings(renamed, out).devices] == ["device_1"]


def test_a_file_carries_its_name_and_date_and_a_later_correction_stands(tmp_path, capsys):
    source, file, out = write_map(tmp_path / "map.yaml"), tmp_path / "a.comnsense", tmp_path / "out"
    for day in "2024-03-01", "2024-03-02":
        assert run("extract", source, "-o", file, "--name", "Zoë <b>", "--date", day) == 0
        plan = map_recordings(file, out).plan
        assert (list(plan.contributors.values()), plan.surveyed) == (["Zoë <b>"], (day, day))
    edit_survey(out, "date", "Zoë <b>", "2025-01-01")
    assert map_recordings(file, out).plan.surveyed == ("2025-01-01",) * 2
    assert run("info", file) == 0 and "recorded on 2024-03-02" in capsys.readouterr().out


def test_extract_loads_no_ros_and_overwrites_no_other_file(tmp_path, capsys):
    source = write_map(tmp_path / "map.yaml")
    before = source.read_bytes()
    assert run("extract", source, "-o", source) == 1 and source.read_bytes() == before
    assert "name a new file" in capsys.readouterr().err
    command = [sys.executable, "-Ximporttime", "-m", "comnsense_ros.cli", "extract", source]
    done = subprocess.run(
        [*command, "-o", tmp_path / "a"], capture_output=True, text=True, check=True
    )
    assert "rclpy" not in done.stderr and "the reports of map" in done.stderr


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (replace(box_report(scan=1), pose=Pose2(1e12, 0.0)), "report 2 is refused: its pose lies"),
        (box_report("other", scan=1), "mixes the reports"),
        (box_report(scan=1, digest="other"), "mixes the reports"),
        (box_report(), "mixes the reports"),
    ],
)
def test_a_file_with_one_bad_report_is_refused_whole(tmp_path, second, cause):
    with pytest.raises(RecordingError, match=cause):
        map_recordings(file_of(tmp_path / "bad.comnsense", box_report(), second), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_wild_date_counts_as_none(tmp_path):
    file = file_of(tmp_path / "walk.comnsense", replace(box_report(), captured=1e300))
    assert map_recordings(file).plan.surveyed is None


def test_two_peoples_files_of_one_name_stay_apart(tmp_path):
    for number in range(2):
        report = box_report(f"id_{number}", device="walk", x=10 + 4.2 * number)
        map_recordings(file_of(tmp_path / "walk.comnsense", report), tmp_path / "out")
    assert names(tmp_path / "out") == ["walk", "walk_2"]


def test_another_survey_gives_its_plan_and_is_only_read(walks, tmp_path):
    direct = walks[2]
    before = {file: file.read_bytes() for file in direct.iterdir()}
    map_recordings(direct, tmp_path)
    assert (tmp_path / "plan.json").read_bytes() == (direct / "plan.json").read_bytes()
    assert {file: file.read_bytes() for file in direct.iterdir()} == before


@pytest.fixture(scope="module")
def two_buildings(tmp_path_factory):
    """A survey in which the annex is kept aside."""
    folder = tmp_path_factory.mktemp("buildings")
    annex = write_map(folder / "annex.yaml", (6.0, 2.6), (40.0, 40.0, 0), depth=3.7)
    assert map_recordings([write_map(folder / "main.yaml"), annex], folder / "out").aside
    return folder / "out"


@pytest.fixture
def out(two_buildings, tmp_path):
    return shutil.copytree(two_buildings, tmp_path / "out")


def middles(folder):
    return [
        sorted(round(one.outline.centroid.y) for one in level.spaces if one.status == "measured")
        for level in read_plan(folder).levels
    ]


def test_a_recording_is_placed_moved_to_another_storey_and_set_aside_again(out):
    (alone,) = middles(out)
    assert run("edit", out, "place", "annex", "-40,-20,0") == 0
    assert middles(out) == [[*alone, 23, 23]]
    assert not json.loads((out / "run.json").read_text())["aside"]
    assert run("edit", out, "place", "annex", "-40, -40, 0", "--level", "1") == 0
    assert middles(out) == [alone, [3, 3]]
    edit_survey(out, "place", "annex", "-40,-40,0,-3")
    assert middles(out) == [[3, 3], alone]
    edit_survey(out, "place", "annex", "none")
    assert middles(out) == [alone] and "annex" in read_survey(out).aside


def test_undo_gives_a_recording_the_place_that_it_had(out):
    (alone,) = middles(out)
    edit_survey(out, "place", "annex", "-40,-20,0")
    assert edit_survey(out, "place", "annex", "-40,-40,0,-3").startswith("correction 2: annex")
    with pytest.raises(CorrectionError, match="correction 2 placed it again"):
        edit_survey(out, "undo", "1")
    edit_survey(out, "undo")
    assert middles(out) == [[*alone, 23, 23]]
    edit_survey(out, "undo")
    assert middles(out) == [alone] and not read_survey(out).corrections


def test_a_recording_that_is_kept_aside_goes_to_its_best_candidate(tmp_path):
    with Aggregator(tmp_path, None, Settings()) as server:
        for scan in range(2):
            server.submit(encode_report(box_report(scan=scan, x=10 + 4.2 * scan)))
        server.submit(encode_report(box_report("visitor", x=70.0)))
        (aside,) = server.outcome().unplaced
    edit_survey(tmp_path, "place", "visitor")
    outcome = read_survey(tmp_path)
    (scan,) = (one for one in outcome.scans if one.report.device == "visitor")
    expected = aside.candidates[0].pose @ scan.report.pose
    assert (scan.pose.x, scan.pose.y) == pytest.approx((expected.x, expected.y), abs=0.1)
    assert not outcome.aside


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["main", "1,2,3"], "gives the plan its frame"),
        (["nobody"], "the survey has annex, main"),
        (["annex", "1,2"], "is no pose"),
        (["annex", "none"], "was given no pose"),
        (["annex", "9000,0,0"], "cannot be placed there"),
        ([], "place takes"),
    ],
)
def test_a_bad_place_changes_nothing(out, words, cause):
    before = (out / "plan.json").read_bytes()
    with pytest.raises(CorrectionError, match=cause):
        edit_survey(out, "place", *words)
    assert read_survey(out).aside and (out / "plan.json").read_bytes() == before


def test_another_survey_keeps_its_contributors_their_dates_and_their_places(out, tmp_path):
    edit_survey(out, "place", "annex", "-40,-20,0")
    edit_survey(out, "date", "annex", "2024-03-01")
    turned = write_map(tmp_path / "turned" / "main.yaml", frame=(0.0, 0.0, 2))
    extract_recording(turned, tmp_path / "main.comnsense")
    inputs = [tmp_path / "main.comnsense", out]
    map_recordings(inputs, tmp_path / "both")
    edit_survey(tmp_path / "both", "place", "main_2")  # bare rooms could be another storey's
    plan = map_recordings(inputs, tmp_path / "both").plan
    assert names(tmp_path / "both") == ["annex", "main_1", "main_2"]
    assert middles(tmp_path / "both")[0][:2] == [-23, -23]
    assert plan.surveyed == ("2024-03-01",) * 2
