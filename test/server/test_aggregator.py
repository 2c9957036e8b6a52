import math
import resource
import signal
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.box_reports import box_report

from comnsense_ros.core import wire
from comnsense_ros.core.errors import SettingsError, StorageError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.grammar import Building, Grammar, ReferenceLine, Rule
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.snapshot import plan_snapshot
from comnsense_ros.server.store.intake import RateLimit, Status

BUILDING = Building(
    Grammar((Rule("office", (3.0,), 1.0),), {"office": {"office": 1.0}}),
    (ReferenceLine((50.0, 0.0), (59.0, 0.0), 5.0),),
)


def server(folder=None, settings=None, **options):
    return Aggregator(folder, BUILDING, settings or Settings(), **options)


def box(*arguments, **options):
    return wire.encode_report(box_report(*arguments, **options))


def scans_by_name(aggregator):
    return {one.name: one.scans for one in aggregator.contributors()}


def room_centres(outcome):
    return sorted(round(room.outline.centroid.x, 1) for room in outcome.plan.levels[0].rooms)


def test_a_report_sent_twice_counts_once_even_after_a_restart(tmp_path):
    with server(tmp_path) as first:
        assert first.submit(box()).status == Status.STORED
        assert first.submit(box()).status == Status.DUPLICATE
    with Aggregator(tmp_path, None, Settings()) as second:
        assert second.submit(box()).status == Status.DUPLICATE
        assert "adding to the survey" in second.notes[0]
        assert second.snapshot().building == BUILDING
        assert room_centres(second.outcome()) == [10.0]


def test_a_report_is_committed_when_it_is_acknowledged(tmp_path):
    with server(tmp_path) as aggregator, closing(sqlite3.connect(tmp_path / "survey.db")) as reader:
        aggregator.submit(box())
        assert reader.execute("SELECT data FROM reports").fetchall() == [(box(),)]
        assert reader.execute("PRAGMA user_version").fetchone() == (2,)


def test_changed_settings_replace_only_that_recording():
    with server() as aggregator:
        for data in (box(), box(scan=1), box("second"), box(digest="other")):
            assert aggregator.submit(data).status == Status.STORED
        assert scans_by_name(aggregator) == {"first": 1, "second": 1}
        (note,) = aggregator.notes
        assert note.startswith("first: settings changed") and "its reports are replaced" in note


def altered(**changes):
    return wire.to_cdr(wire.REPORT, {**wire.pack_report(box_report()), **changes})


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (altered(x=math.nan), "not a number"),
        (altered(floor_z=math.inf), "not a number"),
        (altered(y=1e12), "from the origin"),
        (altered(trace=np.array([0, 0, 32000, 0])), "reaches over 100 m"),
        (altered(trace=np.tile([0, 0, 9000, 0], 100)), "longer than 10,000 m"),
        (altered(trace=np.zeros(40_000)), "the limit is"),
        (altered(face_traits=np.zeros(6)), "do not match"),
        (altered(face_ends=np.ones(4 * 2001), face_traits=np.zeros(6 * 2001)), "2,000 faces"),
        (altered(device=""), "no device"),
        (altered(device="x" * 300), "longer than"),
        (box()[:60], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_report_is_refused_with_its_reason(data, reason):
    with server() as aggregator:
        answer = aggregator.submit(data)
        assert (answer.status, reason in answer.reason) == (Status.REFUSED, True)
        assert aggregator.submit(box()).status == Status.STORED


@given(st.lists(st.tuples(st.integers(0, len(box()) - 1), st.integers(0, 255)), max_size=6))
def test_no_damaged_report_stops_the_plan(damage):
    data = bytearray(box(scan=1))
    for at, value in damage:
        data[at] = value
    with server() as aggregator:
        aggregator.submit(box())
        aggregator.submit(bytes(data))
        assert aggregator.outcome().plan.levels[0].walls


def test_one_scan_a_million_metres_away_is_kept_aside():
    with server() as aggregator:
        for data in (box(), box(scan=1, x=1e6), box(scan=2, x=14.2)):
            aggregator.submit(data)
        outcome = aggregator.outcome()
    assert room_centres(outcome) == [10.0, 14.2]
    assert outcome.aside["first"].startswith("1 of its 3 scans")


def test_a_fast_device_is_told_when_to_retry_and_delays_no_other():
    now = [0.0]
    with server(rate_limit=RateLimit(rate=2, burst=2, clock=lambda: now[0])) as aggregator:
        answers = [aggregator.submit(box(scan=scan)) for scan in range(3)]
        assert [one.status for one in answers] == [Status.STORED, Status.STORED, Status.RETRY]
        assert aggregator.submit(box("second")).status == Status.STORED
        now[0] += answers[-1].retry_after
        assert aggregator.submit(box(scan=2)).status == Status.STORED


@contextmanager
def files_cannot_grow():
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_full_disk_acknowledges_nothing_and_loses_nothing(tmp_path):
    with server(tmp_path) as aggregator:
        aggregator.submit(box())
        with files_cannot_grow():
            answer = aggregator.submit(box(digest="other"))
        assert answer.status == Status.RETRY
        assert "survey.db: cannot be written" in str(aggregator.storage_error)
        assert aggregator.snapshot().reports == (box(),)
        assert aggregator.submit(box(digest="other")).status == Status.STORED
        assert aggregator.storage_error is None


def test_a_second_server_is_turned_away_and_wipes_nothing(tmp_path):
    with server(tmp_path) as first:
        first.submit(box())
        with pytest.raises(StorageError, match="another server is using this folder"):
            server(tmp_path, fresh=True)
    with server(tmp_path) as later:
        assert scans_by_name(later) == {"first": 1}


def test_a_fresh_start_that_fails_gives_the_old_survey_back(tmp_path):
    with server(tmp_path) as first:
        first.submit(box())
    failed = server(tmp_path, fresh=True, batch=True)
    failed.submit(box("second"))
    failed.close(keep=False)
    with server(tmp_path) as again:
        assert scans_by_name(again) == {"first": 1}
    assert [file.name for file in tmp_path.iterdir()] == ["survey.db"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 3", "newer format"), ("PRAGMA application_id = 7", "another program")],
)
def test_a_database_that_is_not_ours_is_left_alone(tmp_path, statement, message):
    server(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "survey.db")) as connection:
        connection.execute(statement)
    before = (tmp_path / "survey.db").read_bytes()
    with pytest.raises(StorageError, match=message):
        server(tmp_path)
    assert (tmp_path / "survey.db").read_bytes() == before


