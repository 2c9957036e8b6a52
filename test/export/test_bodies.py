import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely import Polygon, box
from support.small_office import small_office

from comnsense_ros.core.geometry import Pose2, as_point
from comnsense_ros.core.model.plan import Level, Plan, Space, Wall
from comnsense_ros.export.bodies import ASSUMED_THICKNESS, bodies_of
from comnsense_ros.export.measures import extent_of, wall_height

poses = st.builds(Pose2, st.floats(-5e5, 5e5), st.floats(-5e6, 5e6), st.floats(-3.2, 3.2))


def walled(outline):
    corners = outline.exterior.coords
    walls = (Wall(corners[i], corners[i + 1], f"wall_{i}") for i in range(len(corners) - 1))
    return Level(0, 0, (Space("room_1", "room", outline),), tuple(walls))


@given(poses, st.integers(4, 12), st.booleans())
def test_walls_wrap_a_room_at_any_angle_and_either_way_round(pose, sides, clockwise):
    corners = [
        as_point((pose @ Pose2(yaw=math.tau * i / sides)).apply((4, 0))) for i in range(sides)
    ]
    room = Polygon(corners[::-1] if clockwise else corners)
    solid = shapely.union_all(shapely.polygons(bodies_of(walled(room)).walls), grid_size=1e-5)
    wanted = room.buffer(ASSUMED_THICKNESS, join_style="mitre") - room
    assert solid.symmetric_difference(wanted).area < 0.003


@given(poses)
def test_no_wall_grows_into_a_room_or_a_doorway(pose):
    level = small_office(pose).levels[0]
    bodies = bodies_of(level)
    open_floor = [space.outline for space in level.spaces] + [*shapely.polygons(bodies.doors)]
    for wall in shapely.polygons(bodies.walls):
        assert not wall.buffer(-1e-4).intersects(open_floor).any()


def test_an_assumed_thickness_stops_at_the_next_room():
    level = walled(box(0, 0, 4, 4))
    level = replace(level, spaces=(*level.spaces, Space("room_2", "room", box(4.07, 0, 8, 4))))
    assert bodies_of(level).walls[0, :, 0].max() == pytest.approx(4.06)


def test_a_niche_does_not_change_a_rooms_size():
    extent = extent_of(box(0, 0, 4, 6) | box(1, 5, 2, 6.4))
    assert (extent.width, extent.length) == pytest.approx((4, 6))


def test_a_doorway_is_as_deep_as_its_wall():
    doors = shapely.polygons(bodies_of(small_office().levels[0]).doors)
    assert doors[0].bounds == pytest.approx((1, 2, 1.9, 2.2))
    assert doors[2].bounds == pytest.approx((10, 2, 10.9, 2 + ASSUMED_THICKNESS))


@given(poses, st.floats(1, 9), st.floats(1, 9))
def test_a_room_is_measured_along_its_own_walls(pose, first, second):
    extent = extent_of(shapely.transform(box(0, 0, first, second), pose.apply))
    assert [extent.width, extent.length] == pytest.approx(sorted([first, second]), abs=1e-5)
    assert extent.rectangular


@given(poses)
def test_the_middle_of_a_looping_hallway_is_on_its_floor(pose):
    loop = shapely.transform(box(0, 0, 60, 30) - box(1.5, 1.5, 58.5, 28.5), pose.apply)
    extent = extent_of(loop)
    assert not extent.rectangular
    assert loop.buffer(-0.1).contains(shapely.Point(extent.middle))


@pytest.mark.parametrize(
    ("seen", "next_floor", "height"), [(2.9, 9, 2.9), (0, 9, 2.6), (1.2, 9, 2.6), (5, 3, 2.8)]
)
def test_how_high_walls_are_built(seen, next_floor, height):
    level = walled(box(0, 0, 4, 4))
    level = replace(level, walls=tuple(replace(wall, height=seen) for wall in level.walls))
    assert np.isclose(wall_height(Plan("map", (level, Level(1, next_floor))), level), height)
