import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from comnsense_ros.cli.main import main
from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.frames import Transform
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.scoring import Truth, score_plan
from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.evaluation.tracking import Tracking
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.recordings.bags.writing import write_bag
from comnsense_ros.server.store.database import Store
from comnsense_ros.survey import map_recordings, read_survey, survey_stamp

ROOT = Path(__file__).parents[2]
CAMERA = DepthCamera(64, 48, rate=1.5)


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    """Two walks through four rooms; the second calls its own start the origin."""
    folder = tmp_path_factory.mktemp("bags")
    plan = plan_from_grammar(rooms=4)
    crowd = simulate(plan, devices=2, overlap=1, own_origins=True, sensor=CAMERA)
    for device in crowd.devices:
        write_bag(folder / device.name, device.events())
    return [folder / device.name for device in crowd.devices]


@pytest.fixture(scope="module")
def mapped(bags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mapped")
    map_recordings(bags, folder)
    return folder


@pytest.fixture
def folder(mapped, tmp_path):
    return shutil.copytree(mapped, tmp_path / "survey")


def command(capsys, *words):
    status = main([str(word) for word in words])
    output = capsys.readouterr()
    return status, output.out + output.err


def measured_rooms(folder):
    rooms = read_plan(folder).levels[0].rooms
    return {room.outline.wkt for room in rooms if room.status == "measured"}


def counts(folder):
    devices = json.loads((folder / "run.json").read_text())["devices"]
    return [{key: value for key, value in row.items() if key != "cpu_s"} for row in devices]


def test_the_stored_plan_is_read_back_whole_and_not_made_again(folder):
    stamp, outcome = survey_stamp(folder), read_survey(folder)
    assert (outcome.plan, survey_stamp(folder)) == (read_plan(folder), stamp)
    assert outcome.scans and len(outcome.devices) == 2


def test_a_date_that_is_given_twice_is_one_correction(bags, folder, capsys):
    for _ in range(2):
        assert command(capsys, "map", bags[1], "-o", folder, "--date", "2031-05-06")[0] == 0
    assert [one.text for one in read_survey(folder).corrections] == ["date device_2 2031-05-06"]
    assert read_plan(folder).surveyed == ("2023-11-14", "2031-05-06")


def test_the_folder_holds_the_results(mapped):
    files = {
        "plan.json",
        "changes.json",
        "plan.svg",
        "report.html",
        "run.json",
        "settings.yaml",
        "survey.db",
    }
    assert {file.name for file in mapped.glob("[!.]*")} == files
    assert len(measured_rooms(mapped)) == 4
    assert [row["name"] for row in counts(mapped)] == ["device_1", "device_2"]
    assert all(0 < row["bytes_down"] < row["bytes_up"] < 10_000 for row in counts(mapped))


def test_one_process_gives_the_same_as_many(bags, mapped, tmp_path):
    shown = []
    map_recordings(bags, tmp_path, parallel=False, progress=lambda *counts: shown.append(counts))
    assert (tmp_path / "plan.json").read_bytes() == (mapped / "plan.json").read_bytes()
    assert counts(tmp_path) == counts(mapped)
    assert shown[-1] == (sum(row["frames"] for row in counts(mapped)),) * 2


def test_running_again_says_so_and_changes_nothing(bags, mapped, folder, capsys):
    status, text = command(capsys, "map", bags[1], bags[0], bags[0], "-o", folder)
    assert (status, "adding to the survey" in text, "counts once" in text) == (0, True, True)
    assert (folder / "plan.json").read_bytes() == (mapped / "plan.json").read_bytes()


def test_changed_settings_replace_and_fresh_discards(bags, folder, capsys):
    _, text = command(capsys, "map", bags[1], "-o", folder, "--end", 40)
    assert "device_2: settings changed" in text
    assert len(measured_rooms(folder)) < 4
    assert len(counts(folder)) == 2
    _, text = command(capsys, "map", bags[1], "-o", folder, "--fresh", "--end", 40)
    assert "adding" not in text
    assert [row["name"] for row in counts(folder)] == ["device_2"]


def test_another_building_is_kept_aside_and_a_link_asked_for(mapped, folder, tmp_path, capsys):
    plan = plan_from_grammar(rooms=2, depth=3.7, hallway_width=1.6, seed=5)
    tracking = Tracking(origin=Pose2(-2.0, 1.0, 0.4))
    write_bag(
        tmp_path / "device_1", simulate(plan, sensor=CAMERA, tracking=tracking).devices[0].events()
    )
    status, text = command(capsys, "map", tmp_path / "device_1", "-o", folder)
    assert (status, "device_1_2: kept aside" in text) == (0, True)
    assert measured_rooms(folder) == measured_rooms(mapped)
    first = min(read_plan(folder).levels[0].queries, key=lambda query: query.rank)
    assert first.reason.startswith("linking scan")


def test_withdrawal_rebuilds_the_plan_and_lasts(bags, folder, capsys):
    assert command(capsys, "contributors", folder, "--withdraw", "device_2")[0] == 0
    rooms = measured_rooms(folder)
    assert len(rooms) == 2
    assert "device_2" not in (folder / "report.html").read_text()
    assert "withdrawn  device_2" in command(capsys, "contributors", folder)[1]
    assert "device_2: left out" in command(capsys, "map", bags[1], "-o", folder)[1]
    assert measured_rooms(folder) == rooms

    command(capsys, "contributors", folder, "--withdraw", "device_1")
    assert not (folder / "plan.json").exists()
    status, text = command(capsys, "map", bags[0], "-o", folder)
    assert (status, "--readmit" in text) == (1, True)


def stored(folder):
    with closing(Store(folder / "survey.db")) as store:
        return store.reports()


def test_a_run_that_fails_replaces_no_report(bags, mapped, folder, capsys):
    blind = ("--end", 1, "--set", "device.max_range=1")
    status, text = command(capsys, "map", *bags, "-o", folder, *blind)
    assert (status, "no walls" in text) == (1, True)
    assert stored(folder) == stored(mapped)
    assert len(list(folder.iterdir())) == len(list(mapped.iterdir()))


def test_an_interrupted_fresh_start_keeps_the_old_survey(bags, mapped, folder):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        map_recordings(bags, folder, fresh=True, progress=interrupt)
    assert stored(folder) == stored(mapped)


@pytest.mark.parametrize("fresh", [False, True])
def test_no_walls_is_one_line_and_leaves_the_folder_as_it_was(
    mapped, folder, tmp_path, capsys, fresh
):
    def blind(events):
        for event in events:
            if not isinstance(event, Transform):
                event.depth[1:] = 0
            yield event

    device = simulate(plan_from_grammar(rooms=2), visited=0.5, sensor=CAMERA).devices[0]
    write_bag(tmp_path / "blind", blind(device.events()))
    output = folder if fresh else tmp_path / "new"
    status, text = command(capsys, "map", tmp_path / "blind", "-o", output, *["--fresh"] * fresh)
    assert (status, len(text.splitlines()), "blind: no walls" in text) == (1, 1, True)
    left = {file.name: file.read_bytes() for file in output.iterdir()}
    assert left == {file.name: file.read_bytes() for file in mapped.iterdir() if fresh}


def test_a_start_pose_for_nobody_is_an_error(bags, tmp_path, capsys):
    status, text = command(capsys, "map", *bags, "-o", tmp_path, "--start-pose", "devise_2=0,0,0")
    assert (status, "use device_1, device_2" in text) == (1, True)


def test_the_example_prints_the_rooms(bags):
    script = [sys.executable, ROOT / "examples" / "room_areas.py", *bags]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    printed = subprocess.run(script, capture_output=True, text=True, check=True, env=environment)
    assert printed.stdout.count("m2, measured") == 4


def test_the_walks_with_their_own_origins(shared_data):
    walks = shared_data / "walks" / "own_origins"
    outcome = map_recordings(sorted(walks.glob("device_*")))
    score = score_plan(outcome.plan, Truth.read(walks / "truth.json"))
    assert not outcome.aside
    assert min(score["room_f1"], score["wall_correctness"]) >= 0.9
    assert score["wall_error_m"] <= 0.05


def test_the_users_own_files_outlive_a_run_into_their_folder(bags, tmp_path, capsys):
    mine = dict.fromkeys(("plan.json", "plan.svg", "report.html"), "mine")
    settings = "# mine\nquality: {enabled: false}\n"
    for name, text in (mine | {"settings.yaml": settings}).items():
        (tmp_path / name).write_text(text)
    given = ("map", bags[0], "--settings", tmp_path / "settings.yaml", "-o", tmp_path)
    _, text = command(capsys, *given)
    command(capsys, *given)
    kept = list(tmp_path.glob("[!.]*.*.*"))
    assert [(file.read_text(), file.name in text) for file in kept] == [("mine", True)] * 3
    assert (tmp_path / "settings.yaml").read_text() == settings
    assert measured_rooms(tmp_path)


def test_a_private_survey_stays_private_in_its_results_and_backups(bags, folder):
    for name in "survey.db", "plan.json":
        (folder / name).chmod(0o600)
    map_recordings(bags[0], folder, fresh=True)
    files = [folder / "plan.json", *folder.glob("survey.*db")]
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 3


def test_an_unchanged_survey_is_neither_read_nor_planned_again(bags, mapped, tmp_path, monkeypatch):
    folder, notes = shutil.copytree(mapped, tmp_path / "survey"), []
    monkeypatch.setattr("comnsense_ros.survey.rounds.Walker", None)
    monkeypatch.setattr("comnsense_ros.server.snapshot.plan_snapshot", None)
    map_recordings(bags, folder, tell=notes.append)
    assert "skipped 2 inputs that the survey already has" in notes
    for name in "plan.json", "run.json", "report.html":
        assert (folder / name).read_bytes() == (mapped / name).read_bytes()


def test_the_notes_on_an_input_are_told_by_the_first_run_that_succeeds(bags, tmp_path):
    (whole,) = bags[0].glob("*.mcap")
    cut, folder, notes = tmp_path / "cut.mcap", tmp_path / "survey", []
    cut.write_bytes(whole.read_bytes()[: whole.stat().st_size * 3 // 4])
    (folder / "plan.json").mkdir(parents=True)
    with pytest.raises(StorageError):
        map_recordings(cut, folder)
    (folder / "plan.json").rmdir()
    map_recordings(cut, folder, tell=notes.append)
    assert any("that could be read" in note for note in notes)
