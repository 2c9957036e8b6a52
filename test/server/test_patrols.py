"""A robot passes a row of rooms once an hour."""

from dataclasses import replace
from itertools import pairwise

import pytest
from support.box_reports import box_report
from support.walked import plan_of

from comnsense_ros.core import wire
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.server.changes.stage import plan_as_last_seen
from comnsense_ros.server.reading import ReportReader

START, HOUR = 1_700_000_000.0, 3600.0
THREE, TWO = (0, 4, 8, 12), (0, 8, 12)


def patrol(states):
    reports = []
    for hour, partitions in enumerate(states):
        for left, right in pairwise(partitions):
            report = box_report(
                "patrol", len(reports), (left + right) / 2, width=right - left - 0.12
            )
            reports.append(wire.encode_report(replace(report, captured=START + hour * HOUR + left)))
    return reports


def needed(reports, reader=None):
    return (reader or ReportReader()).needed(reports, {}, ())


def hour_of(time):
    return round((time - START) / HOUR)


def test_only_the_first_and_the_last_rounds_are_needed():
    assert [hour_of(one.captured) for one in needed(patrol([THREE] * 100))[::3]] == [0, 1, 98, 99]


def test_a_room_that_was_entered_once_stays():
    states = [THREE] * 30 + [(*THREE, 16)] + [THREE] * 60
    assert 14.0 in [one.pose.x for one in needed(patrol(states))]


def test_a_wall_that_goes_and_comes_back_is_two_changes_with_their_dates():
    reports = needed(patrol([THREE] * 60 + [TWO] * 70 + [THREE] * 60))
    assert len(reports) < 40
    plan, changes = plan_as_last_seen([PlacedScan(one, one.pose, 0.0) for one in reports], plan_of)
    removed, added = (one for one in changes if one.kind == "wall")
    assert (removed.change, added.change, len(plan.levels[0].rooms)) == ("removed", "added", 3)
    for change, hour in (removed, 60), (added, 130):
        assert hour - 36 < hour_of(change.after) < hour <= hour_of(change.before) < hour + 36


def test_a_few_passes_are_all_kept():
    assert len(needed(patrol([tuple(range(0, 44, 4))] * 5))) == 50


@pytest.mark.parametrize("order", [1, -1])
def test_the_order_and_the_pace_of_arrival_do_not_matter(order):
    reports, reader = patrol([THREE] * 30 + [TWO] * 30), ReportReader()
    for count in 40, 41, 100:
        needed(reports[::order][:count], reader)
    keys = [
        sorted(one.key for one in own)
        for own in (needed(reports[::order], reader), needed(reports))
    ]
    assert keys[0] == keys[1] and len(keys[0]) < 30
