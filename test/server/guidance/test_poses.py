import math
from dataclasses import replace

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from support.furnished_office import DESK, furnished_office

from comnsense_ros.core.model.plan import Query
from comnsense_ros.export.plan_json import plan_from_json, plan_to_json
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
