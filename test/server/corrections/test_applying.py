from dataclasses import replace

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import LineString, box
from support.corrected import Corrected
from support.small_office import moved, small_office, small_survey

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Space, Wall
from comnsense_ros.export.lanes import lanes_of
from comnsense_ros.export.occupancy import FREE, OCCUPIED, occupancy_of
from comnsense_ros.export.plan_json import plan_from_json, plan_to_json
from comnsense_ros.server.corrections.features import features_of

WORDS = [
    "name room_1 Kitchen",
    "kind room_2 hallway",
    "merge room_1 room_2",
    "split room_1 0,4 4,4",
    "wall 0,4 4,4",
    "wall 1,5 3,5",
    "door 4.1,3 4.1,4",
    "move wall_5 0.5",
    "move door_1 1",
    "remove wall_5",
    "remove door_1",
    "remove room_3",
    "project Annex",
]


@pytest.fixture
def office():
    return Corrected(small_office())


def ground_with(**changes):
    plan = small_office()
    return replace(plan, levels=(replace(plan.levels[0], **changes), plan.levels[1]))


def cell(level, x, y):
    grid = occupancy_of(level)
    return grid.cells[int((y - grid.origin[1]) / 0.05), int((x - grid.origin[0]) / 0.05)]


def test_a_name_is_text_and_an_empty_one_clears_it(office):
    assert office.edit("name 'Room 1' 会议室 <b>")["room_1"].name == "会议室 <b>"
    assert office["room_1"].edited
    assert not office["room_2"].edited
    assert office.edit("name room_1 ''")["room_1"].name is None


def test_a_space_keeps_its_id_as_another_kind(office):
    assert office.edit("kind room_2 Hallway")["room_2"] in office.ground.hallways


def test_merging_takes_the_wall_away_and_joins_the_doors(office):
    office.edit("name room_1 Lab", "merge room_2 room_1")
    assert office.message.endswith("gone: room_1, wall_5")
    assert (office.area("room_2"), office["room_2"].name) == (40.84, "Lab")
    assert office["door_1"].connects == office["door_2"].connects == ("hallway_1", "room_2")
    assert cell(office.ground, 4.1, 5) == FREE


def test_merging_across_a_door_removes_it(office):
    assert "door_1" not in office.edit("merge hallway_1 room_1").features
    assert office["door_2"].connects == ("hallway_1", "room_2")
    assert office["wall_8"].start[0] == pytest.approx(4.0, abs=0.15)


def test_spaces_that_meet_in_the_open_keep_their_walls_when_merged(office):
    office.edit("wall 0,4 2,4", "split room_1 2.5,4 3.5,4", "merge room_1 room_5")
    assert office["wall_19"].length == 2
    assert office.area("room_1") == 19.8


def test_a_split_runs_to_the_edges_and_draws_no_wall(office):
    office.edit("name room_1 Lab", "split room_1 1,4 2,4")
    assert (office.area("room_1"), office.area("room_5")) == (12.8, 7.2)
    assert (office["room_1"].name, office["room_5"].name) == ("Lab", None)
    assert office["door_1"].connects == ("hallway_1", "room_5")
    assert len(office.ground.walls) == 12
    assert {"room_1", "room_5"} <= set(lanes_of(office.ground).waypoints.values())


def test_a_wall_across_a_room_parts_it_even_if_it_falls_short(office):
    office.edit("wall 0.1,4 3.9,4")
    assert (office.area("room_1"), office.area("room_5")) == (12.6, 7.0)
    assert cell(office.ground, 2, 4) == OCCUPIED


def test_a_wall_and_a_door_in_its_gap_part_a_room_together(office):
    assert "room_5" not in office.edit("wall 0,4 3,4").features
    assert set(office.edit("door 3,4 4,4")["door_4"].connects) == {"room_1", "room_5"}


