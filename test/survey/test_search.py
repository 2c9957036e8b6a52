"""The three searches, on the demo's bags."""

from pathlib import Path

import numpy as np
import pytest
import shapely

from comnsense_ros.core.geometry import Pose2, moved
from comnsense_ros.core.model.grammar import Building, Grammar, ReferenceLine, Rule
from comnsense_ros.evaluation.scoring import Truth, score_plan
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.server.completion.stage import learn_building
from comnsense_ros.survey import map_recordings

DEMO = Path(__file__).parents[2] / "rosbags"
BAGS = sorted(file.parent for file in DEMO.glob("*/metadata.yaml"))
# Narrow cells in rows that cross the real hallway at an angle.
WRONG = Building(
    Grammar((Rule("cell", (1.7,), 1.0),)),
    tuple(
        moved(ReferenceLine((-40.0, y), (40.0, y), 7.0), Pose2(yaw=0.4)) for y in range(-30, 30, 9)
    ),
)


def mapped(search, building=None):
    settings = {"device.search": search, "quality.enabled": False}
    return map_recordings(BAGS, building=building, settings=settings, parallel=False)


def total(outcome, column):
    return sum(getattr(device, column) for device in outcome.devices)


def scores(outcome):
    return score_plan(outcome.plan, Truth.read(DEMO))


def faces(outcome):
    reports = [scan.report for scan in outcome.scans]
    return np.array([one.pose.apply(face.ends) for one in reports for face in one.faces])


@pytest.fixture(scope="module")
def everywhere():
    return mapped("everywhere")


def test_a_guided_search_is_as_good_from_fewer_points_and_few_more_bytes(everywhere):
    guided = mapped("guided")
    assert total(everywhere, "hypotheses") == 0 and total(guided, "hypotheses") >= 8
    assert total(guided, "points_examined") < 0.6 * total(everywhere, "points_examined")
    ours, theirs = (
        total(one, "bytes_up") + total(one, "bytes_down") for one in (guided, everywhere)
    )
    assert theirs < ours < 1.15 * theirs
    figures, unguided = scores(guided), scores(everywhere)
    for name in "wall_recall", "wall_completeness", "wall_correctness", "room_iou":
        assert figures[name] >= unguided[name] - 0.01


@pytest.mark.parametrize("is_given", [False, True])
def test_the_boxes_alone_find_the_walls_from_a_tenth_of_the_points(everywhere, is_given):
    outcome = mapped(
        "hypothesis", learn_building([read_plan(DEMO / "truth.json")]) if is_given else None
    )
    first_scans = [one for one in outcome.hypotheses if one.key.scan == 0]
    assert [len(one.walls) > 0 for one in first_scans] == [is_given] * len(BAGS)
    assert total(outcome, "points_examined") < 0.1 * total(everywhere, "points_examined")
    figures = scores(outcome)
    assert figures["wall_recall"] >= 0.945 and figures["wall_error_m"] <= 0.03


@pytest.mark.parametrize("search", ["guided", "hypothesis"])
def test_the_grammar_of_another_building_gives_no_false_wall(everywhere, search):
    outcome = mapped(search, WRONG)
    assert total(outcome, "hypotheses") >= 10
    real = shapely.multilinestrings(faces(everywhere)).buffer(0.1)
    found = shapely.linestrings(faces(outcome))
    assert (
        shapely.length(shapely.difference(found, real)).sum() < 0.02 * shapely.length(found).sum()
    )
    assert scores(outcome)["wall_correctness"] >= scores(everywhere)["wall_correctness"] - 0.02


@pytest.mark.parametrize("name", ["corridor", "tango"])
def test_the_papers_search_reaches_the_papers_recall(shared_data, name):
    folder = shared_data / "walks" / name
    outcome = map_recordings(
        sorted(folder.glob("device_*")), settings={"device.search": "hypothesis"}
    )
    figures = score_plan(outcome.plan, Truth.read(folder))
    assert figures["wall_recall"] >= 0.945 and figures["wall_error_m"] <= 0.03
