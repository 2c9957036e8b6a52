import os
import shutil
import signal
from contextlib import closing

import pytest
from support.box_reports import box_report

from comnsense_ros.core import wire
from comnsense_ros.core.settings import Settings
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.store.database import Store
from comnsense_ros.server.store.erasure import remaining_traces

FIRST, SECOND = (wire.encode_report(box_report(name)) for name in ("first", "second"))
CHANGED = wire.encode_report(box_report("first", digest="other"))


def server(folder, **options):
    return Aggregator(folder, None, Settings(), **options)


def reports(database):
    with closing(Store(database)) as store:
        return store.reports()


def backups(folder):
    return sorted(reports(file) for file in folder.glob("survey.*.db"))


@pytest.fixture
def folder(tmp_path):
    with server(tmp_path) as aggregator:
        aggregator.submit(FIRST)
        aggregator.submit(SECOND)
    return tmp_path


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("fresh", [True, False])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
def test_a_batch_that_is_killed_replaces_nothing(folder, fresh, number):
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGHUP, signal.SIG_DFL)
            server(folder, fresh=fresh, batch=True).submit(CHANGED)
            os.kill(os.getpid(), number)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -number
    assert (reports(folder / "survey.db"), backups(folder)) == ((FIRST, SECOND), [])


@pytest.mark.parametrize("batch", [True, False])
@pytest.mark.parametrize(("fresh", "left"), [(True, (CHANGED,)), (False, (SECOND, CHANGED))])
def test_what_is_replaced_stays_as_a_backup_through_later_runs(folder, batch, fresh, left):
    with server(folder, fresh=fresh, batch=batch) as aggregator:
        aggregator.submit(CHANGED)
        if batch:
            aggregator.commit()
        assert reports(folder / "survey.db") == left
    assert sum(next(folder.glob("survey.*.db")).name in note for note in aggregator.notes) == 1
    server(folder).close()
    assert backups(folder) == [(FIRST, SECOND)]
    server(folder, fresh=True).close()
    assert backups(folder) == sorted([(FIRST, SECOND), left])


def test_a_device_that_keeps_changing_makes_one_backup(folder):
    with server(folder) as aggregator:
        for data in (CHANGED, FIRST) * 3:
            aggregator.submit(data)
    assert len(backups(folder)) == 1


@pytest.mark.parametrize("fresh", [True, False])
def test_withdrawal_reaches_the_backups_and_the_survey_under_a_draft(folder, fresh):
    with server(folder) as aggregator:
        aggregator.submit(CHANGED)
    with server(folder, fresh=fresh, batch=True) as aggregator:
        aggregator.submit(FIRST)
        assert aggregator.withdraw("second") == 1
        assert not any(SECOND in file.read_bytes() for file in folder.iterdir())
    assert (reports(folder / "survey.db"), backups(folder)) == ((CHANGED,), [(FIRST,)])


def test_what_withdrawal_cannot_reach_is_named(folder):
    shutil.copy(folder / "survey.db", folder / "survey copy.db")
    others = ["graph.mcap", "report.2026-01-01_000000.html", "survey.2026-01-01_000000.db"]
    for name in others:
        (folder / name).write_text("not a database" * 20)
    with server(folder) as aggregator:
        aggregator.withdraw("second")
    named = {line.partition(": ")[0] for line in remaining_traces(folder, "second")}
    assert named == {str(folder / name) for name in ("survey copy.db", *others)}
    assert reports(folder / "survey copy.db") == (FIRST, SECOND)
