from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import box
from support.closed_flat import closed_flat, door_of, with_door, with_ground

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Door, Level, Space, Swing, Wall
from comnsense_ros.core.model.swings import swing_of
from comnsense_ros.export.bodies import ASSUMED_THICKNESS, bodies_of
from comnsense_ros.export.door_symbols import door_symbols, hangings_of
from comnsense_ros.export.masonry import apart, footprints_of, merged

poses = st.builds(Pose2, st.floats(-5e5, 5e5), st.floats(-5e6, 5e6), st.floats(-3.2, 3.2))
halves = st.tuples(st.floats(0.02, 0.3), st.floats(0.02, 0.3))


def solids(level):
    return [
        part for parts in apart(footprints_of(level, bodies_of(level)), level) for part in parts
    ]


@settings(max_examples=25)
@given(poses, halves, st.floats(-1, 1))
def test_walls_fill_all_that_is_not_floor_and_never_overlap(pose, halves, lean):
    (level,) = closed_flat(pose, halves, lean).levels
    walls, floors = solids(level), [space.outline for space in level.spaces]
    (whole,) = merged(np.array([*walls, *floors, *shapely.polygons(bodies_of(level).doors)]))
    shell = shapely.transform(box(0, 0, 9, 7).buffer(ASSUMED_THICKNESS, join_style=2), pose.apply)
    assert not whole.interiors
    assert (whole ^ shell).area < 0.01
    parts = [*walls, *floors]
    assert shapely.area(parts).sum() - shapely.union_all(parts).area < 1e-3


def test_the_cavity_between_two_faces_is_wall_but_the_slit_of_an_open_boundary_is_not():
    rooms = box(0, 0, 4, 4), box(4.45, 0, 8, 4), box(8.05, 0, 12, 4)
    spaces = tuple(Space(f"room_{k}", "room", room) for k, room in enumerate(rooms))
    walls = Wall((4, 0), (4, 4), "wall_1"), Wall((4.45, 4), (4.45, 0), "wall_2")
    (solid,) = merged(np.array(solids(Level(0, 0, spaces, walls))))
    assert solid.bounds == pytest.approx((4, 0, 4.45, 4), abs=2e-3)


def test_a_part_wall_inside_a_space_stays_whole():
    room, wall = Space("room_1", "room", box(0, 0, 4, 4)), Wall((2, 0), (2, 2), "wall_1", 0.1)
    (solid,) = solids(Level(0, 0, (room,), (wall,)))
    assert solid.area == pytest.approx(0.2)


def test_a_door_opens_into_its_room_against_the_nearer_wall_unless_a_person_says():
    plan = closed_flat()
    door = door_of(plan, "room_1", "hallway_1")

    def tip(plan):
        (level,) = plan.levels
        symbols = door_symbols(level, bodies_of(level).doors)
        return symbols[[one.id for one in level.doors].index(door.id)][0][-2]

    assert tip(plan) == pytest.approx((1, 3))
    usual = swing_of(door, {space.id: space for space in plan.levels[0].spaces})
    other = Swing(
        *(
            {"start": "end", "end": "start"}[usual.hinge],
            {"left": "right", "right": "left"}[usual.side],
        )
    )
    assert tip(with_door(plan, door, swing=other)) == pytest.approx((1.9, 1))


def test_a_door_of_a_shallow_cupboard_opens_outwards():
    spaces = Space("a", "room", box(0, 0.1, 2, 0.6)), Space("b", "hallway", box(0, -2, 6, -0.1))
    door = Door((0.5, 0), (1.4, 0), "door_1", ("a", "b"))
    assert swing_of(door, {space.id: space for space in spaces}).side == "right"


@given(st.floats(0.5, 2.4), st.floats(2.4, 3.2), st.sampled_from([None, "start", "end"]))
def test_no_swing_passes_through_a_wall(x, y, hinge):
    plan = closed_flat()
    door = door_of(plan, "room_1", "hallway_1")
    stub = Wall((x, y), (x + 0.7, y + 0.4), "wall_99", 0.1)
    inwards = "left" if door.normal[1] > 0 else "right"
    plan = with_door(plan, door, swing=hinge and Swing(hinge, inwards))
    (level,) = with_ground(plan, walls=(*plan.levels[0].walls, stub)).levels
    fabric = shapely.union_all(solids(level)).buffer(-0.04)
    for hanging in hangings_of(level, bodies_of(level).doors):
        assert not fabric.intersects(shapely.MultiLineString(hanging.lines))


def test_a_leaf_is_as_wide_as_a_crossing_wall_leaves_its_doorway():
    door = Door((0, 0), (1, 0), "door_1", (), swing=Swing("start", "left"))
    level = Level(0, 0, walls=(Wall((1, 0), (1, 3), "wall_1", 0.2),), doors=(door,))
    (hanging,) = hangings_of(level, bodies_of(level).doors)
    assert (hanging.angle, hanging.latch[0]) == (90, pytest.approx(0.9))


def test_an_automatic_door_slides_unless_it_has_a_swing():
    (level,) = closed_flat().levels
    level = replace(level, doors=tuple(replace(door, automatic=True) for door in level.doors))
    doorways = bodies_of(level).doors
    for doorway, lines in zip(doorways, door_symbols(level, doorways), strict=True):
        assert shapely.Polygon(doorway).buffer(1e-6).contains(shapely.MultiLineString(lines))
