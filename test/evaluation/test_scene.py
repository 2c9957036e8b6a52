import math
from dataclasses import replace
from itertools import combinations

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import box

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.model.grammar import Grammar, Rule
from comnsense_ros.core.model.plan import Door, Level, Plan, Space
from comnsense_ros.evaluation.building.doorways import find_doorways
from comnsense_ros.evaluation.layout import WALL, plan_from_grammar
from comnsense_ros.evaluation.scene import Scene

BENDS = st.one_of(st.just(0.0), st.floats(1e-9, math.pi / 2))
SEEDS = st.integers(0, 10**6)


@given(st.integers(6, 20), BENDS, SEEDS)
def test_every_room_has_its_own_floor_and_a_door_to_the_hallway(rooms, bend, seed):
    (level,) = plan_from_grammar(rooms=rooms, bend=bend, seed=seed).levels
    assert len(level.rooms) == rooms
    assert all(space.outline.is_valid for space in level.spaces)
    assert min(a.outline.distance(b.outline) for a, b in combinations(level.spaces, 2)) > 0.13
    joined = {frozenset(each.spaces) for each in find_doorways(level) if each.open}
    assert joined == {frozenset(("hallway_1", room.id)) for room in level.rooms}


def test_widths_follow_the_grammar():
    rules = (Rule("a", (2.5,), 1.0), Rule("b", (4.0,), 1.0))
    grammar = Grammar(rules, {"a": {"b": 1.0}, "b": {"a": 1.0}})
    (level,) = plan_from_grammar(grammar, rooms=12).levels
    bounds = [room.outline.bounds for room in level.rooms if room.outline.centroid.y > 0]
    widths = [round(right - left + WALL, 3) for left, _, right, _ in bounds]
    assert {*widths[::2]} | {*widths[1::2]} == {2.5, 4.0}
    assert len({*widths[::2]}) == len({*widths[1::2]}) == 1


@settings(max_examples=10)
@given(BENDS, SEEDS)
def test_even_heavy_furniture_stays_inside_and_blocks_no_room(bend, seed):
    (storey,) = Scene(plan_from_grammar(bend=bend, seed=seed), clutter=4, seed=seed).storeys
    for space in storey.level.spaces:
        footprints = [piece.footprint for piece in storey.furniture[space.id]]
        assert space.outline.buffer(0.02).contains(shapely.union_all(footprints)) or not footprints
        assert len(storey.navigator.cells_in(space.id))


def test_a_door_drawn_on_both_faces_is_one_open_doorway():
    spaces = (Space("a", "room", box(0, 0, 3, 3)), Space("b", "room", box(3.2, 0, 6, 3)))
    doors = (Door((3, 1), (3, 2), "near", ("a",)), Door((3.2, 2), (3.2, 1), "far", ("b",)))
    (doorway,) = find_doorways(Level(0, 0.0, spaces, doors=doors))
    assert doorway.open
    assert doorway.door.middle == pytest.approx((3.1, 1.5))


def test_a_plan_in_millimetres_is_refused_at_once():
    room = Space("a", "room", box(0, 0, 30_000, 12_000))
    with pytest.raises(SettingsError, match="in metres"):
        Scene(Plan("map", (Level(0, 0.0, (room,)),)))


def test_storeys_without_a_common_outside_wall_are_refused():
    ground = Level(0, 0.0, (Space("a", "room", box(0, 0, 4, 4)),))
    upper = replace(ground, index=1, elevation=3.0, spaces=(Space("b", "room", box(9, 9, 14, 14)),))
    with pytest.raises(SettingsError, match="stairs"):
        Scene(Plan("map", (ground, upper)))


def test_a_new_stairwell_takes_no_existing_name():
    with_stairs = Scene(plan_from_grammar(rooms=2, storeys=2)).plan
    names = [space.id for space in Scene(with_stairs).plan.levels[0].spaces]
    assert len(set(names)) == len(names) == 5
