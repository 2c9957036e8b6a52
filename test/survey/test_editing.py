import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from math import dist
from pathlib import Path

import pytest
from support.box_reports import box_report

from comnsense_ros.cli.main import main
from comnsense_ros.core import wire
from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.server import aggregator
from comnsense_ros.server.corrections import spaces
from comnsense_ros.survey import describe, edit_survey, read_survey, save_results, survey_stamp

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
SETTINGS = override(Settings(), {"alignment.enabled": False})


def add(folder, *reports):
    with aggregator.Aggregator(folder, None, SETTINGS) as survey:
        for report in reports:
            survey.submit(wire.encode_report(report))
        save_results(outcome := survey.outcome(), SETTINGS, folder)
    return outcome


@pytest.fixture
def folder(tmp_path):
    add(tmp_path, box_report(x=-10.0))
    return tmp_path


def rooms_in(folder):
    rooms = read_plan(folder).levels[0].rooms
    return {room.id: (round(room.outline.centroid.x), room.name) for room in rooms}


def edit(folder, *words):
    return main(["edit", str(folder), *words])


def test_ids_and_corrections_outlive_a_new_recording(folder):
    edit_survey(folder, "name", "room_1", "Lab")
    edit_survey(str(folder), "split", "room_1", "-10.4,3", "-10.4,7")
    add(folder, box_report("earlier_in_every_order", x=-20.0))
    assert rooms_in(folder) == {"room_1": (-9, "Lab"), "room_2": (-11, None), "room_3": (-20, None)}
    assert read_survey(folder).plan == read_plan(folder)


def test_an_edit_makes_no_new_plan(folder, monkeypatch):
    stamp = survey_stamp(folder)
    monkeypatch.delattr("comnsense_ros.server.snapshot.plan_snapshot")
    assert edit_survey(folder, "name", "room_1", "Lab") == "correction 1: name room_1 Lab"
    assert "Lab" in (folder / "plan.svg").read_text()
    assert survey_stamp(folder) != stamp


def test_the_command_takes_negative_points_lists_and_undoes(folder, capsys):
    before = (folder / "plan.json").read_bytes()
    assert edit(folder, "wall", "-10,2.5", "-10,7.5", "--level", "0") == 0
    assert edit(folder, "name", "room_2", "Print", "room") == 0
    capsys.readouterr()
    assert edit(folder, "list") == 0
    assert capsys.readouterr().out == "1  wall -10,2.5 -10,7.5\n2  name room_2 'Print room'\n"
    assert edit(folder, "undo", "1") == 0
    assert "(name room_2 'Print room') no longer fits" in capsys.readouterr().err
    assert (folder / "plan.json").read_bytes() == before
    assert json.loads((folder / "run.json").read_text())["corrections"][0]["problem"]


def test_the_command_changes_the_building_and_marks_it_for_robots(folder):
    for words in (
        "room -9,7.5 -11,9",
        "door -10.5,7.5 -9.6,7.5",
        "automatic door_1 yes",
        "charger -10,4 -90",
        "locate -10,4 -33.9,-70.6 -10,14 -33.89991,-70.6",
    ):
        assert edit(folder, *words.split()) == 0
    plan = read_plan(folder)
    (door,), (charger,) = plan.levels[0].doors, plan.levels[0].stations
    assert ({*door.connects}, door.automatic) == ({"room_1", "room_2"}, True)
    assert (charger.at, round(plan.location.heading)) == ((-10, 4), 90)


@pytest.mark.parametrize(
    "words",
    [
        ["name", "room_9", "Lab"],
        ["wall", "1;2", "3;4"],
        ["wall", "-10,3", "-10,7", "--level=3"],
        ["wall", "-10,3", "-10,7", "--level", "first"],
        ["withdraw", "first"],
    ],
)
def test_a_bad_edit_gets_one_line_and_changes_no_file(folder, capsys, words):
    before, stamp = {f: f.read_bytes() for f in folder.glob("*.json")}, survey_stamp(folder)
    assert edit(folder, *words) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert {file: file.read_bytes() for file in before} == before
    assert survey_stamp(folder) == stamp


def test_a_mistyped_folder_does_not_become_a_survey(tmp_path):
    with pytest.raises(StorageError, match="name the folder of a survey"):
        edit_survey(tmp_path / "typo", "undo")
    assert not (tmp_path / "typo").exists()


def test_edits_at_the_same_time_wait_for_each_other(folder):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: edit_survey(folder, "name", "room_1", name), "abc"))
    assert [one.number for one in read_survey(folder).corrections] == [1, 2, 3]


def test_a_date_and_a_project_reach_the_plan(folder):
    edit_survey(folder, "date", "first", "2024-2-29")
    edit_survey(folder, "project", "Town hall")
    assert (read_plan(folder).project, read_plan(folder).surveyed) == (
        "Town hall",
        ("2024-02-29",) * 2,
    )
    edit_survey(folder, "undo", "1")
    assert read_plan(folder).surveyed is None


def test_a_correction_in_a_withdrawn_room_is_reported_and_its_id_stays_unused(folder):
    add(folder, box_report("second", x=20.0))
    edit_survey(folder, "name", "room_2", "Lab")
    assert main(["contributors", str(folder), "--withdraw", "second"]) == 0
    outcome = add(folder, box_report("third", x=20.0, width=2.0))
    assert rooms_in(folder) == {"room_1": (-10, None), "room_3": (20, None)}
    assert "no longer fits: room_2 is no longer in the plan" in describe(outcome)[0]


def test_a_released_survey_has_the_ids_of_its_plan_file(tmp_path):
    shutil.copy(RELEASED / "survey.db", tmp_path)
    text = (RELEASED / "plan.json").read_text()
    (tmp_path / "plan.json").write_text(
        text.replace('"room_', '"room_7').replace('"door_', '"door_4')
    )
    old = read_plan(tmp_path).levels[0]
    edit_survey(tmp_path, "name", old.rooms[0].id, "Lab")
    new = read_plan(tmp_path).levels[0]
    for room in (room for room in old.rooms if room.status == "measured"):
        assert [r.id for r in new.rooms if r.outline.contains(room.outline.centroid)] == [room.id]
    same = [(a.id, b.id) for a in old.doors for b in new.doors if dist(a.middle, b.middle) < 0.3]
    assert len(same) > len(old.doors) / 2
    assert all(before == after for before, after in same)
    assert [room.id for room in new.rooms if room.name] == [old.rooms[0].id]


def test_a_stored_correction_that_breaks_on_a_later_plan_is_set_aside(folder, monkeypatch):
    edit_survey(folder, "remove", "room_1")
    monkeypatch.setattr(spaces, "remove", lambda *_: [][0])
    outcome = add(folder, box_report("second", x=20.0))
    assert len(outcome.plan.levels[0].rooms) == 2
    assert "IndexError" in outcome.corrections[0].problem
