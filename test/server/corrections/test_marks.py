import math

import pytest
from shapely import box
from support.corrected import Corrected, turned, walled_office

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.swings import swing_of
from comnsense_ros.export.plan_json import plan_from_json, plan_to_json


def leaf(office, id_):
    """Its hinge, and the way that it opens."""
    door = office[id_]
    swing = swing_of(door, office.features)
    side = door.normal if swing.side == "left" else -door.normal
    return round(door.ends[int(swing.hinge == "end"), 0], 2), round(side[1])


def test_a_swing_flips_from_what_was_drawn_and_stays_with_its_door(office):
    assert leaf(office, "door_1") == (1.9, 1)
    assert leaf(office.edit("swing door_1 hinge"), "door_1") == (1, 1)
    assert leaf(office.edit("swing door_1 side", "automatic door_1 yes"), "door_1") == (1, -1)
    office.edit(
        "thickness @3,2.1 0.3", "move @3,2.1 0.4", f"move door_1 {office['door_1'].direction[0]}"
    )
    assert (leaf(office, "door_1"), office["door_1"].automatic) == ((2, -1), True)
    assert not office.edit("automatic door_1 no")["door_1"].automatic


def test_undoing_the_first_of_two_flips_takes_that_flip_back(office):
    office.edit("swing door_1 hinge", "swing door_1 side", "undo 1")
    assert leaf(office, "door_1") == (1.9, -1)


def test_a_window_is_laid_into_its_wall_and_slides_along_it(office):
    assert office.edit("window 5,7.3 6.5,7.1")["window_2"].ends[:, 1] == pytest.approx(7.2)
    assert office.edit("move window_1 0.5")["window_1"].start == (1.5, 7.2)


def test_a_column_takes_floor_and_gives_it_back(office):
    assert office.edit("column 1,5 1.5,5.4").area("room_1") == 19.8
    assert office.edit("remove column_2", "remove column_1").area("room_1") == 20
    assert office.area("room_2") == 20


def test_two_corners_give_a_rectangle_that_is_square_to_the_walls():
    pose = Pose2(3, 4, 0.5)
    corners = ("{},{}".format(*pose.place(at)) for at in ((1, 4), (2, 7)))
    office = Corrected(turned(walled_office(), pose)).edit("stairs {} {}".format(*corners))
    assert (office.area("stairs_1"), office["stairs_1"].leads_to) == (3, 1)


def test_robots_places_are_named_removed_and_written_to_the_plan_file(office):
    office.edit("charger 1,1 90", "parking 11,1", "lift 9,3 11,5", "keepout 1,5 3,5 2,7")
    office.edit("name charger_1 Dock", "name 'Keep out 1' Stage", "remove parking_1")
    level = plan_from_json(plan_to_json(office.outcome.plan)).levels[0]
    (station,) = level.stations
    assert (station.kind, station.at, station.name) == ("charger", (1, 1), "Dock")
    assert station.heading == pytest.approx(math.pi / 2, abs=1e-3)
    assert [(one.id, one.name) for one in level.zones] == [
        ("lift_1", None),
        ("keep_out_1", "Stage"),
    ]
    assert level.zones[0].outline.equals(box(9, 3, 11, 5))


def test_two_points_put_the_plan_on_the_earth(office):
    place = office.edit("locate 0,0 '48.745, 9.107' 12,0 48.745108,9.107").outcome.plan.location
    assert (place.latitude, place.longitude, place.at) == (48.745, 9.107, (0, 0))
    assert place.heading == pytest.approx(0, abs=1e-6)
    assert office.edit("undo").outcome.plan.location is None
