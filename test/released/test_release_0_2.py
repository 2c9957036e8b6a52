"""What release 0.2.0 stored.

That release wrote the files in 0.2.0/ from the demo, with `--set device.max_range=9` and `--set
plan.max_door_width=1.8`. The survey holds device_1, a simulated visitor who had a start pose and
was withdrawn, and every kind of correction. The outbox is device_2's. Never write them again.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from shapely import LineString, Point
from shapely.ops import polylabel

from comnsense_ros.core.settings.files import load_settings
from comnsense_ros.device.outbox import Outbox
from comnsense_ros.export.plan_json import plan_to_json, read_plan
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.store.intake import Status
from comnsense_ros.survey import edit_survey, map_recordings, read_survey

RELEASED = Path(__file__).with_name("0.2.0")
CORRECTIONS = {
    1: "name room_1 'Küche & Co'",
    2: "name room_5 Archive",
    3: "merge room_2 room_3",
    4: "name room_2 Lab",
    5: "split room_1 -1.6,-4.5 4.2,-4.5",
    6: "kind room_4 hallway",
    7: "wall -11.94,3.5 -9.07,3.5",
    8: "door -10.9,3.5 -10.0,3.5",
    9: "move wall_38 0.3",
    10: "move door_4 0.4",
    11: "move window_8 0.3",
    12: "remove door_3",
    13: "remove column_1",
    14: "remove room_11",
    16: "project 'Town hall'",
    17: "date device_1 2024-03-01",
    18: "remove wall_19",
}


def opened(folder):
    return Aggregator(folder, None, load_settings(folder / "settings.yaml"))


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "old")


@pytest.fixture(scope="module")
def drawn_again(tmp_path_factory):
    with opened(shutil.copytree(RELEASED, tmp_path_factory.mktemp("old") / "survey")) as aggregator:
        return aggregator.outcome(), aggregator.contributors()


def space_at(level, x, y):
    return next((one for one in level.spaces if one.outline.contains(Point(x, y))), None)


def near(segments, x, y):
    return [one.id for one in segments if LineString(one.ends).distance(Point(x, y)) < 0.12]


def test_every_report_is_drawn_and_the_withdrawn_stays_so(drawn_again):
    outcome, contributors = drawn_again
    assert len(outcome.scans) == 7 and outcome.devices[0].frames > 0
    assert [(one.name, one.withdrawn) for one in contributors] == [
        ("device_1", False),
        ("visitor", True),
    ]


def test_spaces_and_doors_keep_their_ids_and_names(drawn_again):
    old, new = read_plan(RELEASED), drawn_again[0].plan
    assert (new.survey_id, new.frame_id) == (old.survey_id, old.frame_id)
    for space in (one for one in old.levels[0].spaces if one.status == "measured"):
        middle = polylabel(space.outline, 0.1)
        same = space_at(new.levels[0], middle.x, middle.y)
        assert (same.id, same.kind, same.name) == (space.id, space.kind, space.name)
    doors = [(one.id, near(new.levels[0].doors, *one.middle)) for one in old.levels[0].doors]
    assert sum(bool(found) for _, found in doors) > len(doors) / 2
    assert all(found in ([], [id_]) for id_, found in doors)


def test_each_correction_is_applied_or_listed_as_not_fitting(drawn_again):
    outcome = drawn_again[0]
    plan, level = outcome.plan, outcome.plan.levels[0]
    assert {one.number: one.text for one in outcome.corrections} == CORRECTIONS
    assert (plan.project, plan.surveyed) == ("Town hall", ("2024-03-01",) * 2)
    applied = {
        3: space_at(level, -10.5, -3.5) is space_at(level, -7.5, -3.5),
        5: space_at(level, 1, -5.2) is not space_at(level, 1, -3),
        7: near(level.walls, -11.5, 3.5) and near(level.walls, -9.5, 3.5),
        8: near(level.doors, -10.45, 3.5) == ["door_16"],
        9: near(level.walls, -3.4, 5.55) and not space_at(level, -4.5, 5.75),
        10: near(level.doors, -4.4, 1.12) == ["door_4"] and not near(level.doors, -5.45, 1.12),
        11: near(level.windows, -6.5, -5.85) and not near(level.windows, -8.3, -5.85),
        12: not near(level.doors, -9.9, -1.13),
        13: not any(one.kind == "column" for one in level.fixtures),
        14: "room_11" not in [one.id for one in level.spaces],
        18: not near(level.walls, -6.08, -3.5),
    }
    misfits = {one.number for one in outcome.corrections if one.problem}
    assert {number for number, holds in applied.items() if not holds} <= misfits
    assert not misfits & {1, 2, 3, 4, 5, 6, 7, 8}  # they depend on no detail of the drawing


def test_it_is_read_and_corrected_as_it_stands(folder):
    assert {one.number: one.text for one in read_survey(folder).corrections} == CORRECTIONS
    assert edit_survey(folder, "name", "room_16", "Store").startswith("correction 19:")
    edit_survey(folder, "undo", "2")
    level = read_plan(folder).levels[0]
    assert [space_at(level, -10.5, y).name for y in (2.4, 4.7)] == ["Store", None]
    settings = load_settings(folder / "settings.yaml")
    assert (settings.device.max_range, settings.plan.max_door_width) == (9, 1.8)


def test_its_input_and_the_survey_keep_their_settings_when_it_is_mapped_again(folder):
    outcome = map_recordings(RELEASED.parents[2] / "rosbags" / "device_1", folder)
    settings = load_settings(folder / "settings.yaml")
    assert (settings.device.max_range, settings.plan.max_door_width) == (9, 1.8)
    assert space_at(outcome.plan.levels[0], 1, -3).name == "Küche & Co"


def test_the_outbox_is_delivered_to_the_survey(folder):
    (device := folder / "device").mkdir()
    shutil.move(folder / "outbox.db", device)
    with closing(sqlite3.connect(device / "outbox.db")) as connection:
        ((count,),) = connection.execute("SELECT count(*) FROM letters")
    with closing(Outbox(device)) as outbox, opened(folder) as aggregator:
        answers = [aggregator.submit(one.data).status for one in outbox.pending(99)]
        outcome = aggregator.outcome()
    assert answers == [Status.STORED] * count
    assert len(outcome.scans) == 7 + count > 7
    assert space_at(outcome.plan.levels[0], 1, -3).name == "Küche & Co"


def test_it_is_an_input_to_another_survey(folder):
    outcome = map_recordings(folder)
    assert (len(outcome.scans), outcome.plan.surveyed) == (7, ("2024-03-01",) * 2)


def test_the_plan_opens_whole():
    old = json.loads((RELEASED / "plan.json").read_text())
    new = json.loads(plan_to_json(read_plan(RELEASED)))
    features = {feature["properties"]["id"]: feature for feature in new["features"]}
    assert len(features) == len(old["features"])
    for feature in old.pop("features"):
        again = features[feature["properties"]["id"]]
        assert again["geometry"] == feature["geometry"]
        assert again["properties"].items() >= feature["properties"].items()
    for key in "frame_id", "survey_id", "project", "surveyed", "contributors":
        assert new[key] == old[key]


def test_every_setting_that_was_changed_keeps_its_value():
    settings = load_settings(RELEASED / "settings.yaml")
    assert (settings.device.max_range, settings.plan.max_door_width) == (9, 1.8)
    written = yaml.safe_load((RELEASED / "settings.yaml").read_text())
    assert settings.alignment.start_poses == written["alignment"]["start_poses"] != ""
