import math

import numpy as np
import pytest
from scipy.spatial import KDTree
from support.range_frames import covered, thinned, unorganised, wall

from comnsense_ros.quality.features.borders import find_borders
from comnsense_ros.quality.features.narf import SEPARATION, key_points
from comnsense_ros.quality.features.patching import describe_cloud
from comnsense_ros.quality.features.range_image import project

BOARD = covered(wall(3.0, 320, 240), 0.4, 0.3, 2.0)


def test_a_bare_wall_has_no_key_point():
    assert len(key_points(project(wall(2.0, 320, 240)), 0.2)) == 0


@pytest.mark.parametrize("cloud", [BOARD, unorganised(BOARD)], ids=["organised", "unorganised"])
def test_key_points_lie_inside_the_corners_of_a_board(cloud):
    image = project(cloud)
    found = image.cells[key_points(image, 0.2)]
    corners = [(x, y, 2.0) for x in (-0.4, 0.4) for y in (-0.3, 0.3)]
    assert KDTree(found).query(corners)[0].max() < 0.1
    assert KDTree(corners).query(found)[0].max() < 0.1
    assert not KDTree(found).query_pairs(SEPARATION * 0.2)


def test_borders_are_on_the_near_side_and_point_off_it():
    image = project(BOARD)
    borders = find_borders(image)
    on_border = borders.outward.any(axis=1)
    assert on_border.sum() > 100
    assert image.cells[on_border, 2] == pytest.approx(2.0, abs=0.01)
    assert (np.sum(borders.outward * image.cells * (1, 1, 0), axis=1)[on_border] > 0).all()
    shadows = np.isfinite(image.cells[:, 0]) & ~borders.usable
    assert np.median(image.cells[shadows, 2]) == pytest.approx(3.0, abs=0.02)


@pytest.mark.parametrize(("width", "radius"), [(900, 0.06), (640, 0.06), (128, 0.3)])
def test_the_radius_follows_the_resolution_whatever_the_order_or_a_thinned_half(width, radius):
    frame = wall(2.0, width, width * 3 // 4)
    halved = thinned(frame, frame[..., 0] > 0, 0.1)
    for cloud in frame, unorganised(frame), halved, unorganised(halved):
        assert describe_cloud(cloud).radius == pytest.approx(radius, rel=0.07)
    assert describe_cloud(frame, 0.5).radius == 0.5


def test_a_hole_is_lost_but_what_lies_outside_the_view_is_not():
    assert not project(wall()).lost.any()
    image = project(covered(wall(), 0.3, 0.3, math.nan))
    on_wall = image.rays[image.lost] / image.rays[image.lost, 2:] * 2
    assert np.abs(on_wall[:, :2]).max() == pytest.approx(0.28, abs=0.04)


def test_no_rows_are_lost_between_a_lidars_rings():
    azimuth, elevation = np.meshgrid(
        np.radians(np.arange(0, 360, 0.2)), np.radians(range(-15, 16, 2))
    )
    image = project(np.dstack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]).reshape(-1, 3))
    assert (image.height, image.up) == (pytest.approx(16, abs=1), 2)
    assert not image.lost.any()
