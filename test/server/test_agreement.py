import json
from dataclasses import replace

import numpy as np
import pytest
from support.box_reports import box_report

from comnsense_ros.core import wire
from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.agreement import cross_check
from comnsense_ros.survey import save_results

AS_REPORTED = override(Settings(), {"alignment.enabled": False, "alignment.refine": False})
ASKEW = [Pose2(0.9 * n, -0.7 * n, 0.4 * n) for n in range(4)]


def placed(poses, recording="first", **changes):
    reports = [replace(box_report(recording, n), **changes) for n in range(len(poses))]
    return [PlacedScan(report, pose, 0.0) for report, pose in zip(reports, poses, strict=True)]


def test_scans_that_agree_are_all_kept():
    checked = cross_check(placed([Pose2(), Pose2(0.05, 0.0), Pose2()]))
    assert (len(checked.scans), checked.agreement, checked.left_out) == (3, 1.0, {})


def test_scans_that_share_nothing_have_no_figure():
    checked = cross_check(placed([Pose2(), Pose2(30.0, 0.0)]))
    assert (len(checked.scans), checked.agreement) == (2, None)


def test_a_misplaced_scan_is_left_out_by_name():
    checked = cross_check(placed([Pose2()] * 4 + [Pose2(0.7, 0.7, 0.05)]))
    assert [scan.report.key.scan for scan in checked.scans] == [0, 1, 2, 3]
    assert checked.left_out["first"].startswith("1 of its 5 scans")


def test_a_wall_of_another_year_is_a_change_and_no_fault():
    later = placed([Pose2(1.5, 1.5, 0.3)], "later", captured=1.8e9)
    assert len(cross_check(placed([Pose2()] * 3, captured=1.7e9) + later).scans) == 4


@pytest.mark.parametrize("dates", [(1.7e9, None), (None, 1.7e9)])
def test_a_scan_without_a_date_is_checked_against_dated_ones(dates):
    askew = placed([Pose2(1.5, 1.5, 0.3)], "askew", captured=dates[1])
    assert list(cross_check(placed([Pose2()] * 3, captured=dates[0]) + askew).left_out) == ["askew"]


def test_maps_that_are_bent_apart_are_both_kept():
    first, second = (placed([Pose2(x, x)], str(x), trace=np.empty((0, 2))) for x in (0.0, 0.4))
    assert len(cross_check(first + second).scans) == 2


def test_distrusted_scans_outvote_nobody():
    liars = [replace(scan, weight=0.1) for scan in placed([Pose2(1.5, 1.5, 0.3)] * 4, "liar")]
    checked = cross_check(placed([Pose2()] * 2) + liars)
    assert ({scan.report.device for scan in checked.scans}, [*checked.left_out]) == (
        {"first"},
        ["liar"],
    )


def test_one_bad_recording_does_not_cost_the_others():
    checked = cross_check(placed([Pose2()] * 5) + placed(ASKEW[1:], "bad"))
    assert {scan.report.device for scan in checked.scans} == {"first"}
    assert list(checked.left_out) == ["bad"]


def outcome_of(poses):
    with Aggregator(None, load_building(None), AS_REPORTED) as server:
        for number, pose in enumerate(poses):
            report = replace(box_report(scan=number), pose=pose, agreement=0.9 - number / 10)
            server.submit(wire.encode_report(report))
        return server.outcome()


def test_no_plan_is_written_where_nothing_is_sound(tmp_path):
    with pytest.raises(RecordingError, match=r"nothing sound is left: first: .* saw free floor"):
        save_results(outcome_of(ASKEW), AS_REPORTED, tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_figures_are_kept_with_the_results(tmp_path):
    save_results(outcome_of([Pose2()] * 3), AS_REPORTED, tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["agreement"] == {
        "between_scans": 1.0,
        "within_scans": {"first": {"median": 0.8, "least": 0.7}},
    }
