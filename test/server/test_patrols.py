"""A robot passes a row of rooms once an hour."""

import json
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest
from support.box_reports import box_report
from support.walked import plan_of

from comnsense_ros.core import wire
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.evidence import EvidenceMap
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.core.settings import Settings
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.alignment import align
from comnsense_ros.server.changes.stage import plan_as_last_seen
from comnsense_ros.server.reading import ReportReader
from comnsense_ros.server.store.anchor import Anchor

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


def place(reports):
    return align(reports, Anchor(), {}, Settings().alignment).scans


def needed(reports, known=None):
    found, patrols = ReportReader(place, plan_of).needed(reports, {}, (), known or {})
    if known is not None:
        known.clear()
        known.update(json.loads(json.dumps(patrols)))
    return found


def hour_of(time):
    return round((time - START) / HOUR)


def test_only_the_first_and_the_last_rounds_are_needed():
    assert [hour_of(one.captured) for one in needed(patrol([THREE] * 100))[::3]] == [0, 1, 98, 99]


def altered(reports, change):
    return [wire.encode_report(change(wire.decode_report(data))) for data in reports]


@pytest.mark.parametrize(("heights", "count"), [((-0.01, 0.01), 12), ((0.0, 3.0), 24)])
def test_a_floor_is_one_storey_whatever_its_height(heights, count):
    reports = altered(
        patrol([THREE] * 24), lambda one: replace(one, floor_z=heights[one.key.scan // 3 % 2])
    )
    assert len(needed(reports)) == count


def as_bags(reports, rooms, frame):
    """Each round is a recording with a name and a frame of its own."""

    def change(report):
        number, scan = divmod(report.key.scan, rooms)
        key, pose = ScanKey(f"bag {number}", scan), frame(number) @ report.pose
        return replace(report, key=key, device=key.recording, pose=pose, planar=True)

    return altered(reports, change)


def test_bags_of_any_name_whose_frames_drift_are_one_patrol():
    reports = patrol([(0, 3, 8, 12, 18)] * 24)
    kept = needed(as_bags(reports, 4, lambda k: Pose2(0.3 * (k % 5), 0.25 * (k % 3), 0.02 * k)))
    names = Counter(one.device for one in kept)
    assert names.keys() >= {"bag 0", "bag 1", "bag 22", "bag 23"} and len(names) <= 8
    assert set(names.values()) == {4}


def test_other_rooms_at_the_same_coordinates_are_no_repeat():
    def room(report):
        width, turn = 3 + report.key.scan % 7, Pose2(yaw=0.25 * report.key.scan)
        other = box_report(f"bag {report.key.scan}", device="robot", x=0.0, width=width)
        return replace(other, pose=other.pose @ turn, captured=report.captured)

    reports = altered(patrol([(0, 4)] * 35), room)
    assert {round(one.faces[0].length) for one in needed(reports)} == set(range(3, 10))


def test_a_survey_that_is_opened_again_goes_on_where_it_was(tmp_path, monkeypatch):
    reports, judged = patrol([THREE] * 41), []
    with Aggregator(tmp_path, None, Settings()) as server:
        for data in altered(reports[:1], lambda one: replace(one, key=ScanKey("anchor", 0))):
            server.submit(data)
        for data in reports[:-3]:
            server.submit(data, paced=False)
        server.outcome()
    news_in = EvidenceMap.news_in
    monkeypatch.setattr(
        EvidenceMap, "news_in", lambda self, scan: judged.append(scan) or news_in(self, scan)
    )
    with Aggregator(tmp_path, None, Settings()) as server:
        for data in reports[-3:]:
            server.submit(data)
        kept = {scan.report.key for scan in server.outcome().scans}
    assert min(hour_of(scan.report.captured) for scan in judged) > 25
    assert kept == {ScanKey("anchor", 0), *(one.key for one in needed(reports))}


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
    reports, known = patrol([THREE] * 30 + [TWO] * 30), {}
    for count in 40, 41, 100:
        needed(reports[::order][:count], known)
    keys = [
        sorted(one.key for one in own) for own in (needed(reports[::order], known), needed(reports))
    ]
    assert keys[0] == keys[1] and len(keys[0]) < 30