def test_a_wall_along_an_edge_faces_the_floor_and_takes_none_of_it(office):
    wall = office.edit("wall 8.4,7.2 12.4,7.2")["wall_19"]
    assert (wall.start, wall.thickness, office.area("room_3")) == ((12.4, 7.2), 0, 20.0)


def test_a_wall_over_a_door_closes_it(office):
    assert "door_1" not in office.edit("wall 1,2.1 1.9,2.1").features
    assert cell(office.ground, 1.5, 2.1) == OCCUPIED


def test_a_door_snaps_to_its_wall_and_opens_it(office):
    door = office.edit("door 4.3,3 4.25,3.9")["door_4"]
    assert door.ends.ravel() == pytest.approx([4.1, 3, 4.1, 3.9])
    assert door.connects == ("room_1", "room_2")
    assert [office[id_].length for id_ in ("wall_5", "wall_19")] == pytest.approx([3.3, 0.8])
    assert cell(office.ground, 4.1, 3.5) == FREE


def test_a_door_across_a_hallway_parts_it_and_leaves_no_wall_when_removed(office):
    assert set(office.edit("door 7,0 7,2")["door_4"].connects) == {"hallway_1", "hallway_2"}
    assert office["door_3"].connects == ("hallway_2", "room_3")
    assert len(office.edit("remove door_4").ground.walls) == 12


def test_a_removed_door_is_walled_up(office):
    assert cell(office.edit("remove door_1").ground, 1.5, 2.1) == OCCUPIED


def test_a_door_moves_along_its_wall(office):
    assert office.edit("move door_1 1.5")["door_1"].ends[:, 0] == pytest.approx([2.5, 3.4])
    assert [cell(office.ground, x, 2.1) for x in (1.5, 3)] == [OCCUPIED, FREE]
    assert office.edit("move door_1 1.6")["door_1"].connects == ("room_2", "hallway_1")


def test_a_wall_moves_to_its_left_and_both_areas_follow(office):
    assert office.edit("move wall_5 0.5")["wall_5"].start == pytest.approx((3.6, 2.2))
    assert (office.area("room_1"), office.area("room_2")) == (17.5, 22.34)


def test_a_wall_moves_with_its_door_and_the_walls_that_meet_it(office):
    office.edit("door 4.1,3 4.1,3.9", "move wall_5 -0.3", "move wall_4 -1")
    assert {round(office[id_].start[0], 3) for id_ in ("wall_5", "wall_19", "door_4")} == {4.4}
    assert office["wall_3"].start == pytest.approx((0, 8.2))
    assert office["wall_5"].end == pytest.approx((4.4, 8.2))
    assert office.area("room_1") == 25.8


def test_without_their_wall_two_rooms_meet_in_the_open(office):
    office.edit("remove wall_5")
    assert office["room_1"].outline.distance(office["room_2"].outline) < 1e-6
    assert cell(office.ground, 4.1, 5) == FREE


def test_removing_a_free_standing_wall_gives_its_floor_back(office):
    assert office.edit("wall 1,5 3,5").area("room_1") == 19.8
    assert office.edit("remove wall_19").area("room_1") == 20.0


def test_a_removed_room_takes_its_query_along(office):
    office.edit("remove room_3")
    assert (office.ground.queries, office["door_3"].connects) == ((), ("hallway_1",))


def test_points_lie_on_the_storey_given_or_on_that_of_the_id(office):
    office.edit("wall 0,2 8,2", level=1).edit("split room_4 0,5 4,5")
    assert [len(level.spaces) for level in office.outcome.plan.levels] == [4, 3]


