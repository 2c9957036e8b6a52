import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from support.box_reports import box_report

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Level, Query
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.server.guidance.next_goal import GoalChooser

# Two corridors of 30 m lie side by side, and meet at their east ends.
FLOOR = shapely.MultiPolygon([shapely.box(0, 0, 30, 4.4) - shapely.box(-1, 2, 28, 2.4)])


def query(name, x, y=1.0, action="explore", gain=0.6, **more):
    return Query(
        name, shapely.box(x, y, x + 1, y + 1), "", (x, y), 1, action=action, gain=gain, **more
    )


class Drive:
    def __init__(self, *queries, start=(10.0, 1.0), planar=False, **options):
        self.chooser = GoalChooser(clock=lambda: self.time, **options)
        self.queries, self.planar = queries, planar
        self.scans, self.place, self.time = [], start, 0.0
        self.goal = self.to(start)

    def to(self, place, after=10.0, device="robot"):
        trace = np.array([self.place if device == "robot" else place, place])
        report = replace(box_report(device, len(self.scans)), trace=trace, planar=self.planar)
        self.scans.append(PlacedScan(report, Pose2(), 0.0))
        self.place, self.time = place if device == "robot" else self.place, self.time + after
        keys = tuple(scan.report.key for scan in self.scans)
        level = Level(0, 0, queries=self.queries, scans=keys, seen_floor=FLOOR)
        self.goal = self.chooser.choose(level, self.scans)
        return self.goal

    def tour(self):
        while self.goal:
            yield self.goal.id
            self.to(self.goal.stand)


def test_goals_go_by_the_way_there_and_not_by_rank_or_the_straight_line():
    drive = Drive(query("behind_the_wall", 10, 3.4, gain=1), query("far", 22), query("near", 5))
    assert list(drive.tour()) == ["near", "far", "behind_the_wall"]


def test_a_small_gain_is_worth_only_a_short_way():
    walls = [
        query(name, x, action="scan_wall", gain=0.2) for name, x in [("near", 12), ("far", 20)]
    ]
    assert list(Drive(*walls).tour()) == ["near"]
    assert list(Drive(query("sure_room", 28, action="enter", gain=0.05)).tour()) == ["sure_room"]


def test_what_a_robot_cannot_do_is_no_goal():
    queries = query("shut", 5, action="open_door"), query("cut_off", 7, reachable=False)
    assert Drive(*queries, query("link", 15, action="link")).goal is None


def test_a_wide_robot_gets_no_goal_that_it_cannot_reach():
    assert Drive(query("narrow", 5), radius=0.5).goal
    assert not Drive(query("narrow", 5), radius=1.2).goal


def test_a_goal_stands_while_the_robot_gets_nearer():
    drive = Drive(query("far", 28))
    drive.queries += (query("new", 13),)
    assert [drive.to((x, 1.0), after=90).id for x in (12, 20, 28)] == ["far", "far", "new"]


def test_a_goal_that_cannot_be_reached_is_tried_from_short_of_it_and_then_left():
    drive = Drive(query("blocked", 4), query("other", 20))
    assert drive.to(drive.place, after=10).stand == (4, 1)
    short = drive.to(drive.place, after=90)
    assert (short.stand, math.cos(short.heading)) == (
        pytest.approx((5.5, 1), abs=0.25),
        pytest.approx(-1, abs=0.02),
    )
    assert drive.to(drive.place, after=90).id == "other"
    assert list(drive.tour()) == ["other"]


def test_a_laser_drives_past_places_and_does_not_return_to_them():
    queries = query("first", 12), query("second", 16), query("third", 25)
    assert list(Drive(*queries, planar=True).tour()) == ["second", "third"]


def test_a_camera_looks_each_way_once():
    queries = [query(f"{turn}", 12, heading=turn) for turn in (0, 0.1, 2)]
    assert list(Drive(*queries).tour()) == ["0", "2"]


@pytest.mark.parametrize(("device", "goal"), [("robot", "west"), ("", "east")])
def test_only_the_named_robot_says_where_it_is(device, goal):
    drive = Drive(device=device)
    drive.queries = query("west", 5), query("east", 25)
    assert drive.to((22.0, 1.0), device="person").id == goal


@settings(max_examples=10)
@given(st.lists(st.tuples(st.floats(1, 29), st.booleans()), max_size=5), st.booleans())
def test_the_goals_run_out_whichever_of_them_the_robot_reaches(places, planar):
    drive = Drive(*(query(str(works), x) for x, works in places), planar=planar)
    for _ in range(2 * len(places)):
        if drive.goal:
            drive.to(drive.goal.stand if drive.goal.id == "True" else drive.place, after=90)
    assert drive.goal is None


def test_a_laser_that_passed_near_a_gap_still_goes_before_it():
    drive = Drive(query("gap", 10.7, action="look_through"), query("side", 10.7), planar=True)
    assert list(drive.tour()) == ["gap"]