def test_a_damaged_database_is_named_and_can_be_replaced(tmp_path):
    (tmp_path / "survey.db").write_text("not a database" * 20)
    with pytest.raises(StorageError, match=r"survey\.db: cannot be read"):
        server(tmp_path)
    with server(tmp_path, fresh=True) as fresh:
        assert fresh.submit(box()).status == Status.STORED
    assert [file.read_text() for file in tmp_path.glob("survey.*.db")] == ["not a database" * 20]


def test_withdrawal_erases_and_keeps_out_until_readmitted(tmp_path):
    name = "'; DROP TABLE reports; --<b>"
    theirs = box("second", device=name)
    with server(tmp_path) as aggregator:
        aggregator.submit(box())
        aggregator.submit(theirs)
        with pytest.raises(SettingsError, match="no contributor is called 'nobody'"):
            aggregator.withdraw("nobody")
        assert aggregator.withdraw(name) == 1
        assert not any(theirs in file.read_bytes() for file in tmp_path.iterdir())
        assert aggregator.submit(theirs).status == Status.REFUSED
        assert [device.name for device in aggregator.outcome().devices] == ["first"]
        aggregator.readmit(name)
        assert aggregator.submit(theirs).status == Status.STORED


def test_the_frame_and_start_poses_outlive_the_anchor(tmp_path):
    other = replace(box_report("second", width=3.0), pose=Pose2(), frame_id="odom")
    with server(tmp_path, override(Settings(), {"alignment.start_poses": "second=30,5,0"})) as one:
        one.submit(box())
        one.submit(wire.encode_report(other))
    with server(tmp_path) as aggregator:
        assert room_centres(aggregator.outcome()) == [10.0, 30.0]
        aggregator.withdraw("first")
    with server(tmp_path) as aggregator:
        outcome = aggregator.outcome()
        assert (room_centres(outcome), outcome.plan.frame_id) == ([30.0], "map")
        assert aggregator.guidance().placements["second"].pose.x == pytest.approx(30.0)


def test_a_mistyped_start_pose_breaks_nothing_and_a_failed_run_forgets_it(tmp_path):
    with server(tmp_path) as first:
        first.submit(box())
        first.submit(box("second", width=3.0))
    typo = server(
        tmp_path,
        override(Settings(), {"alignment.start_poses": "second=12500,-3000,90"}),
        batch=True,
    )
    assert "at its start pose" in typo.outcome().aside["second"]
    typo.close(keep=False)
    with server(tmp_path) as later:
        assert later.snapshot().start_poses == {}


def test_a_named_anchor_holds_though_another_reports_first():
    with server(anchor="second") as aggregator:
        aggregator.submit(box())
        assert room_centres(aggregator.outcome()) == [10.0]
        aggregator.submit(box("second", x=70.0))
        assert room_centres(aggregator.outcome())[-1] == 70.0


def test_a_late_plan_does_not_replace_a_newer_one():
    with server() as aggregator:
        aggregator.submit(box())
        early = aggregator.snapshot()
        aggregator.submit(box(scan=1, x=14.2))
        aggregator.outcome()
        newer = aggregator.guidance()
        aggregator.adopt(plan_snapshot(early))
        assert aggregator.guidance() is newer


def test_a_survey_that_everybody_left_takes_the_frame_of_the_next_robot():
    with server() as aggregator:
        aggregator.submit(box("first"))
        aggregator.withdraw("first")
        aggregator.submit(wire.encode_report(replace(box_report("next"), frame_id="odom")))
        assert aggregator.outcome().plan.frame_id == "odom"
