import math
from dataclasses import replace

import pytest
import shapely
import yaml
from support.furnished_office import DESK, furnished_office
from support.small_office import small_office

from comnsense_ros.cli.main import main
from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.model.plan import Fixture
from comnsense_ros.export.goals import Goals
from comnsense_ros.export.plan_json import plan_to_json


def named(**names):
    spaces = small_office().levels[0].spaces
    return furnished_office(spaces=tuple(replace(one, name=names.get(one.id)) for one in spaces))


def test_the_file_has_a_pose_in_each_measured_space(tmp_path):
    (tmp_path / "plan.json").write_text(plan_to_json(named(room_1="no: 会议室")))
    command = ["export", str(tmp_path), "-f", "goals", "--robot-radius", "0.5", "-o", str(tmp_path)]
    assert main(command) == 0
    found = yaml.safe_load((tmp_path / "goals.yaml").read_text(encoding="utf-8"))
    goals = {goal["id"]: goal for goal in found["goals"]}
    assert (found["frame_id"], found["without_goal"]) == ("map", ["room_3"])
    assert (goals["room_1"]["name"], goals["room_4"]["level"]) == ("no: 会议室", 1)
    assert len({goals[name]["region"] for name in ("room_1", "room_2", "hallway_1")}) == 3
    position, orientation = goals["room_1"]["pose"].values()
    place = shapely.Point(position["x"], position["y"])
    assert shapely.box(0.5, 2.7, 3.5, 4.5).contains(place) and DESK.distance(place) > 0.5
    assert position["z"] == -1.4
    assert abs(orientation["z"]) == pytest.approx(math.sqrt(0.5), abs=1e-5)


def test_a_goal_lies_on_the_side_of_the_furniture_that_can_be_reached():
    counter = Fixture("obstacle_1", "obstacle", shapely.box(4.2, 3.2, 8.2, 3.5))
    _, goal = Goals(furnished_office(fixtures=(counter,)), 0.2).find("room_2")
    assert goal.pose.y < 3 and goal.region == 0


@pytest.mark.parametrize("wanted", ["room_2", "Room 2", "Büro A", " bu\u0308ro\u00a0a "])
def test_a_space_is_found_as_people_type_it(wanted):
    assert Goals(named(room_2="Büro A"), 0.2).find(wanted)[1].space.id == "room_2"


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("Lab", "give one of room_1, room_2"),
        ("", "has no space"),
        ("room_3", "only inferred"),
        ("hallway_1", "no free floor for a radius of 1.5 m"),
    ],
)
def test_a_refusal_says_why(wanted, message):
    with pytest.raises(SettingsError, match=message):
        Goals(named(room_1="Lab", room_2="Lab"), 1.5).find(wanted)