@pytest.mark.parametrize("words", WORDS)
def test_undo_restores_the_plan(office, words):
    before = office.outcome.plan
    assert office.edit(words).outcome.plan != before
    assert office.edit("undo").outcome.plan == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("paint room_1", "is no correction"),
        ("name room_9 Lab", "has no 'room_9'"),
        ("name wall_1 Lab", "does not apply to wall_1, a wall"),
        ("name room_1", "takes ID TEXT"),
        ("name room_1 a\x1bb", "cannot hold"),
        ("name room_1 " + "x" * 201, "200 characters"),
        ("kind room_1 garden", "room or hallway"),
        ("merge room_1 room_1", "two different"),
        ("merge room_1 room_4", "one storey"),
        ("merge room_1 room_3", "not next to"),
        ("split room_1 5,3 5,6", "does not cut"),
        ("wall 1,5,2,5 3,3", "not a point"),
        ("wall 1,1 1,1", "apart"),
        ("wall nan,1 1,1", "not a number"),
        ("wall 1,1 1e7,1", "from the plan"),
        ("door 1,5 2,5", "in no wall"),
        ("door 4.1,3 4.1,3.2", "wide"),
        ("move wall_5 0,5", "not a number"),
        ("move wall_5 0", "changes nothing"),
        ("move wall_5 5", "far side"),
        ("move wall_5 300", "check the unit"),
        ("move door_1 -3", "leave its wall"),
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
        "2: split room_1 0,4 4,4; new: room_5"
    )


@pytest.mark.parametrize(
    "points", ["'0, 4' '4, 4'", "0, 4 4, 4", "(0,4) (4,4)", "\u22120,4.0 +4,4m"]
)
def test_points_may_be_typed_in_many_ways(office, points):
    assert office.edit(f"split room_1 {points}").area("room_5") == 7.2


@pytest.mark.parametrize("words", WORDS)
def test_a_correction_follows_its_scans(words):
    survey, motion = small_survey(), Pose2(30, -7, 1.0)
    office = Corrected(survey.plan, survey.scans).edit(words)
    expected = dict(features_of_plan(moved(office.outcome.plan, motion)))
    scans = tuple(replace(scan, pose=motion @ scan.pose) for scan in survey.scans)
    office.redraw(moved(survey.plan, motion), scans)
    assert office.problems == [None]
    found = dict(features_of_plan(office.outcome.plan))
    assert found.keys() == expected.keys()
    assert all(found[id_].hausdorff_distance(expected[id_]) < 0.01 for id_ in found)


def features_of_plan(plan):
    for level in plan.levels:
        for _, one in features_of(level):
            yield one.id, getattr(one, "outline", None) or LineString(one.ends)


def test_a_correction_that_no_longer_fits_is_reported_and_applies_again_later(office):
    office.edit("name room_1 Lab", "name room_2 Store")
    office.redraw(ground_with(spaces=small_office().levels[0].spaces[1:]))
    assert office.problems == ["room_1 is no longer in the plan", None]
    assert office.redraw(small_office())["room_1"].name == "Lab"


def test_undoing_a_split_leaves_the_name_of_its_part_reported(office):
    office.edit("split room_1 0,4.6 4,4.6", "name room_5 Lab", "undo 1")
    assert (office.problems, office["room_1"].name) == (["room_5 is no longer in the plan"], None)


@pytest.mark.parametrize("words", ["split room_1 0,4 4,4", "wall 0,4 4,4"])
def test_a_room_keeps_its_id_and_name_when_scans_bear_the_correction_out(office, words):
    office.edit(words, "name room_5 Lab")
    ground = small_office().levels[0]
    halves = Space("a", "room", box(0, 2.2, 4, 3.95)), Space("b", "room", box(0, 4.05, 4, 7.2))
    seen = Wall((0, 4.02), (4, 4.02), "c", thickness=0.1)
    office.redraw(ground_with(spaces=(*halves, *ground.spaces[1:]), walls=(*ground.walls, seen)))
    assert office.problems == [None, None]
    assert (office["room_5"].name, office.area("room_5"), office.area("room_1")) == ("Lab", 7, 12.6)
    assert len(office.ground.walls) == 13


