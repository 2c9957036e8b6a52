import json
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from shapely import LineString, MultiLineString, affinity, box, extract_unique_points

from comnsense_ros.cli.main import main
from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.model.plan import Door, Level, Plan, Space, Wall
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.scoring import Truth, score_plan
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.export.plan_json import plan_to_json, read_plan

TWO_ROOMS = Level(
    0,
    0.0,
    spaces=(Space("a", "room", box(0, 0, 4, 4)), Space("b", "room", box(4.2, 0, 8.2, 4))),
    walls=(Wall((0, 0), (4, 0), "south"), Wall((4.1, 0), (4.1, 3), "between", thickness=0.2)),
    doors=(Door((4.1, 3), (4.1, 4), "door", ("a", "b")),),
)


def plan_of(*levels):
    return Plan("map", levels)


def scored(*levels, truth=(TWO_ROOMS,)):
    document = json.loads(plan_to_json(plan_of(*truth)))
    return score_plan(plan_of(*levels), Truth.from_document(document))


def test_a_plan_is_perfect_against_itself():
    figures = scored(TWO_ROOMS)
    assert (figures.pop("rooms"), figures.pop("wall_error_m")) == (2, 0)
    assert set(figures.values()) == {1}


def test_an_empty_plan_scores_nothing():
    figures = scored()
    assert figures["room_f1"] == figures["wall_recall"] == figures["door_f1"] == 0


def test_a_missed_room_and_a_shifted_wall():
    shifted = Wall((0, 0.15), (4, 0.15), "south")
    figures = scored(
        replace(TWO_ROOMS, spaces=TWO_ROOMS.spaces[:1], walls=(shifted, TWO_ROOMS.walls[1]))
    )
    assert (figures["room_f1"], figures["room_iou"]) == (0.667, 0.5)
    assert (figures["wall_recall"], figures["wall_completeness"]) == (1, 0.6)
    assert figures["wall_error_m"] == 0.06


def test_a_face_drawn_twice_is_right_once():
    south = TWO_ROOMS.walls[0]
    twice = replace(TWO_ROOMS, walls=(south, replace(south, id="again")))
    assert scored(twice)["wall_correctness"] == 0.5


def test_storeys_are_scored_apart_and_pooled():
    moved = tuple(replace(room, id=f"{room.id}2") for room in TWO_ROOMS.spaces)
    upstairs = Level(1, 3.0, spaces=moved)
    assert scored(TWO_ROOMS, upstairs, truth=(TWO_ROOMS, upstairs))["room_f1"] == 1
    assert scored(TWO_ROOMS, truth=(TWO_ROOMS, upstairs))["room_recall"] == 0.5
    with pytest.raises(StorageError, match="levels"):
        scored(TWO_ROOMS, upstairs)


