"""Whom a withdrawal reaches, and how long it lasts."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest
from mcap.writer import Writer
from support.box_reports import box_report
from support.map_files import write_map

from comnsense_ros.cli.main import main
from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override
from comnsense_ros.core.storage.files import write_files
from comnsense_ros.core.wire import encode_report
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.store.database import Store
from comnsense_ros.server.store.folder import contributors_in
from comnsense_ros.server.store.intake import Status
from comnsense_ros.survey import edit_survey, map_recordings, read_survey


def contributors(capsys, folder, *words):
    return main(["contributors", str(folder), *words]), capsys.readouterr().err


def scans_in(database):
    with closing(Store(database)) as store:
        return len(store)


def record_graph(folder, text):
    with (folder / "recorded").open("wb") as file:
        (writer := Writer(file)).start()
        writer.add_message(writer.register_channel("/plan", "cdr", 0), 0, text.encode(), 0)
        writer.finish()
    write_files({"graph.mcap": folder / "recorded"}, folder)


def test_a_namesake_in_an_earlier_survey_is_erased_only_by_its_id(tmp_path, capsys):
    out = tmp_path / "out"
    map_recordings(write_map(tmp_path / "map.yaml"), out)
    (first,) = contributors_in(out)
    record_graph(out, first.recording)
    map_recordings(write_map(tmp_path / "map.yaml", (6.0, 2.2)), out, fresh=True)
    (backup,) = out.glob("survey.*.db")
    _, text = contributors(capsys, out, "--withdraw", "map")
    assert scans_in(backup) == first.scans > 0 and (out / "graph.mcap").exists()
    assert f"{backup}: holds another recording called map" in text and first.recording in text
    _, text = contributors(capsys, out, "--withdraw", first.recording)
    assert scans_in(backup) == 0 and f"{backup}: {first.scans} scans erased" in text
    assert "graph.mcap: removed" in text


def test_our_leftovers_and_our_recording_are_removed_and_named(tmp_path, capsys):
    with Aggregator(tmp_path, None, Settings()) as server:
        server.submit(encode_report(box_report("first")))
        server.submit(encode_report(box_report("second", x=14.2)))
    record_graph(tmp_path, "a plan by first")
    leftovers = [".report.html.4711.partial", ".graph.mcap.partial"]
    for name in *leftovers, ".download.partial":
        (tmp_path / name).write_text("the trace")
    _, text = contributors(capsys, tmp_path, "--withdraw", "second")
    for name in *leftovers, "graph.mcap":
        assert not (tmp_path / name).exists() and f"{name}: removed" in text
    assert (tmp_path / ".download.partial").exists()


@pytest.mark.parametrize("fresh", [False, True])
def test_a_device_is_refused_whatever_it_records_until_it_is_readmitted(tmp_path, fresh):
    def send(recording, device):
        return server.submit(encode_report(box_report(recording, device=device))).status

    with Aggregator(tmp_path, None, Settings()) as server:
        send("monday", "phone")
        send("bad_lap", "robot")
        server.withdraw("phone")
        server.withdraw("bad_lap")
    with Aggregator(tmp_path, None, Settings(), fresh=fresh) as server:
        assert {send("tuesday", "phone"), send("monday", "alias"), send("bad_lap", "robot")} == {
            Status.REFUSED
        }
        assert send("good_lap", "robot") == Status.STORED
        server.readmit("phone")
        assert send("tuesday", "phone") == Status.STORED


@pytest.mark.parametrize("fresh", [False, True])
def test_map_leaves_out_a_withdrawn_device_until_it_is_readmitted(tmp_path, capsys, fresh):
    out = tmp_path / "out"
    map_recordings(write_map(tmp_path / "robot.yaml"), out)
    contributors(capsys, out, "--withdraw", "robot")
    again = write_map(tmp_path / "later" / "robot.yaml", (6.0, 2.2))
    with pytest.raises(RecordingError, match="robot: left out"):
        map_recordings(again, out, fresh=fresh)
    outcome = map_recordings([again, write_map(tmp_path / "other.yaml", (4.0,))], out, fresh=fresh)
    assert list(outcome.plan.contributors.values()) == ["other"]
    contributors(capsys, out, "--readmit", "robot")
    assert [one.name for one in map_recordings(again, out).devices] == ["other", "robot"]


def test_a_backup_keeps_no_shape_that_a_withdrawn_device_scanned(tmp_path, capsys):
    with Aggregator(tmp_path, None, override(Settings(), {"alignment.enabled": False})) as server:
        server.submit(encode_report(box_report("first")))
        server.submit(encode_report(box_report("second", x=14.2)))
        rooms = server.outcome().plan.levels[0].rooms
    kept, erased = sorted(rooms, key=lambda room: room.outline.centroid.x)
    edit_survey(tmp_path, "name", kept.id, "Lab")
    backup = Path(shutil.copy(tmp_path / "survey.db", tmp_path / "survey.2026-01-01_000000.db"))
    shape = erased.outline.wkb.hex().encode()
    assert shape in backup.read_bytes()
    contributors(capsys, tmp_path, "--withdraw", "second")
    assert not any(shape in file.read_bytes() for file in tmp_path.iterdir())
    backup.replace(tmp_path / "survey.db")
    assert [room.name for room in read_survey(tmp_path).plan.levels[0].rooms] == ["Lab"]