@pytest.mark.parametrize("words", [["wall 0,4 4,4"], ["wall 1,4 4,4", "door 0,4 1,4"]])
def test_a_room_stays_parted_when_it_grows_past_the_end_of_the_wall(office, words):
    office.edit(*words, "name room_5 Lab")
    room, *others = small_office().levels[0].spaces
    office.redraw(ground_with(spaces=(replace(room, outline=box(-1, 2.2, 4, 7.2)), *others)))
    assert not any(office.problems)
    assert (office["room_5"].name, office.area("room_5")) == ("Lab", pytest.approx(8.8, abs=0.1))


def test_a_parted_room_keeps_its_id_when_its_other_part_joins_a_neighbour(office):
    office.edit("wall 0,4 4,4", "name room_1 Lab")
    _, second, third, hallway = small_office().levels[0].spaces
    joined = replace(hallway, outline=hallway.outline | box(0, 2, 4, 7.2))
    office.redraw(ground_with(spaces=(second, third, joined)))
    assert (office.problems, office["room_1"].name) == ([None, None], "Lab")
    assert (office.area("room_1"), office.area("hallway_1")) == (12.6, 32.6)


def test_a_merged_room_keeps_its_id_when_scans_bear_the_merge_out(office):
    office.edit("merge room_2 room_1")
    ground = small_office().levels[0]
    office.redraw(
        ground_with(spaces=(Space("a", "room", box(0, 2.2, 8.2, 7.2)), *ground.spaces[2:]))
    )
    assert (office.problems, office.area("room_2")) == ([None], 41.0)


def test_a_moved_wall_stays_where_it_was_put_and_a_removed_one_stays_away(office):
    office.edit("move wall_5 0.2", "remove wall_1")
    walls = small_office().levels[0].walls
    halves = Wall((0, 0.02), (5, 0.02), "a"), Wall((5, 0), (12.4, 0), "b")
    nearer = replace(walls[4], start=(4.05, 2.2), end=(4.05, 7.2))
    office.redraw(ground_with(walls=(*halves, *walls[1:4], nearer, *walls[5:])))
    assert office["wall_5"].start == pytest.approx((3.9, 2.2))
    assert len(office.ground.walls) == 11


def test_a_moved_door_stays_and_a_removed_one_fits_when_scans_no_longer_show_them(office):
    office.edit("move door_1 0.3", "remove door_2")
    office.redraw(ground_with(doors=()))
    assert office.problems == [None, None]
    assert [(door.id, door.start) for door in office.ground.doors] == [("door_1", (1.3, 2.1))]


@settings(max_examples=40)
@given(st.data())
def test_any_series_of_corrections_gives_a_sound_plan(data):
    office = Corrected(moved(small_office(), Pose2(0.3, -0.2, 0.04)))
    point = st.builds("{},{}".format, *(st.integers(-2, n).map(lambda k: k / 2) for n in (26, 16)))
    for _ in range(6):
        ids = st.sampled_from([one.id for _, one in features_of(office.ground)])
        spaces = st.sampled_from([one.id for one in office.ground.spaces] or ["none"])
        words = st.one_of(
            st.builds("merge {} {}".format, spaces, spaces),
            st.builds("split {} {} {}".format, spaces, point, point),
            st.builds("{} {} {}".format, st.sampled_from(["wall", "door"]), point, point),
            st.builds("move {} {}".format, ids, st.sampled_from([-1, -0.2, 0.05, 0.7])),
            st.builds("remove {}".format, ids),
        )
        try:
            office.edit(data.draw(words))
        except CorrectionError:
            continue
    plan, outlines = office.outcome.plan, [space.outline for space in office.ground.spaces]
    assert not any(office.problems)
    assert plan_to_json(plan_from_json(plan_to_json(plan)))  # it refuses bad outlines and twin ids
    assert sum(one.area for one in outlines) - shapely.union_all(outlines).area < 0.05
    known = {space.id for space in office.ground.spaces}
    assert all(len(known & {*door.connects}) == len(door.connects) for door in office.ground.doors)
