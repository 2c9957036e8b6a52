import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.geometry.raster import rasterise
from comnsense_ros.core.geometry.segments import lengths_of, main_direction, ring_edges
from comnsense_ros.server.floor.evidence.grid import CELL, Grid
from comnsense_ros.server.floor.features.kinds import kind_of
from comnsense_ros.server.floor.features.thickness import join_faces
from comnsense_ros.server.floor.features.walls import WallFace
from comnsense_ros.server.floor.labelling.spaces import plain_polygon

angles = st.floats(-3.1, 3.1)


@st.composite
def stars(draw):
    radii = np.array(draw(st.lists(st.floats(1, 4.5), min_size=5, max_size=14)))
    turns = np.linspace(0, 2 * np.pi, len(radii), endpoint=False) + draw(angles)
    return radii[:, None] * np.stack([np.cos(turns), np.sin(turns)], axis=1)


@given(stars())
def test_rings_fill_the_cells_that_their_polygon_holds(ring):
    grid, hole = Grid(np.array([-5.0, -5.0]), (100, 100)), 0.4 * ring[::-1]
    raster = np.zeros(grid.shape)
    window, inside = rasterise([ring, hole], grid.corner, CELL, grid.shape)
    raster[window] = inside
    polygon = shapely.Polygon(ring, [hole])
    x, y = np.meshgrid(*[(np.arange(100) + 0.5) * CELL - 5] * 2)
    assert shapely.contains_xy(polygon.buffer(1e-6), x, y)[raster > 0].all()
    assert not shapely.contains_xy(polygon.buffer(-1e-6), x, y)[raster == 0].any()
    assert grid.outline(raster > 0).symmetric_difference(polygon).area < 0.03 * polygon.length


@given(angles)
def test_a_pillar_that_touches_a_wall_stays_valid_when_the_plan_is_turned(angle):
    pinched = shapely.box(0, 0, 4, 4).exterior, [[(0, 2), (1, 1), (1, 3)]]
    turned = shapely.transform(plain_polygon(shapely.Polygon(*pinched)), Pose2(7, 1, angle).apply)
    assert turned.is_valid
    assert turned.area == pytest.approx(15, abs=0.1)


@given(angles)
def test_the_main_direction_ignores_an_oblique_wall(angle):
    ends = Pose2(yaw=angle).apply(ring_edges(np.array([(0, 0), (9, 0), (9, 3), (7, 6), (0, 6)])))
    assert np.cos(4 * (main_direction(ends, lengths_of(ends)) - angle)) > 0.999


@given(angles, st.floats(0.05, 0.6), st.floats(0.5, 3))
def test_faces_back_to_back_become_one_wall_and_none_is_lost(angle, thickness, overhang):
    pose = Pose2(3, 4, angle)
    ends = pose.apply([[(0, 0), (4, 0)], [(4 + overhang, -thickness), (overhang, -thickness)]])
    both, *single = join_faces([WallFace(own, 1.0, ()) for own in ends])
    assert both.thickness == pytest.approx(thickness)
    centre = pose.apply([(overhang, -thickness / 2), (4, -thickness / 2)])
    assert both.ends == pytest.approx(centre)
    assert [float(lengths_of(piece.ends)) for piece in single] == pytest.approx([overhang] * 2)


@pytest.mark.parametrize(
    ("outline", "doors", "clutter", "kind"),
    [
        (shapely.box(0, 0, 2.4, 6), 1, 0.0, "room"),
        (shapely.box(0, 0, 8, 20), 6, 0.0, "room"),
        (shapely.box(0, 0, 2, 14), 0, 0.0, "hallway"),
        (shapely.box(0, 0, 2, 5), 4, 0.0, "hallway"),
        (shapely.box(0, 0, 2, 10), 2, 0.12, "room"),
        (shapely.box(0, 0, 2, 25), 10, 0.1, "hallway"),
        (shapely.box(0, 0, 12, 12) - shapely.box(2, 2, 10, 10), 1, 0.0, "hallway"),
    ],
)
def test_hallways_are_long_and_clear_or_have_many_doors(outline, doors, clutter, kind):
    assert kind_of(outline, doors, clutter) == kind
