import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from support.small_office import renamed, small_office

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.georeference import Georeference
from comnsense_ros.core.model.plan import Level, Plan, Station, Swing, Zone
from comnsense_ros.export.plan_json import plan_from_json, plan_to_json, read_plan

far = st.floats(-6e6, 6e6)


@given(st.builds(Pose2, far, far, st.floats(-3.2, 3.2)), st.text())
def test_round_trip_loses_nothing(pose, name):
    plan = renamed(small_office(pose, device=name), name)
    assert plan_from_json(plan_to_json(plan)) == plan


@pytest.mark.parametrize("plan", [Plan("map"), Plan("odom", (Level(0, -1.5), Level(1, 1.5)))])
def test_empty_plans_and_levels_survive(plan):
    assert plan_from_json(plan_to_json(plan)) == plan


def test_what_people_marked_survives():
    ground = small_office().levels[0]
    ground = replace(
        ground,
        doors=(replace(ground.doors[0], swing=Swing("end", "right"), automatic=True),),
        stations=(Station("charger_1", "charger", (1.0, 1.0), 0.5, "Dock"),),
        zones=(Zone("keep_out_1", "keep_out", shapely.box(2, 0, 3, 1)),),
    )
    plan = Plan("map", (ground,), location=Georeference(48.0, 7.8, 115.0, at=(3.0, 4.0)))
    assert plan_from_json(plan_to_json(plan)) == plan
    with pytest.raises(StorageError, match=r"header is malformed \(latitude 148 is out of range"):
        plan_from_json(plan_to_json(plan).replace('"latitude": 48', '"latitude": 148'))


def test_numpy_numbers_are_written_as_numbers():
    level = Level(np.int64(0), np.float32(1.5))
    assert plan_from_json(plan_to_json(Plan("map", (level,)))).levels == (Level(0, 1.5),)


def test_the_contract():
    document = json.loads(plan_to_json(small_office()))
    assert (document["type"], document["format_version"]) == ("FeatureCollection", 1)
    assert document["frame_id"] == "map"
    features = {feature["properties"]["id"]: feature for feature in document["features"]}
    for name, kind, status, level, shape, more in [
        ("room_3", "room", "inferred", 0, "Polygon", {"confidence": 0.72}),
        ("room_4", "room", "measured", 1, "Polygon", {}),
        ("wall_1", "wall", "measured", 0, "LineString", {"thickness": 0}),
        ("wall_5", "wall", "measured", 0, "LineString", {"thickness": 0.2}),
        ("door_1", "door", "measured", 0, "LineString", {"connects": ["hallway_1", "room_1"]}),
        ("query_1", "query", "inferred", 0, "Polygon", {"reason": "Nobody went in."}),
    ]:
        wanted = {"kind": kind, "status": status, "level": level, **more}
        assert {key: features[name]["properties"][key] for key in wanted} == wanted
        assert features[name]["geometry"]["type"] == shape


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_plan_saved_again_by_an_editor(tmp_path, encoding):
    plan = replace(small_office(), frame_id="Büro")
    text = json.dumps(
        json.loads(plan_to_json(plan), parse_int=float),
        indent=4,
        ensure_ascii=False,
        sort_keys=True,
    )
    (tmp_path / "plan.json").write_text(text, encoding=encoding, newline="\r\n")
    assert read_plan(tmp_path) == plan


def test_plans_of_other_tools(shared_data):
    (level,) = read_plan(shared_data / "walks/corridor/truth.json").levels
    assert (len(level.spaces), len(level.walls), len(level.doors)) == (27, 298, 28)
    (level,) = read_plan(shared_data / "plans/kth_a0043011.json").levels
    assert level.doors[0].connects == ("space_1", "space_2")


def changed(old, new):
    text = plan_to_json(small_office())
    assert old in text
    return text.replace(old, new, 1)


FOREIGN = '{"features": [{"properties": {"name": "Rhine"}, "geometry": null}]}'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        (plan_to_json(small_office())[:900], "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[1]", "not a floor plan"),
        ('{"devices": []}', "not a floor plan"),
        (FOREIGN, "feature 1 lacks 'kind'"),
        (changed('"format_version": 1', '"format_version": 2'), "version 2.*newer comnsense"),
        (changed('"status": "measured"', '"status": "sure"'), "feature 1 .*'sure' is neither"),
        (changed('"thickness": 0.2', '"thickness": NaN'), "feature 9 .*nan is not a number"),
        (changed('"thickness": 0.2', '"thickness": "0,2"'), "'0,2' is not a number"),
        (changed('"thickness": 0.2', '"thickness": -1'), "-1 is out of range"),
        (changed("[4.0, 7.2], [0.0, 7.2]", "[0.0, 7.2], [4.0, 7.2]"), "Self-intersection"),
        (changed('"id": "room_2"', '"id": "room_1"'), "several features have the id 'room_1'"),
        (changed('"widths": [4.2]', '"widths": []'), "its grammar is malformed"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_are_named_in_one_line(tmp_path, text, cause):
    (tmp_path / "plan.json").write_text(text)
    with pytest.raises(StorageError, match=cause) as raised:
        read_plan(tmp_path)
    assert str(raised.value).startswith(str(tmp_path / "plan.json"))
    assert "\n" not in str(raised.value)


def test_a_folder_without_a_plan(tmp_path):
    with pytest.raises(StorageError, match=r"plan\.json: cannot be read"):
        read_plan(tmp_path)
