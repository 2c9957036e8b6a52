from dataclasses import replace

import numpy as np
import pytest
from shapely import MultiPolygon
from support.corrected import (
    MIDDLES,
    Corrected,
    assert_sound,
    chain,
    turned,
    walled_office,
)
from support.random_edits import random_edit
from support.small_office import small_survey

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Wall
from comnsense_ros.server.corrections import applying
from comnsense_ros.server.corrections.book import CorrectionBook
from comnsense_ros.server.corrections.features import shape_of
from comnsense_ros.survey import map_recordings

WORDS = [
    "name room_1 Kitchen",
    "kind room_2 hallway",
    "kind door_1 opening",
    "merge room_1 room_2",
    "split room_1 0,4 4,4",
    "confirm room_3",
    "wall 0,4 4,4",
    "wall 1,5 3,5",
    "room 1,0 5,-3",
    "door 4.1,3 4.1,4",
    "window 5,7.2 6,7.2",
    "column 1,5 1.5,5.5",
    "move @4.1,5 0.5",
    "move door_1 0.5",
    "corner 0,0 -1,-1",
    "thickness @4.1,5 0.3",
    "swing door_1 side",
    "keepout 1,5 3,6",
    "remove @4.1,5",
    "remove door_1",
    "remove room_3",
    "project Annex",
]


def without(name):
    return {other: at for other, at in MIDDLES.items() if other != name}


def test_points_lie_on_the_storey_given_or_on_that_of_the_id(office):
    office.edit("wall 0,2 8,2", level=1).edit("split room_4 0,5 4,5")
    assert [len(level.spaces) for level in office.outcome.plan.levels] == [4, 3]


@pytest.mark.parametrize("words", WORDS)
def test_undo_restores_the_plan(office, words):
    before = office.outcome.plan
    assert office.edit(words).outcome.plan != before
    assert office.edit("undo").outcome.plan == before


def test_undoing_the_first_of_two_moves_takes_that_move_back(office):
    wall = office.at(4.1, 5)
    office.edit(f"move {wall.id} 0.3", f"move {wall.id} 0.5", "undo 1")
    assert office[wall.id].ends == pytest.approx(wall.ends + 0.5 * wall.normal)
    assert office.redraw(walled_office())[wall.id].middle[0] == pytest.approx(
        4.1 + wall.normal[0] / 2
    )


def test_an_undo_that_changes_nothing_says_so(office):
    assert office.edit("name room_1 A", "name room_1 B", "undo 1").message.endswith("the same")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("paint room_1", "is no correction"),
        ("name room_9 Lab", "has no 'room_9'"),
        ("name wall_1 Lab", "does not apply to wall_1, a wall"),
        ("name room_1", "takes ID TEXT"),
        ("name room_1 a\x1bb", "cannot hold"),
        ("name room_1 " + "x" * 201, "200 characters"),
        ("kind room_1 garden", "not one of room, hallway"),
        ("kind room_1 door", "only be a room or hallway"),
        ("kind door_1 room", "only be a wall, door or opening"),
        ("merge room_1 room_1", "two different"),
        ("merge room_1 room_4", "one storey"),
        ("merge room_1 room_3", "not next to"),
        ("split room_1 5,3 5,6", "does not cut"),
        ("split room_1 0.05,3 0.05,6", "does not cut"),
        ("wall 1,5,2,5 3,3", "not a point"),
        ("wall 1,1", "takes X,Y X,Y"),
        ("wall " + "1,1 2,2 " * 51, "100 points"),
        ("wall 1,1 1,1", "apart"),
        ("wall nan,1 1,1", "not a number"),
        ("wall 1,1 1e7,1", "from the plan"),
        ("room 1,3 3,6 3,3 1,6", "corners in order"),
        ("door 1,5 2,5", "in no wall"),
        ("door 4.1,3 4.1,3.2", "wide"),
        ("window 1,5 2,5", "lies in a wall"),
        ("column 20,5 21,6", "in no space"),
        ("charger 4.1,5", "in no space"),
        ("charger 1,1 north", "not a number of degrees"),
        ("corner 2,5 3,5", "no corner"),
        ("move @4.1,5 0,5", "not a number"),
        ("move @4.1,5 0", "changes nothing"),
        ("move @4.1,5 5", "far side"),
        ("move @4.1,5 -5", "far side"),
        ("move @4.1,5 300", "check the unit"),
        ("move door_1 30", "leave its wall"),
        ("move window_1 -3", "leave its wall"),
        ("thickness @4.1,5 24", "0.7 m thick"),
        ("dismiss 1,1", "nothing there"),
        ("locate 0,0 98,9 12,0 48,9", "no place on the Earth"),
        ("locate 0,0 48,9 12,0 49,9", "apart in the plan"),
        ("date walker 03/04/2025", "2025-03-31"),
        ("date nobody 2025-03-04", "no contributor"),
        ("undo 7", "no correction '7'"),
    ],
)
def test_a_bad_correction_gets_one_line_and_changes_nothing(office, words, message):
    before = office.edit("name room_2 Lab").outcome
    with pytest.raises(CorrectionError, match=message) as caught:
        office.edit(words)
    assert "\n" not in str(caught.value)
    assert office.book.corrected(office.book.draft()) == before
    assert office.edit("split room_1 0,4 4,4").message.endswith(
        "2: split room_1 0,4 4,4; new: room_5, opening_1"
    )


