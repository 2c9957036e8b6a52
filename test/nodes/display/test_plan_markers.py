from dataclasses import replace

import numpy as np
import pytest
import shapely
from std_msgs.msg import Header
from support.small_office import small_office
from visualization_msgs.msg import Marker

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.memo import Memo
from comnsense_ros.core.model.plan import Plan, Wall, Window
from comnsense_ros.nodes.display.plan_markers import plan_markers, query_markers
from comnsense_ros.nodes.server.plan_topics import grid_message, queries_message

PLAN = small_office(Pose2(3.0, -2.0, 0.4))


def layer(array, name):
    return [marker for marker in array.markers if marker.ns == name]


def test_floors_are_filled_exactly_and_face_up():
    for level in PLAN.levels:
        (fill,) = layer(plan_markers(PLAN, "map"), f"level {level.index} rooms")
        corners = np.array([(point.x, point.y) for point in fill.points]).reshape(-1, 3, 2)
        triangles = shapely.polygons(corners)
        rooms = shapely.union_all([r.outline for r in level.rooms if r.status == "measured"])
        assert shapely.area(triangles).sum() == pytest.approx(rooms.area)
        assert shapely.area(shapely.intersection(triangles, rooms)).sum() == pytest.approx(
            rooms.area
        )
        assert shapely.is_ccw(shapely.get_exterior_ring(triangles))[
            shapely.area(triangles) > 1e-9
        ].all()
        assert fill.points[0].z == pytest.approx(level.elevation, abs=0.1)


def test_walls_are_as_thick_as_they_were_measured_and_each_storey_has_its_colour():
    pillar = Wall((0.0, 0.0), (0.8, 0.0), "pillar", thickness=0.6)
    levels = [
        replace(PLAN.levels[0], index=index, walls=walls, doors=())
        for index, walls in enumerate([(pillar,), (pillar,), ()])
    ]
    array = plan_markers(replace(PLAN, levels=tuple(levels)), "map")
    lower, upper = (layer(array, f"level {index} measured walls")[0] for index in (0, 1))
    triangles = shapely.polygons(np.reshape([(p.x, p.y) for p in lower.points], (-1, 3, 2)))
    assert shapely.union_all(triangles).equals(shapely.box(0, -0.3, 0.8, 0.3))
    assert shapely.is_ccw(shapely.get_exterior_ring(triangles)).all()
    assert lower.color != upper.color == layer(array, "level 1 title")[0].color


def test_floors_have_colours_at_their_corners_since_rviz_then_leaves_them_unshaded():
    (rooms,) = layer(plan_markers(PLAN, "odom"), "level 0 rooms")
    assert rooms.colors == [rooms.color] * len(rooms.points)


def test_a_storey_that_has_not_changed_is_not_drawn_again():
    memo, drawings = Memo(), []
    for plan in PLAN, replace(PLAN):
        with memo.in_use():
            drawings.append(plan_markers(plan, "odom").markers)
    assert drawings[0][1] is drawings[1][1]


def test_a_window_is_a_frame_from_its_sill_to_its_head():
    window = Window((0.0, 0.0), (1.0, 0.0), "window_1", sill=0.9, head=2.1)
    plan = replace(PLAN, levels=(replace(PLAN.levels[0], elevation=0.0, windows=(window,)),))
    (frame,) = layer(plan_markers(plan, "map"), "level 0 measured windows")
    assert len(frame.points) == 8
    assert {(p.x, p.z) for p in frame.points} == {(0, 0.9), (1, 0.9), (1, 2.1), (0, 2.1)}


def test_an_empty_plan_has_one_unknown_cell_since_rviz_ignores_a_grid_of_none():
    grid = grid_message(None, Header())
    assert (grid.info.width, grid.info.height, list(grid.data)) == (1, 1, [-1])
    assert grid.info.resolution > 0


def test_inferred_rooms_look_different():
    array = plan_markers(PLAN, "map")
    assert layer(array, "level 0 inferred")[0].color != layer(array, "level 0 rooms")[0].color
    captions = [marker.text for marker in layer(array, "level 0 labels")]
    assert captions == ["room_1", "room_2", "room_3?\n72%", "hallway_1"]


@pytest.mark.parametrize("draw", [plan_markers, query_markers])
def test_each_drawing_first_removes_the_last_one(draw):
    wipe, *drawn = draw(PLAN, "odom").markers
    assert (wipe.action, wipe.ns) == (Marker.DELETEALL, "")
    assert len({(marker.ns, marker.id) for marker in drawn}) == len(drawn) > 0
    assert all(m.header.frame_id == "odom" and (m.points or m.text) for m in drawn)
    assert [marker.action for marker in draw(Plan("map"), "map").markers] == [Marker.DELETEALL]


def test_the_grid_is_free_in_rooms_and_occupied_on_walls():
    level = small_office().levels[0]
    grid = grid_message(level, Header())
    cells = np.reshape(grid.data, (grid.info.height, grid.info.width))
    corner, step = grid.info.origin.position, grid.info.resolution
    places = [(2.0, 4.0), (4.1, 4.0), (10.0, 5.0)]
    values = [cells[int((y - corner.y) / step), int((x - corner.x) / step)] for x, y in places]
    assert values == [0, 100, -1]


def test_queries_come_in_the_frame_asked_for():
    query = small_office().levels[0].queries[0]
    moved = queries_message(PLAN, Header(), Pose2(3.0, -2.0, 0.4).inverse()).queries[0]
    assert (moved.id, moved.reason, moved.rank) == (query.id, query.reason, query.rank)
    assert moved.stand == pytest.approx(query.stand)
    assert shapely.Polygon(np.reshape(moved.area, (-1, 2))).area == pytest.approx(query.area.area)
