import pytest
from shapely import box
from support.corrected import DOOR, Corrected, built, chain, walled_office

from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.export.lanes import lanes_of


def test_a_name_is_text_and_an_empty_one_clears_it(office):
    assert office.edit("name 'Room 1' 会议室 <b>")["room_1"].name == "会议室 <b>"
    assert office["room_1"].edited
    assert not office["room_2"].edited
    assert office.edit("name room_1 ''")["room_1"].name is None


def test_a_space_keeps_its_id_as_another_kind(office):
    assert office.edit("kind room_2 Hallway")["room_2"] in office.ground.hallways


def test_merging_leaves_no_wall_and_no_slit_and_joins_the_doors(office):
    wall = office.at(4.1, 5).id
    office.edit("name room_1 Lab", "merge room_2 room_1")
    assert office.message.endswith(f"gone: room_1, {wall}")
    whole = box(0, 2.2, 8.2, 7.2) - office["column_1"].outline
    assert (office["room_2"].outline ^ whole).area < 1e-6
    assert (office["room_2"].name, office["room_2"].status) == ("Lab", "measured")
    assert {*office["door_1"].connects} == {*office["door_2"].connects} == {"hallway_1", "room_2"}


def test_merging_across_a_door_removes_it(office):
    assert "door_1" not in office.edit("merge hallway_1 room_1").features
    assert office.at(3, 2.1).id == "hallway_1"


def test_spaces_that_meet_in_the_open_keep_their_walls_when_merged(office):
    office.edit("wall 0,4 2,4", "split room_1 2.5,4 3.5,4", "merge room_1 room_5")
    assert office.at(1, 4).length == pytest.approx(2)
    assert (office.area("room_1"), office.ground.openings) == (19.8, ())


def test_the_jambs_of_their_opening_do_not_stay_as_slits(office):
    office.edit("opening 4.1,2.6 4.1,6.8", "merge room_1 room_2")
    assert office.area("room_1") == 40.84


def test_a_guess_does_not_become_measured_by_a_merge_but_by_confirming_it(office):
    office.edit("merge room_2 room_3")
    assert office.message.endswith("inferred until you confirm it: room_2")
    assert (office["room_2"].status, office["room_2"].area_tolerance) == ("inferred", None)
    assert office.edit("confirm room_2")["room_2"].status == "measured"


def test_a_confirmed_room_has_firm_walls_and_asks_for_no_scan(office):
    office.edit("confirm room_3")
    assert (office["room_3"].status, office["room_3"].edited) == ("measured", True)
    assert {wall.status for wall in office.ground.walls} == {"measured"}
    assert office["room_3"].confidence == 0.5  # so much of its outline was seen
    assert office.ground.queries == ()


def test_a_split_runs_to_the_walls_and_draws_an_opening(office):
    walls = len(office.ground.walls)
    office.edit("name room_1 Lab", "split room_1 1,4 2,4")
    assert (office.area("room_1"), office.area("room_5")) == (12.8, 7.2)
    assert (office["room_1"].name, office["room_5"].name) == ("Lab", None)
    assert {*office["door_1"].connects} == {"hallway_1", "room_5"}
    assert {*office["opening_1"].connects} == {"room_1", "room_5"}
    assert len(office.ground.walls) == walls
    assert {"room_1", "room_5"} <= set(lanes_of(office.ground).waypoints.values())
    assert office.edit("remove opening_1").area("room_1") == 20


def test_a_ring_corridor_is_cut_one_arm_at_a_time():
    rings = (chain((a, a), (b, a), (b, b), (a, b), (a, a)) for a, b in ((0, 10), (2, 8)))
    level = built(Level(0, 0.0), [e for ring in rings for e in ring], {"a": (1, 1), "b": (5, 5)})
    ring = Corrected(Plan("map", (level,))).edit("split room_1 5,0.5 5,1.5")
    assert "still one space" in ring.message
    assert (ring.at(5, 1).connects, ring.area("room_1")) == (("room_1",), 57.6)
    ring.edit("split room_1 5,8.5 5,9.5")
    assert (ring.area("room_1"), ring.area("room_3")) == (28.8, 28.8)
    at_once = Corrected(Plan("map", (level,))).edit("split room_1 5,0.5 5,9.5")
    assert [at_once.area(id_) for id_ in ("room_1", "room_3")] == [28.8, 28.8]


def test_a_removed_room_takes_its_own_walls_and_its_query_along(office):
    office.edit("remove room_3")
    assert (office.ground.queries, office["door_3"].connects) == ((), ("hallway_1",))
    assert {wall.status for wall in office.ground.walls} == {"measured"}


@pytest.mark.parametrize(
    "words",
    [
        ["room 1,-0.2 5,-3"],
        ["room 1,-0.1 1,-3 5,-3 5,-0.1"],
        ["wall 1,-0.2 1,-3 5,-3 5,-0.2"],
        ["wall 1,-0.2 1,-3", "wall 5,-3 5,0", "wall 1,-3 5,-3"],
    ],
)
def test_walls_close_off_a_new_room_outside(office, words):
    office.edit(*words)
    assert (office["room_5"].outline ^ box(1, -3, 5, -0.2)).area < 1e-6
    assert office.area("hallway_1") == 24.8
    assert {*office.edit("door 2,0 3,0")["door_4"].connects} == {"hallway_1", "room_5"}


def test_a_room_is_closed_off_in_the_corner_of_another(office):
    office.edit("name room_1 Lab", "room 0,7.2 1.5,5")
    assert (office["room_5"].outline ^ box(0, 5.05, 1.45, 7.2)).area < 1e-6
    assert (office["room_1"].name, office["room_5"].name) == ("Lab", None)


def test_a_side_is_not_drawn_to_the_end_of_a_thick_wall_that_it_only_passes():
    office = Corrected(walled_office(*chain((-0.1, 3.5), (0.6, 3.5), half=0.3)))
    assert office.edit("room 1,2.2 3,3.95").area("room_5") == pytest.approx(1.9 * 1.7)


def test_a_room_closes_where_a_side_goes_on_from_a_wall_beside_it():
    office = Corrected(walled_office(*chain((1, 2.1), (1, 3))))
    assert office.edit("room 3,2.2 3,4 1.39,4 1.39,2.2").area("room_5") == pytest.approx(
        3.3, abs=0.1
    )


def test_a_room_drawn_over_others_makes_them_one_and_keeps_their_doors(office):
    office.edit("room 4.2,2.2 12.4,7.2")
    (room,) = {*office["door_2"].connects} - {"hallway_1"}
    assert room in office["door_3"].connects
    assert (office.area(room), office[room].status) == (40.84, "measured")


def test_a_room_fills_a_sealed_block():
    block = chain((1, 4), (3, 4), (3, 6.5), (1, 6.5), (1, 4))
    middles = {"room_1": (2, 3), "room_2": (5, 6), "room_3": (10, 6), "hallway_1": (1, 1)}
    office = Corrected(
        walled_office(*chain((1.5, 4), (2.4, 4), traits=DOOR), *block, middles=middles)
    )
    assert {*office.edit("room 1,4 3,6.5").at(2, 4).connects} == {"room_1", "room_5"}
