"""What release 0.1.0 stored and promised.

That release wrote the files in 0.1.0/ from the demo: the survey and its results from device_1
with `--set device.max_range=7.5`, the outbox from device_2, and the building file with
`comnsense grammar learn`. Never write them again.
"""

import importlib
import json
import shutil
import sqlite3
from contextlib import closing
from itertools import islice
from pathlib import Path

import pytest
import yaml
from support.bags import write_mcap
from support.grids import grid_message

from comnsense_ros.cli.main import main
from comnsense_ros.core import wire
from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import load_settings
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.outbox import Outbox
from comnsense_ros.export.plan_json import plan_to_json, read_plan
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.recordings import open_bag
from comnsense_ros.recordings.messages.serialisation import deserialise
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.store.database import Store
from comnsense_ros.server.store.intake import Status
from comnsense_ros.survey import map_recordings

RELEASED = Path(__file__).with_name("0.1.0")
DEMO = Path(__file__).parents[2] / "rosbags"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "old")


def dump(database):
    with closing(sqlite3.connect(database)) as connection:
        return [*connection.iterdump(), *connection.execute("PRAGMA user_version")]


def measured(plan):
    return [room.outline for room in plan.levels[0].rooms if room.status == "measured"]


def test_the_survey_is_migrated_once_after_a_backup_and_gives_its_rooms(folder):
    before = dump(folder / "survey.db")
    Store(folder / "survey.db").close()
    with Aggregator(folder, None, Settings()) as aggregator:
        outcome = aggregator.outcome()
    (backup,) = folder.glob("survey.*.db")
    assert dump(backup) == before
    assert len(outcome.scans) == sum('INTO "reports"' in line for line in before) > 0
    assert outcome.devices[0].frames > 0
    assert {scan.report.captured for scan in outcome.scans} == {None}
    assert {gap.sill for scan in outcome.scans for gap in scan.report.openings} == {None}
    rooms = measured(outcome.plan)
    for old in measured(read_plan(RELEASED)):
        assert max((old & room).area / (old | room).area for room in rooms) > 0.9


def test_the_outbox_is_delivered_to_the_survey_which_then_allows_withdrawal(folder):
    (device := folder / "device").mkdir()
    shutil.move(folder / "outbox.db", device)
    with closing(Outbox(device)) as outbox, Aggregator(folder, None, Settings()) as aggregator:
        waiting = outbox.pending(99)
        assert [one.key.scan for one in waiting] == list(range(len(outbox)))
        assert {aggregator.submit(one.data).status for one in waiting} == {Status.STORED}
        assert len(measured(aggregator.outcome().plan)) > len(measured(read_plan(RELEASED)))
    assert len(list(device.glob("outbox.*.db"))) == 1
    assert main(["contributors", str(folder), "--withdraw", "device_1"]) == 0
    assert list(read_plan(folder).contributors.values()) == ["device_2"]


def test_mapping_again_replaces_the_old_reports_and_adds_new_recordings(folder):
    settings = load_settings(folder / "settings.yaml")
    outcome = map_recordings(sorted(DEMO.glob("device_*")), folder, settings=settings)
    assert [device.name for device in outcome.devices] == ["device_1", "device_2"]
    with closing(Store(shutil.copy(RELEASED / "survey.db", folder / "old.db"))) as old:
        digest = wire.decode_report(old.reports()[0]).settings_digest
    assert digest not in {scan.report.settings_digest for scan in outcome.scans}


def test_a_bag_with_a_map_topic_keeps_its_id(tmp_path):
    demo = open_bag(DEMO / "device_1", RecordingSettings())
    rows = [
        (time, topic, deserialise(kind, data))
        for topic, kind, time, data in islice(demo.messages(), 60)
    ]
    bag = write_mcap(tmp_path / "walk.mcap", [*rows, (rows[-1][0], "/map", grid_message(1))])
    assert open_bag(bag, RecordingSettings()).id == "ut3ynk6utjj"  # as 0.1.0 computes it


def test_a_migration_that_fails_changes_nothing(folder):
    with closing(sqlite3.connect(folder / "survey.db")) as connection, connection:
        connection.execute("UPDATE reports SET data = substr(data, 1, 40) WHERE scan = 3")
    before = dump(folder / "survey.db")
    with pytest.raises(StorageError, match=r"survey\.db: cannot be read"):
        Store(folder / "survey.db")
    assert dump(folder / "survey.db") == before


def test_the_plan_opens_whole():
    old = json.loads((RELEASED / "plan.json").read_text())["features"]
    features = json.loads(plan_to_json(read_plan(RELEASED)))["features"]
    new = {feature["properties"]["id"]: feature for feature in features}
    assert len(new) == len(old)
    for feature in old:
        again = new[feature["properties"]["id"]]
        assert again["geometry"] == feature["geometry"]
        assert again["properties"].items() >= feature["properties"].items()


def test_every_setting_keeps_its_value():
    loaded = {name: value for name, value, _ in load_settings(RELEASED / "settings.yaml").entries()}
    for section, values in yaml.safe_load((RELEASED / "settings.yaml").read_text()).items():
        assert {key: loaded[f"{section}.{key}"] for key in values} == values


def test_the_building_file_opens_whole():
    rules = load_building(RELEASED / "building.yaml").grammar.rules
    written = yaml.safe_load((RELEASED / "building.yaml").read_text())["rules"]
    assert {rule.name: rule.widths[0] for rule in rules} == {
        name: rule["width"] for name, rule in written.items()
    }


@pytest.mark.parametrize(
    "name",
    [
        "survey.map_recordings",
        "core.errors.ComnsenseError",
        "core.model.plan.Plan",
        "export.formats.export_plan",
        "export.plan_json.read_plan",
        "quality.s4vm.S4VM",
        "core.geometry.Pose2",
        "evaluation.devices.SimulatedDevice",
        "evaluation.layout.plan_from_grammar",
        "evaluation.scene.Scene",
        "evaluation.sensors.DepthCamera",
        "evaluation.tracking.Tracking",
        "evaluation.truth.true_plan",
        "evaluation.walks.walk_through",
    ],
)
def test_what_its_docs_import_is_still_there(name):
    module, _, member = f"comnsense_ros.{name}".rpartition(".")
    assert callable(getattr(importlib.import_module(module), member))