@pytest.mark.parametrize(
    "points", ["'0, 4' '4, 4'", "0, 4 4, 4", "(0,4) (4,4)", "\u22120,4.0 +4,4m"]
)
def test_points_may_be_typed_in_many_ways(office, points):
    assert office.edit(f"split room_1 {points}").area("room_5") == 7.2


@pytest.mark.parametrize("words", [*WORDS, "charger 1,1 30"])
def test_a_correction_follows_its_scans(words):
    scans, motion = small_survey().scans, Pose2(30, -7, 1.0)
    office = Corrected(walled_office(), scans).edit(words)
    before = office.features
    office.redraw(
        turned(walled_office(), motion), [replace(s, pose=motion @ s.pose) for s in scans]
    )
    assert (office.problems, office.features.keys()) == ([None], before.keys())
    for id_, feature in before.items():
        middle = motion.place(shape_of(feature).centroid.coords[0])
        assert shape_of(office[id_]).centroid.coords[0] == pytest.approx(middle, abs=0.01)


def test_a_correction_that_no_longer_fits_is_reported_and_applies_again_later(office):
    office.edit("name room_1 Lab", "name room_2 Store")
    office.redraw(walled_office(middles=without("room_1")))
    assert office.problems == ["room_1 is no longer in the plan", None]
    assert office.redraw(walled_office())["room_1"].name == "Lab"


def test_undoing_a_split_leaves_the_name_of_its_part_reported(office):
    office.edit("split room_1 0,4.6 4,4.6", "name room_5 Lab", "undo 1")
    assert (office.problems, office["room_1"].name) == (["room_5 is no longer in the plan"], None)


@pytest.mark.parametrize("words", ["split room_1 0,4 4,4", "wall 0,4 4,4", "room 0,2.2 4,4"])
def test_a_room_keeps_its_id_and_name_when_scans_bear_the_correction_out(office, words):
    office.edit(words, "name room_5 Lab")
    seen = chain((-0.1, 4.02), (4.1, 4.02), half=0.05)
    office.redraw(walled_office(*seen, middles=MIDDLES | {"new": (2, 3)}))
    assert office.problems == [None, None]
    assert (office["room_5"].name, office.area("room_5"), office.area("room_1")) == (
        "Lab",
        7.08,
        12.52,
    )


@pytest.mark.parametrize("words", [["wall 0,4 4,4"], ["wall 1,4 4,4", "door 0,4 1,4"]])
def test_a_room_stays_parted_when_it_grows_past_the_end_of_the_wall(office, words):
    office.edit(*words, "name room_5 Lab").redraw(walled_office(left=-1))
    assert not any(office.problems)
    assert (office["room_5"].name, office.area("room_5")) == ("Lab", pytest.approx(8.8, abs=0.1))
    assert_sound(office.ground)


