from itertools import combinations

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import Polygon, affinity, box
from support.offices import completed, inferred, office_row, surveyed

from comnsense_ros.core.model.plan import Door, Fixture, Level, Space, Wall

HALLWAY = Space("hallway", "hallway", box(0, -2, 20, 0))


def fan(at, spread=1.5, depth=4.0):
    return Polygon([(at - 0.4, -1), (at + 0.4, -1), (at + spread, depth), (at - spread, depth)])


def back_wall(at, spread=1.5, depth=4.1):
    return Wall((at + spread, depth), (at - spread, depth), f"back_{at}")


def bounds(level):
    return sorted(room.outline.bounds for room in inferred(level))


@pytest.mark.parametrize("enabled", [True, False])
def test_a_fan_of_rays_through_a_lone_gap_is_a_room_and_is_asked_for(enabled):
    level = completed(Level(0, 0.0, (HALLWAY,), (back_wall(5),)), fan(5), enabled=enabled)
    assert bounds(level) == [pytest.approx((3.5, 0.1, 6.5, 4.1), abs=0.2)]
    (query,) = (query for query in level.queries if query.area == inferred(level)[0].outline)
    assert HALLWAY.outline.contains(shapely.Point(query.stand))
    assert level.doors == ()


def test_rays_that_meet_nothing_make_a_query_and_no_room():
    level = completed(Level(0, 0.0, (HALLWAY,)), fan(5))
    assert inferred(level) == []
    assert [query.area.contains(shapely.Point(5, 2)) for query in level.queries] == [True]


def test_fans_that_barely_touch_are_two_rooms_and_an_open_floor_is_one():
    level = Level(0, 0.0, (HALLWAY,), (back_wall(5), back_wall(7.8)))
    assert len(inferred(completed(level, fan(5) | fan(7.8)))) == 2
    assert len(inferred(completed(level, fan(5) | fan(7.8) | box(4, 0.6, 9, 4)))) == 1


def test_the_row_gives_a_narrow_glimpse_its_unseen_sides():
    truth = office_row([3.0] * 6)
    level = completed(surveyed(truth, [0, 1, 3, 4, 5]), box(6.3, -1, 7.3, 3.5))
    assert bounds(level) == [pytest.approx(truth.rooms[2].outline.bounds, abs=0.1)]
    assert level.doors[2].connects == ("hallway", inferred(level)[0].id)


def test_a_rough_outline_is_kept_if_well_seen_or_unexplained_and_else_replaced():
    bay = Space("bay", "room", Polygon([(4, 0.1), (6, 0.1), (8, 3), (5, 5), (2, 3)]), "inferred")
    wedge = Space("wedge", "room", box(12, 0.1, 13, 2), "inferred")
    behind = Space("behind", "room", box(3, 7, 6, 9), "inferred")
    door = Door((12, 0.05), (13, 0.05), "door", ("hallway", "wedge"))
    level = Level(0, 0.0, (HALLWAY, bay, wedge, behind), (back_wall(12.5),), (door,))
    level = completed(level, bay.outline | box(4.5, -1, 5.5, 1) | fan(12.5))
    (new,) = set(inferred(level)) - {bay, behind}
    assert len(inferred(level)) == 3
    assert new.outline.area > 10
    assert level.doors[0].connects == ("hallway", new.id)


@settings(max_examples=20, deadline=None)
@given(st.lists(st.floats(0, 360), min_size=1, max_size=6), st.floats(0.6, 3), st.floats(2, 6))
def test_each_glimpse_from_a_round_hallway_is_inferred_or_asked_for(angles, spread, depth):
    ring = shapely.Point(0, -10).buffer(10) - shapely.Point(0, -10).buffer(8)
    seen, struck = fan(0, spread, depth), box(-spread, depth, spread, depth + 0.1)
    fans, walls = ([affinity.rotate(s, a, (0, -10)) for a in angles] for s in (seen, struck))
    fixtures = tuple(Fixture(f"obstacle_{i}", "obstacle", wall) for i, wall in enumerate(walls))
    level = Level(0, 0.0, (Space("ring", "hallway", ring),), fixtures=fixtures)
    level = completed(level, shapely.union_all(fans))
    asked = shapely.union_all([query.area for query in level.queries])
    assert all((each & asked).area > 0.4 * (each - ring).area for each in fans)
    assert all(space.outline.is_valid for space in level.spaces)
    assert all((a.outline & b.outline).area < 1e-6 for a, b in combinations(level.spaces, 2))
