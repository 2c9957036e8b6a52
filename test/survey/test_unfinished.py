"""Commands that are killed or cannot write, and surveys that are read-only."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.box_reports import box_report
from support.map_files import write_map

from comnsense_ros.cli.main import main
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.wire import encode_report
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.store import erasure
from comnsense_ros.survey import edit_survey

RELEASED = Path(__file__).parents[1] / "released"
WALKER = encode_report(box_report("walk", device="Mallory", x=14.2))
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def folder(tmp_path):
    with Aggregator(folder := tmp_path / "out", None, Settings()) as server:
        server.submit(encode_report(box_report()))
        server.submit(WALKER)
    edit_survey(folder, "name", "room_1", "Old")
    return folder


def run(*words):
    return main([str(word) for word in words])


def killed(owner, name, when, *words):
    """Run a command that is killed at the first call of a function for which `when` holds."""
    if not (child := os.fork()):
        try:
            real = getattr(owner, name)

            def dying(*arguments):
                if when(*arguments):
                    os.kill(os.getpid(), signal.SIGKILL)
                return real(*arguments)

            setattr(owner, name, dying)
            run(*words)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


def killed_before(file, *words):
    killed(Path, "replace", lambda _, target: target.name == file, *words)


def exported(folder):
    assert run("export", folder, "-f", "csv", "-o", folder.with_name("csv")) == 0
    return (folder.with_name("csv") / "rooms.csv").read_text()


@pytest.mark.parametrize("file", ["plan.json", "report.html"])
def test_the_command_after_a_killed_edit_writes_its_results(folder, file):
    names = {path.name for path in folder.iterdir()}
    killed_before(file, "edit", folder, "name", "room_1", "Lab")
    assert "Lab" in exported(folder)
    assert "Lab" in (folder / "report.html").read_text()
    assert {path.name for path in folder.iterdir()} == names


def test_the_command_after_a_killed_fresh_start_writes_its_results(folder, tmp_path):
    killed_before("plan.json", "map", write_map(tmp_path / "map.yaml"), "-o", folder, "--fresh")
    assert "Old" not in exported(folder)
    assert list(read_plan(folder).contributors.values()) == ["map"]


@pytest.mark.parametrize("is_early", [True, False])
def test_the_command_after_a_killed_withdrawal_finishes_it(folder, is_early):
    shutil.copy(folder / "survey.db", folder / "survey.2026-01-01_000000.db")
    killed_before("report.html", "edit", folder, "name", "room_1", "Lab")
    words = "contributors", folder, "--withdraw", "Mallory"
    if is_early:
        killed(erasure, "erase_from", lambda *_: True, *words)
    else:
        killed_before("report.html", *words)
    assert run("contributors", folder) == 0
    for file in folder.iterdir():
        assert (WALKER if file.suffix == ".db" else b"Mallory") not in file.read_bytes(), file


def test_an_edit_whose_results_cannot_be_written_fails_and_is_exported(folder, capsys):
    (folder / "plan.json").unlink()
    (folder / "plan.json").mkdir()
    assert run("edit", folder, "name", "room_1", "Lab") == 1
    assert "that is stored" in capsys.readouterr().err
    assert "Lab" in exported(folder)
    (folder / "plan.json").rmdir()
    assert run("edit", folder, "list") == 0
    assert "Lab" in (folder / "plan.json").read_text()


def test_an_export_beside_a_server_has_its_newest_plan(folder):
    with Aggregator(folder, None, Settings()) as server:
        server.edit("name", ["room_1", "Lab"])
        assert "Lab" in exported(folder)


READER = """
import sys
from pathlib import Path
from comnsense_ros.cli.main import main
from comnsense_ros.survey.view.watched import WatchedSurvey

for folder in sys.argv[2:]:
    assert WatchedSurvey(Path(folder)).page_data()["levels"]
    assert main(["contributors", folder]) == main(["edit", folder, "list"]) == 0
    assert main(["export", folder, "-f", "csv", "-o", sys.argv[1]]) == 0
    assert main(["edit", folder, "project", "Hall"]) == 1
"""


def test_a_survey_that_is_read_only_is_read(folder, tmp_path):
    killed_before("plan.json", "edit", folder, "name", "room_1", "Lab")
    assert (folder / "survey.db-wal").exists()
    old = [shutil.copytree(RELEASED / name, tmp_path / name) for name in ("0.1.0", "0.2.0")]
    for one in *old, folder:
        for path in *one.iterdir(), one:
            path.chmod(path.stat().st_mode & ~0o222)
    before = {file: file.read_bytes() for file in tmp_path.glob("*/*")}
    command = [sys.executable, "-c", READER, tmp_path / "csv", *old, folder]
    if os.geteuid() == 0:  # who may write anything
        command = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override", *command]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "name room_1 Lab" in done.stdout and done.stderr.count("cannot be written") == 3
    assert "Lab" in (tmp_path / "csv" / "rooms.csv").read_text()
    shutil.rmtree(tmp_path / "csv")
    assert {file: file.read_bytes() for file in tmp_path.glob("*/*")} == before
