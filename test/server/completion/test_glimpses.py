from dataclasses import replace
from itertools import combinations

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import Polygon, affinity, box
from support.offices import completed, inferred, office_row, surveyed

from comnsense_ros.core.model.plan import Fixture, Level, Space, Wall

HALLWAY = Space("hallway", "hallway", box(0, -2, 20, 0))


def fan(at, spread=1.5, depth=4.0):
    return Polygon([(at - 0.4, -1), (at + 0.4, -1), (at + spread, depth), (at - spread, depth)])


def back_wall(at, spread=1.5, depth=4.1):
    return Wall((at + spread, depth), (at - spread, depth), f"back_{at}")


def bounds(level):
    return sorted(room.outline.bounds for room in inferred(level))


def glimpsed(at, width=1.0, depth=2.0, confidence=0.6):
    """A room as the layout draws it from rays through a door."""
    return Space(f"glimpsed_{at}", "room", box(at, 0.2, at + width, depth), "inferred", confidence)


@pytest.mark.parametrize("enabled", [True, False])
def test_a_glimpsed_room_stays_and_is_asked_for(enabled):
    room = glimpsed(3.5, 3, 4.1)
    level = completed(Level(0, 0.0, (HALLWAY, room), (back_wall(5),)), fan(5), enabled=enabled)
    assert inferred(level) == [room]
    (query,) = (query for query in level.queries if query.area == room.outline)
    assert HALLWAY.outline.contains(shapely.Point(query.stand))


def test_rays_that_meet_nothing_make_a_query_and_no_room():
    level = completed(Level(0, 0.0, (HALLWAY,)), fan(5))
    assert inferred(level) == []
    assert [query.area.contains(shapely.Point(5, 2)) for query in level.queries] == [True]


@pytest.mark.parametrize("confidence", [0.6, 0.95])
def test_the_row_gives_a_glimpsed_room_its_sides_unless_they_were_seen(confidence):
    truth, room = office_row([3.0] * 6), glimpsed(6.3, confidence=confidence)
    level = surveyed(truth, [0, 1, 3, 4, 5])
    level = completed(replace(level, spaces=(*level.spaces, room)), box(6.3, -1, 7.3, 2))
    if confidence > 0.9:
        assert room in inferred(level)
    else:
        assert bounds(level) == [pytest.approx(truth.rooms[2].outline.bounds, abs=0.1)]
        assert level.doors[2].connects == ("hallway", inferred(level)[0].id)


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
