import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from support.box_reports import box_report

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Level, Query, Space, Wall
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.server.guidance.frontiers import with_frontiers

ROOM = shapely.box(-2, -2.5, 2, 2.5)
SOUTH = Wall((-2, -2.5), (2, -2.5), "wall_1")
LEVEL = Level(
    0,
    0.0,
    spaces=(Space("room_1", "room", ROOM),),
    walls=(SOUTH,),
    seen_floor=shapely.MultiPolygon([ROOM.buffer(-0.1) - shapely.box(-1, 0.5, 0.5, 2)]),
)


def frontiers(gap=0.9, level=LEVEL, **changes):
    """The south face has a gap, which the plan's wall runs across."""
    south, *others = (report := box_report()).faces
    parts = replace(south, end=(-gap / 2, -2.5)), replace(south, start=(gap / 2, -2.5))
    report = replace(report, faces=(*parts, *others), **changes)
    return with_frontiers(level, [PlacedScan(report, Pose2(), 0.0)]).queries


def test_a_gap_that_the_plan_closed_is_asked_for_and_a_shadow_inside_a_room_is_not():
    (query,) = frontiers()
    assert (query.action, query.stand) == ("explore", pytest.approx((0, -1.7), abs=0.1))
    assert query.heading == pytest.approx(-math.pi / 2)


def test_nothing_is_asked_where_no_robot_could_pass_or_nobody_walked():
    assert not frontiers(gap=0.4)
    assert not frontiers(obstacles=np.array([(-0.1, -2.45), (0.1, -2.45)]))
    assert not frontiers(level=replace(LEVEL, walls=(replace(SOUTH, edited=True),)))
    assert not frontiers(trace=np.empty((0, 2)))


def test_frontiers_rank_by_gain_and_after_a_linking_scan():
    link = Query("query_link", ROOM, "", (0, 0), 1, action="link")
    wall = Query("query_0_1", ROOM, "", (0, 0), 2, action="scan_wall", gain=0.1)
    queries = frontiers(level=replace(LEVEL, queries=(link, wall)))
    assert [(one.rank, one.id, one.action) for one in queries] == [
        (1, "query_link", "link"),
        (2, "query_0_2", "explore"),
        (3, "query_0_3", "scan_wall"),
    ]
