from dataclasses import replace

import pytest
from shapely import box
from support.mirrored import DOOR_SIZED, WHOLE_WALL, scans_of

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Level, Space
from comnsense_ros.core.settings import Settings
from comnsense_ros.evaluation.routing.routes import Spot
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.planner import make_plan


@pytest.mark.parametrize("mirror", [WHOLE_WALL, DOOR_SIZED], ids=["wall", "door"])
@pytest.mark.parametrize(("clutter", "frame"), [(0, Pose2()), (1, Pose2(300, -40, 2.0))])
def test_a_mirror_is_a_wall_with_nothing_behind(mirror, clutter, frame):
    scans = [replace(s, pose=frame @ s.pose) for s in scans_of(mirror, clutter=clutter)]
    (level,) = make_plan(scans, load_building(None), Settings()).levels
    back = frame.inverse()
    assert max(back.apply(s.outline.exterior.coords)[:, 0].max() for s in level.spaces) < 5.2
    assert max(back.apply(wall.ends)[:, 0].max() for wall in level.walls) < 5.3
    assert all(back.apply(door.middle)[0] < 4 for door in level.doors)
    assert any(abs(back.apply(wall.ends)[:, 0] - 5).max() < 0.1 for wall in level.walls)


def test_a_symmetric_room_seen_from_one_half_stays_whole():
    level = Level(0, 0.0, (Space("room", "room", box(0, 0, 10, 4)),))
    scans = scans_of(None, level, clutter=0, stops=[Spot(1, 1), Spot(4, 1), Spot(4, 3), Spot(1, 3)])
    (room,) = make_plan(scans, load_building(None), Settings()).levels[0].spaces
    assert room.outline.area == pytest.approx(40, rel=0.02)
