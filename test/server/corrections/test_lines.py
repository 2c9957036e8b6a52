import numpy as np
import pytest
from shapely import box
from support.corrected import MIDDLES, Corrected, chain, walled_office

from comnsense_ros.core.model.plan import Door, Passage, Wall
from comnsense_ros.export.occupancy import FREE, OCCUPIED, occupancy_of


def cell(level, x, y):
    grid = occupancy_of(level)
    return grid.cells[int((y - grid.origin[1]) / 0.05), int((x - grid.origin[0]) / 0.05)]


def move(office, at, to):
    """Move the line at one point so that it passes through another."""
    line = office.at(*at)
    way = line.direction if isinstance(line, Door) else line.normal
    return office.edit(f"move {line.id} {np.subtract(to, at) @ way:.3f}")


def test_a_wall_across_a_room_parts_it_even_if_it_falls_short(office):
    office.edit("wall 0.1,4 3.9,4")
    assert (office.area("room_1"), office.area("room_5")) == (12.6, 7.0)
    assert cell(office.ground, 2, 4) == OCCUPIED


def test_a_wall_and_a_door_in_its_gap_part_a_room_together(office):
    assert "room_5" not in office.edit("wall 0,4 3,4").features
    assert set(office.edit("door 3,4 4,4")["door_4"].connects) == {"room_1", "room_5"}


def test_a_wall_over_a_guess_makes_it_firm_and_takes_no_floor(office):
    assert office.edit("wall 8.4,7.2 12.4,7.2").at(10, 7.2).status == "measured"
    assert office.area("room_3") == 20.0


@pytest.mark.parametrize("words", ["wall 1,2.1 1.9,2.1", "remove door_1", "kind door_1 wall"])
def test_a_door_is_walled_up_and_its_wall_is_one_again(office, words):
    assert "door_1" not in office.edit(words).features
    assert office.at(0.5, 2.1) is office.at(1.5, 2.1) is office.at(3, 2.1)
    assert cell(office.ground, 1.5, 2.1) == OCCUPIED


def test_a_door_snaps_to_its_wall_whose_longer_part_keeps_the_id(office):
    wall = office.at(4.1, 6).id
    door = office.edit("door 4.3,3 4.25,3.9")["door_4"]
    assert door.ends.ravel() == pytest.approx([4.1, 3, 4.1, 3.9])
    assert {*door.connects} == {"room_1", "room_2"}
    assert office.at(4.1, 6).id == wall != office.at(4.1, 2.5).id
    assert cell(office.ground, 4.1, 3.5) == FREE


def test_a_door_across_a_hallway_parts_it_and_leaves_an_opening_when_removed(office):
    assert set(office.edit("door 7,0 7,2")["door_4"].connects) == {"hallway_1", "hallway_2"}
    assert {*office["door_3"].connects} == {"hallway_2", "room_3"}
    assert isinstance(office.edit("remove door_4").at(7, 1), Passage)


def test_a_gap_becomes_a_door_an_opening_or_a_wall(office):
    office.edit("opening 4.1,3 4.1,5")
    for word, kind in ("door", Door), ("opening", Passage), ("wall", Wall):
        assert isinstance(office.edit(f"kind @4.1,4 {word}").at(4.1, 4), kind)
        assert (office.area("room_1"), office.area("room_2")) == (20, 19.84)
    assert office.at(4.1, 4).length == pytest.approx(5)


def test_a_door_moves_along_its_wall_and_into_the_next_room(office):
    assert sorted(move(office, (1.5, 2.1), (3, 2.1))["door_1"].ends[:, 0]) == pytest.approx(
        [2.5, 3.4]
    )
    assert [cell(office.ground, x, 2.1) for x in (1.5, 3)] == [OCCUPIED, FREE]
    assert {*move(office, (3, 2.1), (7, 2.1))["door_1"].connects} == {"room_2", "hallway_1"}


def test_a_wall_moves_to_its_left_and_both_areas_follow(office):
    wall = office.at(4.1, 5)
    moved = office.edit(f"move {wall.id} 0.5")[wall.id]
    assert moved.ends == pytest.approx(wall.ends + 0.5 * wall.normal)
    assert office.area("room_1") == pytest.approx(20 + 2.5 * wall.normal[0])
    assert office.area("room_1") + office.area("room_2") == pytest.approx(39.84)


def test_a_wall_moves_with_its_doors_and_windows_and_the_walls_that_meet_it(office):
    ids = office.edit("door 4.1,3 4.1,3.9").features.keys()
    move(move(office, (4.1, 5), (4.4, 5)), (2, 7.2), (2, 8.2))
    assert office["door_4"].ends[:, 0] == pytest.approx(4.4)
    assert office["window_1"].ends.ravel() == pytest.approx([1, 8.2, 2, 8.2])
    assert (office["room_1"].outline ^ box(0, 2.2, 4.3, 8.2)).area < 1e-6
    assert office.at(0, 8) is office.at(0, 1)
    assert ids <= office.features.keys()