def test_a_parted_room_keeps_its_id_when_its_other_part_joins_a_neighbour(office):
    office.edit("wall 0,4 4,4", "name room_1 Lab")
    joined = Corrected(walled_office()).edit("merge hallway_1 room_1").outcome.plan
    office.redraw(joined)
    assert (office.problems, office["room_1"].name) == ([None, None], "Lab")
    assert (office.area("room_1"), office.area("hallway_1")) == (12.6, 32.6)


def test_a_merged_room_keeps_its_id_when_scans_bear_the_merge_out(office):
    office.edit("merge room_2 room_1").redraw(
        walled_office(middles=without("room_2"), partition=None)
    )
    assert (office.problems, office.area("room_2")) == ([None], 40.84)


def test_a_moved_wall_stays_where_it_was_put_and_a_removed_one_stays_away(office):
    wall = office.at(4.1, 5)
    office.edit(f"move {wall.id} 0.2", "remove @8.3,5").redraw(walled_office(partition=4.05))
    assert office[wall.id].ends == pytest.approx(wall.ends + 0.2 * wall.normal)
    assert not isinstance(office.at(8.3, 5), Wall)


def test_a_moved_door_stays_and_a_removed_one_fits_when_scans_no_longer_show_them(office):
    moved = office.edit("move door_1 0.3", "remove door_2")["door_1"]
    office.redraw(walled_office(doors=()))
    assert office.problems == [None, None]
    assert [door.id for door in office.ground.doors] == ["door_1"]
    assert office["door_1"].middle == pytest.approx(moved.middle)


def test_another_process_makes_an_edit_without_replaying_the_earlier_ones(office, monkeypatch):
    office.book.store_draft()
    expected = office.edit("move @4.1,5 0.5", "wall 0,4 3,4", "name room_1 Lab").outcome
    office.edit("undo")
    monkeypatch.setattr(applying, "_ACTIONS", {"name": applying._ACTIONS["name"]})
    office.book = CorrectionBook(office.store)
    assert office.edit("name room_1 Lab").outcome.plan == expected.plan
    assert office.problems == [None] * 3


def test_a_draft_that_an_older_release_stored_is_not_edited(office):
    office.book.store_draft()
    record = office.store.fact("draft")
    del record["layout"]
    office.store.put_fact("draft", record)
    assert CorrectionBook(office.store).draft() is None


def edit_at_random(plan, seed, count):
    survey, rng, done = Corrected(plan), np.random.default_rng(seed), 0
    first = survey.outcome.plan
    for _ in range(count):
        action, words = random_edit(survey.ground, survey.outcome.corrections, rng)
        try:
            done += bool(survey.edit(" ".join([action, *words])))
        except CorrectionError as error:
            assert "cannot be computed" not in str(error)
    assert done > count / 3
    last = survey.outcome
    again = survey.redraw(plan).outcome
    assert (again.plan, again.corrections) == (last.plan, last.corrections)
    for one in last.corrections:  # the oldest first, so that the later ones must do without it
        survey.book.edit("undo", [str(one.number)], 0)
    assert survey.book.corrected(survey.book.draft()).plan == first


@pytest.mark.parametrize("seed", range(3))
def test_random_corrections_keep_a_building_and_undoing_them_gives_the_first_plan(seed):
    edit_at_random(turned(walled_office(), Pose2(0.3, -0.2, 0.4 * seed)), seed, 16)


@pytest.mark.parametrize("name", ["maps/freiburg052/map.yaml", "homes/tango_a/map.yaml"])
def test_so_do_hundreds_on_real_plans(shared_data, tmp_path, name):
    plan = map_recordings(shared_data / name, tmp_path).plan
    (level,) = plan.levels
    plan = replace(
        plan, levels=(replace(level, queries=(), seen_floor=MultiPolygon()),)
    )  # for speed
    for seed in range(12):
        edit_at_random(plan, seed, 9)
