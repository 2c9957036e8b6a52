"""Inputs that change between two runs, and the dates of their scans."""

import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from support.box_reports import box_report
from support.forms.folders import stray_scanner

from comnsense_ros.cli.main import main
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.wire import encode_report
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.recordings import Recording
from comnsense_ros.recordings.bags.writing import write_bag
from comnsense_ros.server.store.database import Store
from comnsense_ros.server.store.folder import contributors_in
from comnsense_ros.survey import map_recordings
from comnsense_ros.survey.inputs import Input, admit

QUICK = {"quality.enabled": False, "grammar.enabled": False}


class Unread(Recording):
    def events(self):
        raise NotImplementedError


def walk(seed=0):
    plan = plan_from_grammar(rooms=2, seed=seed)
    return list(simulate(plan, sensor=DepthCamera(48, 36, rate=1.0)).devices[0].events())


@pytest.fixture(scope="module")
def events():
    return walk()


def mapped(path, output=None, **options):
    return map_recordings(path, output, settings=QUICK, **options)


def faces(outcome):
    return [scan.report.faces for scan in outcome.scans]


@pytest.mark.parametrize("fault", ["camera", "first images", "last images"])
def test_a_mended_folder_replaces_its_reports(events, tmp_path, fault):
    whole = stray_scanner(events, tmp_path / "whole")
    folder = shutil.copytree(whole, tmp_path / "phone")
    images = sorted((folder / "depth").iterdir())
    if fault == "camera":
        (folder / "camera_matrix.csv").write_text("1500, 0, 959.5\n0, 1500, 719.5\n0, 0, 1")
    else:
        half = len(images) // 2
        for image in images[:half] if fault == "first images" else images[half:]:
            image.unlink()
    faulty = mapped(folder, tmp_path / "out")
    shutil.copytree(whole, folder, dirs_exist_ok=True)
    mended = mapped(folder, tmp_path / "out")
    assert faces(faulty) != faces(mended) == faces(mapped(whole))
    assert [one.name for one in contributors_in(tmp_path / "out")] == ["phone"]


def test_a_bag_that_was_still_being_copied_is_one_contributor(events, tmp_path):
    write_bag(tmp_path / "whole", events)
    whole, bag, out = next(tmp_path.glob("whole/*.mcap")), tmp_path / "walk.mcap", tmp_path / "out"
    bag.write_bytes(whole.read_bytes()[: whole.stat().st_size * 8 // 10])
    partial = mapped(bag, out)
    shutil.copy(whole, bag)
    complete = mapped(bag, out)
    assert partial.devices[0].frames < complete.devices[0].frames
    assert faces(mapped(whole, out)) == faces(complete)  # it is still known under another name
    assert [one.name for one in contributors_in(out)] == ["walk"]
    assert len(list(out.glob("survey.*.db"))) == 1

    stored = []
    for database in out.glob("*.db"):
        with closing(Store(database)) as store:
            stored += store.reports()
    assert len(stored) == len(partial.scans) + len(complete.scans)
    assert main(["contributors", str(out), "--withdraw", "walk"]) == 0
    assert not any(report in file.read_bytes() for file in out.iterdir() for report in stored)


def test_backups_in_a_bags_own_folder_are_no_part_of_it(events, tmp_path):
    write_bag(bag := tmp_path / "walk", events)
    first = mapped(bag, bag)
    mapped(bag, bag, fresh=True)
    shutil.copy(next(bag.glob("walk*.mcap")), bag / "graph.2026-01-01_000000.mcap")
    told = []
    assert mapped(bag, tell=told.append).devices[0].frames == first.devices[0].frames
    assert (told, len(list(bag.glob("*.db")))) == ([], 2)


def test_a_cloud_that_the_survey_has_under_an_old_id_is_not_added_again(tmp_path):
    cloud = tmp_path / "office.ply"
    cloud.write_text("ply\n")
    for trace, expected in ([], "old"), ([(0.0, 0.0)], "new"):
        report = replace(box_report("old", device="office"), trace=np.reshape(trace, (-1, 2)))
        recording = Unread(cloud, "office")
        recording.id = "new"
        with closing(Store(None)) as store:
            store.add(report, encode_report(report))
            admit({"office": Input(cloud, recording, Settings())}, store, Settings(), print)
        assert recording.id == expected


def test_another_walk_at_the_same_path_is_added_and_that_is_said(events, tmp_path):
    told = []
    for one in events, walk(seed=3):
        shutil.rmtree(tmp_path / "walk", ignore_errors=True)
        write_bag(tmp_path / "walk", one)
        mapped(tmp_path / "walk", tmp_path / "out", tell=told.append)
    assert [one.name for one in contributors_in(tmp_path / "out")] == ["walk", "walk_2"]
    assert any("is added as walk_2" in line for line in told)


@pytest.mark.parametrize(
    ("first_stamp", "received", "date"), [(1.7e9, 0, 1.7e9), (5, 0, None), (5, 1.6e9, 1.6e9 + 5)]
)
def test_scans_are_dated_by_the_stamps_or_else_by_the_bags_clock(
    events, tmp_path, monkeypatch, first_stamp, received, date
):
    from rosbags.rosbag2 import Writer

    write = Writer.write
    monkeypatch.setattr(
        Writer, "write", lambda self, to, at, data: write(self, to, at + int(received * 1e9), data)
    )
    shift = first_stamp - events[0].stamp
    write_bag(tmp_path / "walk", [replace(event, stamp=event.stamp + shift) for event in events])
    captured = [scan.report.captured for scan in mapped(tmp_path / "walk").scans]
    assert captured[0] == pytest.approx(date, abs=2)
    assert captured == sorted(set(captured)) if date else not any(captured)
