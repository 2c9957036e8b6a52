from dataclasses import replace

import pytest
from shapely import box
from support.mirrored import DOOR_SIZED, scans_of

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Level, Space
from comnsense_ros.core.settings import Settings
from comnsense_ros.evaluation.routing.routes import Spot
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.planner import make_plan


@pytest.mark.parametrize(("clutter", "frame"), [(0, Pose2()), (1, Pose2(300, -40, 2.0))])
def test_nothing_behind_a_mirror_is_measured(clutter, frame):
    scans = [replace(s, pose=frame @ s.pose) for s in scans_of(DOOR_SIZED, clutter=clutter)]
    (level,) = make_plan(scans, load_building(None), Settings()).levels
    measured = (space.outline for space in level.spaces if space.status == "measured")
    assert max(frame.inverse().apply(x.exterior.coords)[:, 0].max() for x in measured) < 5.2


def test_a_symmetric_room_seen_from_one_half_stays_whole():
    level = Level(0, 0.0, (Space("room", "room", box(0, 0, 10, 4)),))
    scans = scans_of(None, level, clutter=0, stops=[Spot(1, 1), Spot(4, 1), Spot(4, 3), Spot(1, 3)])
    (room,) = make_plan(scans, load_building(None), Settings()).levels[0].spaces
    assert room.outline.area == pytest.approx(40, rel=0.02)