def test_overlapping_spaces_get_no_score():
    spaces = (*TWO_ROOMS.spaces, Space("c", "room", box(1, 1, 2, 2)))
    with pytest.raises(StorageError, match="a and c overlap"):
        scored(replace(TWO_ROOMS, spaces=spaces))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"features": []}',
        '{"features": [{"properties": {"kind": "room"}}]}',
        '{"features": [{"properties": {"kind": "room"}, "geometry": {"type": "Polygon", '
        '"coordinates": [[[0, 0], [1, 1], [1, 0], [0, 1], [0, 0]]]}}]}',
        '{"features": [{"properties": {"kind": "room"}, "geometry": {"type": "Point", '
        '"coordinates": [0, 0]}}]}',
    ],
)
def test_a_bad_truth_file_gets_one_line(tmp_path, capsys, text):
    (tmp_path / "plan.json").write_text(plan_to_json(plan_of(TWO_ROOMS)))
    (tmp_path / "truth.json").write_text(text)
    assert main(["score", str(tmp_path), str(tmp_path)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "truth.json: not a true plan" in line


def test_the_command_prints_json_and_draws(tmp_path, capsys):
    plan, picture = tmp_path / "plan.json", tmp_path / "both.png"
    plan.write_text(plan_to_json(plan_of(TWO_ROOMS)))
    assert main(["score", str(plan), str(plan), "--picture", str(picture)]) == 0
    assert json.loads(capsys.readouterr().out)["door_f1"] == 1
    assert picture.read_bytes().startswith(b"\x89PNG")


def spoilt(plan, rng):
    """The plan with features dropped, shrunk, moved, doubled and called inferred."""

    def jolt(line, spread):
        start, end = line.ends + rng.normal(0, spread, (2, 2))
        return replace(line, start=tuple(start), end=tuple(end))

    def shrink(space):
        factor = math.sqrt(rng.uniform(0.35, 1))
        outline = affinity.scale(space.outline, factor, 1).intersection(space.outline)
        status = "inferred" if rng.random() < 0.25 else "measured"
        kept = outline if outline.geom_type == "Polygon" and outline.area else space.outline
        return replace(space, outline=kept, status=status)

    level = plan.levels[0]
    spaces = [shrink(space) for space in level.spaces if rng.random() < 0.85]
    walls = [
        replace(jolt(wall, 0.08), id=f"{wall.id}_{copy}", thickness=rng.choice([0, 0, 0.14]))
        for wall in level.walls
        for copy in range(rng.choice([0, 1, 1, 1, 2]))
    ]
    doors = [jolt(door, 0.25) for door in level.doors]
    return plan_of(Level(0, 0.0, tuple(spaces), tuple(walls), tuple(doors)))


@pytest.mark.parametrize(
    "name", ["walks/corridor", "walks/half_visited", "real/freiburg079", "real/hololens_lounge", ""]
)
def test_agrees_with_the_acceptance_scorer(shared_data, tmp_path, name):
    scorer = shared_data.parent / "acceptance" / "score.py"
    if not scorer.exists():
        pytest.skip(f"there is no {scorer}")
    truth = shared_data / name / "truth.json"
    if not name:
        truth = tmp_path / "truth.json"
        truth.write_text(json.dumps(simulate(plan_from_grammar(), visited=0.6).truth()))
    plan = spoilt(read_plan(truth), np.random.default_rng(1))
    (tmp_path / "plan.json").write_text(plan_to_json(plan))
    theirs = subprocess.check_output([sys.executable, scorer, tmp_path / "plan.json", truth])
    assert score_plan(plan, Truth.read(truth)) == pytest.approx(json.loads(theirs), abs=0.0011)


def truth_of(*features, **marks):
    entries = [
        {"geometry": shape.__geo_interface__, "properties": {"kind": kind, "entered": entered}}
        for kind, shape, entered in features
    ]
    return Truth.from_document({"features": entries, **marks})


def test_spaces_are_clipped_to_the_labelled_floor_and_scraps_are_not_required():
    labels = [box(0, 0, 4, 2), box(4.2, 0, 6.2, 4), box(6.2, 0, 8.2, 3), box(20, 0, 21, 1)]
    truth = truth_of(*(("space", label, label.area > 2) for label in labels))
    figures = score_plan(plan_of(TWO_ROOMS), truth)
    assert (figures["spaces"], figures["space_f1"]) == (3, 0.8)
    assert figures["space_iou"] == round((1 + 8 / 14) / 3, 3)


@pytest.mark.parametrize("own_frame", [False, True])
def test_a_plan_in_its_own_frame_is_fitted_to_the_returns(own_frame):
    faces = MultiLineString([[(0, 0), (4, 0)], [(4, 0), (4, 3)], [(4.2, 0), (4.2, 3)]])
    returns, path = (
        affinity.translate(affinity.rotate(shape, 8, origin=(0, 0)), 0.4, -0.7)
        for shape in (extract_unique_points(faces.segmentize(0.05)), LineString([(1, 2), (11, 2)]))
    )
    truth = truth_of(("returns", returns, True), ("path", path, False), own_frame=own_frame)
    figures = score_plan(plan_of(TWO_ROOMS), truth)
    assert (figures["wall_support"] == 1) == own_frame
    if own_frame:
        assert figures["path_covered"] == pytest.approx(0.75, abs=0.02)
