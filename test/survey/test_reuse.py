"""What a survey reuses from its last results must equal what it would work out from scratch."""

import shutil
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np
import pytest
from support.box_reports import box_report
from support.random_edits import random_edit

from comnsense_ros.core import wire
from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override
from comnsense_ros.export.drawing import floor
from comnsense_ros.export.report import data
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.corrections import ids, storey
from comnsense_ros.server.store.database import Store
from comnsense_ros.survey import edit_survey, read_survey, save_results

SETTINGS = override(Settings(), {"alignment.enabled": False})
FILES = ("plan.json", "plan.svg", "report.html", "run.json", "changes.json")


def add_rooms(folder, *numbers):
    """Three rooms make a storey."""
    with Aggregator(folder, None, SETTINGS) as survey:
        for number in numbers:
            pose = Pose2(100, -40, 0.5) @ Pose2(4.2 * (number % 3))
            report = replace(box_report(scan=number), pose=pose, floor_z=3.0 * (number // 3))
            survey.submit(wire.encode_report(report))
        save_results(survey.outcome(), SETTINGS, folder, revision=survey.planned_revision())


def results(folder):
    return {name: (folder / name).read_text() for name in FILES}


def from_scratch(folder, scratch):
    scratch.mkdir()
    shutil.copy(folder / "survey.db", scratch)
    with closing(Store(scratch / "survey.db")) as store:
        store.change_premises()
    add_rooms(scratch)
    return results(scratch)


@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_the_results_are_those_from_scratch(tmp_path, seed):
    folder, rng = tmp_path / "survey", np.random.default_rng(seed)
    add_rooms(folder, *range(5))
    for level in read_survey(folder).plan.levels:
        for wall in level.walls[::3]:
            jambs = (f"{x},{y}" for x, y in wall.middle + np.outer([-0.4, 0.4], wall.direction))
            edit_survey(folder, "door", *jambs, level=level.index)
    for step in range(8):
        outcome = read_survey(folder)
        level = outcome.plan.levels[rng.integers(2)]
        action, words = random_edit(level, outcome.corrections, rng)
        edit_survey(folder, "name", level.spaces[rng.integers(len(level.spaces))].id, f"<{step}>")
        if step % 2:
            assert results(folder) == from_scratch(folder, tmp_path / str(step))
        with suppress(CorrectionError):
            edit_survey(folder, action, *words, level=level.index)
    edit_survey(folder, "project", "Annex")
    add_rooms(folder, 5)
    assert results(folder) == from_scratch(folder, tmp_path / "last")


def test_a_name_or_the_same_plan_again_works_out_no_storey(tmp_path, monkeypatch):
    add_rooms(tmp_path, *range(5))
    edit_survey(tmp_path, "move", "wall_1", "0.1")
    for module, step in (
        (storey, "checks_of"),
        (storey, "with_poses"),
        (floor, "bodies_of"),
        (data, "features_of"),
        (ids, "_inherited"),
    ):
        monkeypatch.delattr(module, step)
    edit_survey(tmp_path, "name", "room_2", "Kitchen")
    named = results(tmp_path)
    assert all("Kitchen" in named[name] for name in FILES[:4])
    add_rooms(tmp_path)
    assert results(tmp_path) == named


def test_nothing_is_copied_from_a_result_that_a_user_changed(tmp_path):
    add_rooms(folder := tmp_path / "survey", 0, 1)
    drawing = folder / "plan.svg"
    drawing.write_text(drawing.read_text().replace("Room", "Raum"))
    edit_survey(folder, "name", "room_2", "Kitchen")
    assert results(folder) == from_scratch(folder, tmp_path / "again")
