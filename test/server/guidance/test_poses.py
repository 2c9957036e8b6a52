import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from support.box_reports import box_report
from support.furnished_office import DESK, furnished_office

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Level, Query
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.export.plan_json import plan_from_json, plan_to_json
from comnsense_ros.server.guidance.next_goal import GoalChooser
from comnsense_ros.server.guidance.poses import with_poses

GROUND = furnished_office().levels[0]
ROOM_3 = GROUND.spaces[2].outline


def asked(stand, action="scan_wall", area=ROOM_3, **changes):
    query = Query("query_1", area, "Why.", stand, 1, math.pi / 2, action)
    plan = with_poses(furnished_office(queries=(query,), **changes))
    assert plan_from_json(plan_to_json(plan)).levels[0].queries == plan.levels[0].queries
    return plan.levels[0].queries[0]


@settings(max_examples=20)
@given(st.floats(0.05, 3.95), st.floats(2.25, 7.15))
def test_a_pose_stays_in_its_room_on_seen_floor_and_clear_of_the_desk(x, y):
    query = asked((x, y))
    assert (query.reachable, query.space) == (True, "room_1")
    assert shapely.box(0.29, 2.2, 3.71, 4.75).intersects(shapely.Point(query.stand))
    assert DESK.distance(shapely.Point(query.stand)) > 0.28
    assert query.heading == pytest.approx(math.atan2(y + 1.5 - query.stand[1], x - query.stand[0]))


@pytest.mark.parametrize(("closed", "stand"), [(True, (10.45, 1.3)), (False, (10.4, 4.7))])
def test_a_robot_is_sent_as_far_in_as_it_can_get(closed, stand):
    *others, door = GROUND.doors
    query = asked((10.45, 1.3), "enter", doors=(*others, replace(door, closed=closed)))
    assert (query.stand, query.space) == (pytest.approx(stand, abs=0.35), "room_3")


def test_a_place_behind_a_closed_door_is_not_reachable():
    assert not asked((11, 5)).reachable


def test_goals_skip_what_a_robot_cannot_do_and_end_when_all_were_visited():
    queries = (
        Query("shut", ROOM_3, "", (0, 0), 1, action="open_door"),
        Query("cut_off", ROOM_3, "", (2, 0), 2, reachable=False),
        Query("glass", ROOM_3, "", (4, 0), 3, action="explore"),
        Query("wall", ROOM_3, "", (6, 0), 4, action="scan_wall"),
    )
    chooser, scans, chosen = GoalChooser(), [], []
    for number, (start, end) in enumerate([(7, 0), (0, 2), (2, 4), (4, 5), (5, 5)]):
        trace = np.array([(start, 0.0), (end, 0.0)])
        scans.append(PlacedScan(replace(box_report(scan=number), trace=trace), Pose2(), 0.0))
        level = Level(0, 0, queries=queries, scans=tuple(scan.report.key for scan in scans))
        chosen.append(getattr(chooser.choose(level, scans), "id", None))
    assert chosen == ["glass", "glass", "wall", "wall", None]
