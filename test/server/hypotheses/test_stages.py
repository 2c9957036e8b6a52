from dataclasses import replace

import numpy as np
import pytest

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.grammar import (
    Building,
    Grammar,
    Guidance,
    Placement,
    ReferenceLine,
    Rule,
)
from comnsense_ros.core.model.report import Face, Report
from comnsense_ros.core.model.trace import ScanKey, Trace
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override
from comnsense_ros.server.hypotheses.guide import Guide
from comnsense_ros.server.hypotheses.stages import (
    REACH,
    RuleInference,
    hypothesise,
    segment_trace,
)

RULES = (Rule("small", (2.4,), 0.5), Rule("large", (4.8,), 0.3), Rule("suite", (4.8, 2.4), 0.6))
BUILDING = Building(Grammar(RULES), (ReferenceLine((0.0, 1.0), (80.0, 1.0), 5.0),))
INTO_LARGE_ROOM = [(36, 0), (40, 0), (40, 4), (43.8, 4), (40, 2)]
SETTINGS = Settings()


def run(paths, building=BUILDING, settings=SETTINGS, plan=None):
    """The last scan's inference and hypothesis."""
    guide, inference = Guide(building, settings), RuleInference(settings)
    for scan, path in enumerate(paths):
        trace = timed(path, scan)
        known = guide.building_round(trace, "walker", plan)
        inferred = inference.infer(segment_trace(trace, known, settings), known)
    return inferred, hypothesise(inferred, known, settings).walls


def timed(path, scan):
    points = np.array(path, dtype=float).reshape(-1, 2)
    return Trace(ScanKey("walk", scan), points, np.arange(len(points)) * 10.0)


def partitions(walls):
    return sorted(wall[0, 0] for wall in walls if wall[0, 0] == pytest.approx(wall[1, 0]))


def test_a_visit_gives_its_rule_and_the_walls_around_it():
    inference, walls = run([INTO_LARGE_ROOM])
    assert [rule.rule.name for rule in inference.rules] == ["large"]
    assert [x for x in partitions(walls) if 39 < x < 45] == pytest.approx([39.5, 44.3], abs=0.05)
    assert [wall[0, 1] for wall in walls if wall[0, 1] == wall[1, 1]] == [1.0, 6.0]
    assert walls[..., 0].min() >= 36 - REACH and walls[..., 0].max() <= 43.8 + REACH


def test_a_visit_that_straddles_two_scans_is_one_footprint():
    inference, _ = run([[(36, 0), (40, 0), (40, 4), (42, 4)], [(42, 4), (43.8, 4)]])
    (rule,) = inference.rules
    assert (rule.rule.name, rule.span) == ("large", pytest.approx((40, 43.8)))


def test_neighbouring_visits_give_a_unit_the_right_way_round():
    next_door = [(40, 2), (40, 0), (39, 0), (39, 4), (37.6, 4)]
    inference, walls = run([INTO_LARGE_ROOM, next_door])
    assert [(r.rule.name, r.rule.widths) for r in inference.rules] == [("suite", (2.4, 4.8))]
    assert [x for x in partitions(walls) if 37 < x < 45] == pytest.approx([37.1, 39.5, 44.3])


def test_the_hypothesis_is_in_the_devices_frame():
    pose = Pose2(10.0, -4.0, np.radians(60))
    path, expected = pose.inverse().apply(INTO_LARGE_ROOM), run([INTO_LARGE_ROOM])[1]
    _, placed = run(
        [path], Building(Grammar(RULES)), plan=Guidance(BUILDING, {"walk": Placement(pose)})
    )
    _, started = run(
        [path], settings=override(SETTINGS, {"alignment.start_poses": "walker=10,-4,60"})
    )
    assert pose.apply(placed) == pytest.approx(expected, abs=0.05)
    assert pose.apply(started) == pytest.approx(expected, abs=0.05)


def test_the_seed_alone_changes_the_walk():
    def walk(seed):
        settings = Settings(grammar=replace(SETTINGS.grammar, seed=seed))
        return tuple(partitions(run([INTO_LARGE_ROOM], settings=settings)[1]))

    assert walk(1) == walk(1)
    assert len({walk(seed) for seed in range(6)}) > 1


@pytest.mark.parametrize(
    "case",
    [
        {"paths": [[]]},
        {"paths": [[(40, 30), (45, 30)]]},
        {"paths": [[(36, 0), (40, 0), (40, -9)]]},
        {"building": Building(BUILDING.grammar)},
        {"settings": Settings(grammar=replace(SETTINGS.grammar, enabled=False))},
    ],
    ids=["no trace", "out of reach", "leaves the rows", "no lines", "disabled"],
)
def test_with_nothing_to_go_on_the_answer_is_empty(case):
    assert run(**{"paths": [INTO_LARGE_ROOM], **case})[1].shape == (0, 2, 2)


@pytest.mark.parametrize("pose", [Pose2(), Pose2(500, -20, 2.0)])
def test_lines_and_widths_are_learned_from_a_recordings_own_faces(pose):
    hallway = [((12, 1), (0, 1)), ((0, -1), (12, -1))]
    rooms = [
        (((x + 3.3, 1.1), (x + 3.3, 5)), ((x + 3.3, 5), (x, 5)), ((x, 5), (x, 1.1)))
        for x in (0, 3.4)
    ]
    faces = tuple(Face(*ends, 0.1, 2.6, 500, 0.01) for ends in [*hallway, *sum(rooms, ())])
    walked = np.array([(0.5, 0.0), (8.0, 0.0)])
    guide = Guide(Building(Grammar(RULES)), SETTINGS)
    guide.learn(
        Report(ScanKey("walk", 0), "walker", "map", "", 0, pose, 0.0, False, faces, (), (), walked)
    )
    onward = pose.apply([(8, 0), (12, 0), (12, 3)])
    known = guide.building_round(timed(onward, 1), "walker")
    south, north = sorted(
        known.reference_lines, key=lambda line: pose.inverse().place(line.start)[1]
    )
    assert pose.inverse().apply([south.ends, north.ends])[..., 1].ravel() == pytest.approx(
        [-1, -1, 1, 1]
    )
    assert north.depth == pytest.approx(4) and pose.inverse().place(north.end)[0] > 12
    assert any(rule.width == pytest.approx(3.35, abs=0.06) for rule in known.grammar.rules)
    assert not guide.building_round(timed(onward, 0), "walker").reference_lines  # a new replay


def test_a_report_with_no_faces_teaches_nothing():
    guide, path = Guide(Building(Grammar(RULES)), SETTINGS), np.array(INTO_LARGE_ROOM, float)
    guide.learn(
        Report(ScanKey("walk", 0), "walker", "map", "", 0, Pose2(), 0.0, False, (), (), (), path)
    )
    assert not guide.building_round(timed(path, 1), "walker").reference_lines