def test_a_door_that_a_wall_moves_past_opens_into_the_other_room(office):
    assert {*move(office, (4.1, 5), (7, 5))["door_2"].connects} == {"hallway_1", "room_1"}


def test_a_wall_that_is_moved_into_a_room_leaves_no_stub_behind(office):
    move(office, (3, 2.1), (3, 3))
    assert office.at(4.1, 2.5).id == "hallway_1"
    assert office.area("room_1") == 16.4


def test_a_moved_part_wall_takes_no_floor(office):
    assert office.edit("wall 0,4 2,4").area("room_1") == 19.8
    assert move(office, (1, 4), (1, 6)).area("room_1") == 19.8
    assert office.at(1, 5).id == "room_1" and isinstance(office.at(1, 6), Wall)


def test_a_wall_that_is_moved_flush_with_the_next_leaves_no_step(office):
    move(move(office, (2, 7.2), (2, 6)), (2, 6), (2, 7.2))
    assert office.area("room_1") == 20
    assert len(office.ground.walls) == len(walled_office().levels[0].walls)


def test_a_corner_moves_and_its_walls_turn(office):
    walls = {wall.id for wall in office.ground.walls}
    office.edit("corner 0,0 -1,-1")
    assert office["hallway_1"].outline.bounds[:2] == pytest.approx((-1, -1), abs=0.08)
    assert office.area("room_1") == 20
    assert walls <= office.features.keys()


def test_the_end_of_a_wall_slides_along_the_wall_that_it_meets(office):
    office.edit("corner 4.1,7.2 3.1,7.21")
    assert office.area("room_1") == pytest.approx(17.5, abs=0.02)
    assert office.at(2, 7.2) is office.at(7, 7.2)


def test_a_free_end_is_drawn_out_or_pushed_back(office):
    assert office.edit("wall 0,4 2,4", "corner 2,4 3,4").area("room_1") == 19.7
    assert office.edit("corner 3,4 1,4").area("room_1") == 19.9


def test_a_partition_thickens_about_its_centre_and_an_outer_wall_outwards(office):
    assert office.edit("thickness @4.1,5 0.4").at(4.1, 5).thickness == pytest.approx(0.4)
    assert office.area("room_1") == 19.5
    wall = office.at(6, 0).id
    assert office.edit(f"thickness {wall} 0.5")[wall].thickness == pytest.approx(0.5)
    assert (office.at(6, -0.25).id, office.area("hallway_1")) == (wall, 24.8)


def test_without_their_wall_two_rooms_meet_in_the_open(office):
    office.edit("remove @4.1,5")
    assert {*office.at(4.1, 5).connects} == {"room_1", "room_2"}
    assert office["room_1"].outline.distance(office["room_2"].outline) < 1e-6
    assert cell(office.ground, 4.1, 5) == FREE


@pytest.mark.parametrize(
    ("at", "drawn", "room", "outline"),
    [
        ("4.1,5", "3,2.2 3,7.2", "room_1", box(0, 2.2, 2.95, 7.2)),
        ("4.1,5", "7,2.2 7,7.2", "room_2", box(7.05, 2.2, 8.2, 7.2)),
        ("4.1,5", "4.15,2.2 4.15,7.2", "room_1", box(0, 2.2, 4.1, 7.2)),
        ("12.4,5", "11.5,2.2 11.5,7.2", "room_3", box(8.4, 2.2, 11.5, 7.2)),
        ("12.4,5", "14,2.2 14,7.2", "room_3", box(8.4, 2.2, 14, 7.2)),
    ],
)
def test_a_room_follows_a_wall_that_is_removed_and_drawn_elsewhere(
    office, at, drawn, room, outline
):
    office.edit(f"remove @{at}", f"wall {drawn}")
    assert (office[room].outline ^ outline).area < 0.2
    assert (len(office.ground.spaces), office.ground.openings) == (4, ())


def test_removing_a_free_standing_wall_gives_its_floor_back(office):
    assert office.edit("wall 1,5 3,5").area("room_1") == 19.8
    assert office.edit("remove @2,5").area("room_1") == 20.0


def test_removing_the_walls_of_a_desk_leaves_no_hole():
    desk = chain((1, 4), (3, 4), (3, 5), (1, 5), (1, 4))
    office = Corrected(walled_office(*desk, middles=MIDDLES))
    office.edit("remove @2,3.9", "remove @3,4.5", "remove @2,5", "remove @1,4.5")
    assert (office["room_1"].outline ^ box(0, 2.2, 4, 7.2)).area < 1e-6


def test_a_window_goes_with_its_wall(office):
    assert office.edit("remove @3,7.2").ground.windows == ()
