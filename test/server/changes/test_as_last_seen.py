"""A row of three rooms, 4 by 5 m, whose partitions come and go."""

import json
from dataclasses import replace
from functools import partial
from itertools import pairwise

import pytest
from shapely import LineString
from support.box_reports import box_report
from support.walked import placed_scans, plan_of

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.report import Face, Opening, OpeningKind, PlacedScan
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.evaluation.rebuilds import rebuild
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.export.changes_json import changes_to_json
from comnsense_ros.export.plan_json import plan_from_json
from comnsense_ros.server.changes.stage import plan_as_last_seen
from comnsense_ros.survey import describe

FIRST_DAY, DAY = 1_700_000_000.0, 86400.0
THREE, TWO = (0, 4, 8, 12), (0, 8, 12)

last_seen = partial(plan_as_last_seen, draw=plan_of)


def visit(day, partitions, times=2, furniture=()):
    scans = []
    for left, right in list(pairwise(partitions)) * times:
        middle = (left + right) / 2
        report = box_report(f"day {day}", len(scans), x=middle, width=right - left - 0.12)
        if left == 0:
            report = replace(report, faces=(*report.faces, *furniture))
        report = replace(report, captured=None if day is None else FIRST_DAY + day * DAY)
        scans.append(PlacedScan(report, report.pose, 0.0))
    return scans


def widths(plan):
    bounds = sorted(
        room.outline.bounds for room in plan.levels[0].rooms if room.status == "measured"
    )
    return [round(right - left) for left, _, right, _ in bounds]


def walls_in(changes):
    return [
        (one.change, round(one.shape.centroid.x), round((one.before - FIRST_DAY) / DAY))
        for one in changes
        if one.kind == "wall"
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_demolished_wall_goes_whatever_the_order_of_arrival(order):
    plan, changes = last_seen((visit(0, THREE) + visit(180, TWO))[::order])
    assert (widths(plan), walls_in(changes)) == ([8, 4], [("removed", 4, 180)])
    rooms = [(one.change, round(one.shape.area, -1)) for one in changes if one.kind == "room"]
    assert rooms == [("removed", 20), ("removed", 20), ("added", 40)]


def test_a_new_wall_stands_and_has_its_id():
    plan, changes = last_seen(visit(0, TWO) + visit(180, THREE))
    assert (widths(plan), walls_in(changes)) == ([4, 4, 4], [("added", 4, 180)])
    (wall,) = (wall for wall in plan.levels[0].walls if wall.id == changes[0].id)
    assert wall.middle == pytest.approx((4, 5), abs=0.1)


def test_what_was_not_visited_again_stays():
    assert widths(last_seen(visit(0, THREE) + visit(180, (0, 8)))[0]) == [8, 4]


def test_each_change_lies_between_the_two_visits_that_saw_its_place():
    scans = visit(0, THREE) + visit(30, THREE) + visit(60, (8, 12)) + visit(90, TWO)
    plan, changes = last_seen(scans + visit(400, THREE))
    assert walls_in(changes) == [("removed", 4, 90), ("added", 4, 400)]
    assert (widths(plan), changes[0].after) == ([4, 4, 4], FIRST_DAY + 30 * DAY)


@pytest.mark.parametrize("days", [(0, 0.2), (None, 180)])
def test_scans_of_one_day_or_without_a_date_outdate_nothing(days):
    assert last_seen(visit(days[0], THREE) + visit(days[1], TWO))[1] == ()


def test_a_distrusted_visit_changes_nothing():
    liar = [replace(scan, weight=0.1) for scan in visit(180, TWO)]
    plan, changes = last_seen(visit(0, THREE) + liar)
    assert (widths(plan), changes) == ([4, 4, 4], ())


@pytest.mark.parametrize(("weight", "count"), [(1.0, 1), (0.1, 0)])
def test_only_a_trusted_visit_adds_columns_and_windows(weight, count):
    corners = [(0.5, -1.5), (0.5, -1.0), (1.0, -1.0), (1.0, -1.5), (0.5, -1.5)]
    column = [Face(*ends, 0.1, 2.5, 900, 0.01) for ends in pairwise(corners)]
    window = Opening((-0.6, -2.5), (0.6, -2.5), OpeningKind.WINDOW, sill=0.9, head=2.1)
    scans = [
        replace(scan, report=replace(scan.report, openings=(window,)), weight=weight)
        for scan in visit(0.1, (0, 4), times=3, furniture=column)
    ]
    (level,) = last_seen(visit(0, (0, 4), times=1) + scans)[0].levels
    columns = [one for one in level.fixtures if one.kind == "column"]
    assert (len(columns), len(level.windows)) == (count, count)


def test_one_bad_scan_erases_nothing():
    (sees_through,) = visit(180, (0, 7), times=1)
    out_of_place = replace(visit(180, (0, 4), times=1)[0], pose=Pose2(4.0, 5.0))
    for bad in sees_through, out_of_place:
        plan, changes = last_seen([*visit(0, THREE, times=3), bad])
        assert (widths(plan), changes) == ([4, 4, 4], ())


@pytest.mark.parametrize(("high", "overlooked"), [(1.8, True), (2.5, False)])
def test_a_cupboard_that_is_gone_is_no_change(high, overlooked):
    front = Face((1.9, 1.9), (-1.9, 1.9), 0.1, high, 900, 0.01, overlooked=overlooked)
    assert last_seen(visit(0, THREE, furniture=[front]) + visit(180, THREE))[1] == ()


def test_the_changes_are_written_and_told():
    plan, changes = last_seen(visit(0, THREE) + visit(180, TWO))
    outcome = Outcome(plan, changes=changes)
    wall, *_ = json.loads(changes_to_json(outcome))["features"]
    told = {"kind": "wall", "change": "removed", "after": "2023-11-14", "before": "2024-05-12"}
    assert wall["properties"].items() >= told.items()
    assert len(plan_from_json(changes_to_json(outcome)).levels[0].rooms) == 3
    assert describe(outcome)[0] == (
        "changed between 2023-11-14 and 2024-05-12: "
        "1 wall removed, 2 rooms removed, 1 room added; see changes.json"
    )


def walk(plan_name, seed, day):
    plan = getattr(rebuild(104), plan_name)
    scans = placed_scans(simulate(plan, seed=seed).devices[0].events())
    return [
        replace(
            scan,
            report=replace(
                scan.report, key=ScanKey(f"day {day}", number), captured=FIRST_DAY + day * DAY
            ),
        )
        for number, scan in enumerate(scans)
    ]


def test_a_simulated_rebuild_among_moved_furniture():
    truth = rebuild(104)
    plan, changes = last_seen(walk("before", 1, 0) + walk("after", 2, 180))
    expected = [
        ("wall", "removed", truth.removed_wall),
        ("wall", "added", truth.added_wall),
        ("door", "removed", truth.removed_door),
        *(("door", "added", door) for door in truth.added_doors),
    ]
    listed = [one for one in changes if one.kind != "room"]
    assert len(listed) == len(expected)
    for kind, change, line in expected:
        own = (one.shape for one in listed if (one.kind, one.change) == (kind, change))
        assert min(map(line.hausdorff_distance, own)) < 0.4
    (level,) = plan.levels
    walls, doors = ([LineString(one.ends) for one in own] for own in (level.walls, level.doors))
    assert min(map(truth.added_wall.centroid.distance, walls)) < 0.1
    assert min(map(truth.removed_wall.centroid.distance, walls)) > 0.5
    assert min(map(truth.removed_door.centroid.distance, doors)) > 0.5
