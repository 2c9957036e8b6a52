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
from comnsense_ros.core.model.report import Report
from comnsense_ros.core.model.trace import ScanKey, Trace
from comnsense_ros.core.settings import Settings
from comnsense_ros.server.guidance.stages import (
    REACH,
    RuleInference,
    expected_walls,
    hypothesise,
    segment_trace,
    trace_of,
)

RULES = (Rule("small", (2.4,), 0.5), Rule("large", (4.8,), 0.3), Rule("suite", (4.8, 2.4), 0.6))
BUILDING = Building(Grammar(RULES), (ReferenceLine((0.0, 1.0), (80.0, 1.0), 5.0),))
SHARED = Guidance(BUILDING, {"walk": Placement(Pose2())})
INTO_LARGE_ROOM = [(36, 0), (40, 0), (40, 4), (43.8, 4), (40, 2)]
SETTINGS = Settings()


def run(paths, guidance=SHARED, settings=SETTINGS, first_scan=0):
    """The last scan's inference and hypothesis."""
    inference = RuleInference(settings)
    for scan, path in enumerate(paths, first_scan):
        points = np.array(path, dtype=float).reshape(-1, 2)
        trace = Trace(ScanKey("walk", scan), points, np.arange(len(points)) * 10.0)
        inferred = inference.infer(segment_trace(trace, guidance, settings), guidance)
    return inferred, hypothesise(inferred, guidance, settings).walls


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
    pose = Pose2(10.0, -4.0, 1.1)
    guidance = Guidance(BUILDING, {"walk": Placement(pose)})
    _, walls = run([pose.inverse().apply(INTO_LARGE_ROOM)], guidance)
    assert pose.apply(walls) == pytest.approx(run([INTO_LARGE_ROOM])[1], abs=0.05)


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
        {"guidance": Guidance(BUILDING), "first_scan": 3},
        {"guidance": Guidance(BUILDING, {"walk": Placement(Pose2(), level=1)})},
        {"guidance": Guidance(Building(BUILDING.grammar))},
        {"settings": Settings(grammar=replace(SETTINGS.grammar, enabled=False))},
    ],
    ids=["no trace", "out of reach", "unplaced", "another storey", "no lines", "disabled"],
)
def test_with_nothing_to_go_on_the_answer_is_empty(case):
    assert run(**{"paths": [INTO_LARGE_ROOM], **case})[1].shape == (0, 2, 2)


def test_a_reports_trace_gives_the_same_walls_with_no_times():
    pose = Pose2(40, 2, 0.7)
    path = pose.inverse().apply(np.array(INTO_LARGE_ROOM, float))
    report = Report(ScanKey("walk", 0), "walker", "map", "", 0, pose, 0.0, True, (), (), (), path)
    (hypothesis,) = expected_walls([report], SHARED, SETTINGS)
    np.testing.assert_allclose(hypothesis.walls, run([INTO_LARGE_ROOM])[1], atol=1e-6)
    segments = segment_trace(trace_of(report), SHARED, SETTINGS).segments
    assert (segments[0].in_room, any(one.in_room for one in segments)) == (False, True)
