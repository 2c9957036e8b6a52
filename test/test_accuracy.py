"""The figures that the plans of the shared recordings must keep."""

from dataclasses import replace
from statistics import mean

import pytest
import shapely

from benchmarks.accuracy import LABELLED
from benchmarks.robot_maps import lane_figures
from comnsense_ros.core.geometry import Pose2, moved
from comnsense_ros.core.model.grammar import Building, Grammar, Rule
from comnsense_ros.evaluation.scoring import Truth, score_plan
from comnsense_ros.export.lanes import lanes_of
from comnsense_ros.server.completion.stage import learn_building
from comnsense_ros.survey import map_recordings

CLEAN_WALK = {
    "room_f1": 0.95,
    "room_iou": 0.90,
    "wall_recall": 0.97,
    "wall_correctness": 0.95,
    "door_f1": 0.90,
    "hallway_iou": 0.80,
}
AT_LEAST = {
    "walks/corridor": CLEAN_WALK,
    "walks/oblique_wing": CLEAN_WALK,
    "walks/looking_down": {"room_f1": 0.90, "wall_recall": 0.945, "door_f1": 0.80},
    "real/freiburg079": {"room_f1": 0.93, "room_iou": 0.89},
    "real/freiburg079_half": {"inferred_recall": 0.85, "inferred_precision": 0.8},
}


def mapped(folder, **options):
    bags = sorted(path for path in folder.iterdir() if path.is_dir())
    return map_recordings(bags, parallel=False, **options)


@pytest.mark.parametrize("name", AT_LEAST)
def test_plans_keep_their_figures(shared_data, name):
    figures = score_plan(mapped(shared_data / name).plan, Truth.read(shared_data / name))
    assert all(figures[key] >= least for key, least in AT_LEAST[name].items()), figures
    assert figures.get("wall_error_m", 0) <= 0.03


@pytest.mark.parametrize(
    ("name", "area", "rooms"), [("csail", 550, 2), ("aces", 500, 0), ("belgioioso", 700, 14)]
)
def test_thinned_laser_logs_give_their_floor(shared_data, name, area, rooms):
    outcome = mapped(shared_data / "real" / name)
    (level,) = outcome.plan.levels
    measured = [space for space in level.spaces if space.status == "measured"]
    assert outcome.devices[0].frames_dropped == 0
    assert area < sum(space.outline.area for space in measured) < 2 * area
    assert sum(space.kind == "room" for space in measured) >= rooms
    assert level.hallways
    assert all(not walls_of(level).crosses(path) for path in paths_of(outcome))
    lanes = lane_figures(level, lanes_of(level), shapely.get_coordinates(list(paths_of(outcome))))
    assert (lanes.reached, lanes.through_closed_doors) == (lanes.driven, 0)
    assert lanes.farthest < 5
    if name == "csail":  # a barrier parts the corridor from an enclosure
        barrier = shapely.box(8.3, -2, 9.7, 3)
        assert walls_of(level).intersection(barrier).length > 4


def walls_of(level):
    return shapely.MultiLineString(
        [(w.start, w.end) for w in level.walls if w.status == "measured"]
    )


def paths_of(outcome):
    traces = (scan.pose.apply(scan.report.trace) for scan in outcome.scans)
    return [shapely.LineString(trace) for trace in traces if len(trace) > 1]


@pytest.mark.parametrize(
    ("group", "iou", "f1"),
    [("real offices", 0.84, 0.8), ("homes", 0.85, 0.8), ("drawn offices", 0.92, 0.94)],
)
def test_maps_keep_their_figures(shared_data, group, iou, f1):
    folder, *names = LABELLED[group]
    folders = [shared_data / folder / name for name in names]
    scores = [score_plan(map_recordings(one / "map.yaml").plan, Truth.read(one)) for one in folders]
    assert mean(score["space_iou"] for score in scores) >= iou, scores
    assert mean(score["space_f1"] for score in scores) >= f1, scores


def test_every_room_of_a_real_crowd_has_a_way_in(shared_data):
    """Some doors were shut in most walks, so those are only inferred."""
    maps = sorted((shared_data / "crowd/tango_floor").glob("*.yaml"))
    (level,) = map_recordings(maps, parallel=False).plan.levels
    entered = {name for way in (*level.doors, *level.openings) for name in way.connects}
    assert entered >= {space.id for space in level.spaces}
    assert {door.status for door in level.doors} == {"measured", "inferred"}


def test_the_grammar_changes_no_measured_wall(shared_data):
    folder = shared_data / "walks" / "corridor"
    plain = mapped(folder, settings={"grammar.enabled": False})
    right = learn_building([plain.plan])
    lines = [
        replace(moved(one, Pose2(0.7, 0.4, 0.05)), partitions=()) for one in right.reference_lines
    ]
    wrong = Building(
        Grammar((Rule("narrow", (1.7,), 0.6), Rule("wide", (7.9,), 0.4))), tuple(lines)
    )
    guided, misled = mapped(folder, building=right), mapped(folder, building=wrong)

    for other in guided, misled:
        assert faces_of(plain).hausdorff_distance(faces_of(other)) < 0.15


def faces_of(outcome):
    spaces = (space for space in outcome.plan.levels[0].spaces if space.status == "measured")
    return shapely.union_all([space.outline for space in spaces]).boundary
