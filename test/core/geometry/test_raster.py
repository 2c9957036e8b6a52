import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from comnsense_ros.core.geometry.raster import Grid, dilated, inside_rings
from comnsense_ros.export.bodies import rings_of

CORNER, CELL, SHAPE = np.array([-2.0, -1.0]), 0.1, (30, 40)


@pytest.mark.parametrize("seed", range(20))
def test_the_cells_are_those_whose_centres_shapely_finds_inside(seed):
    """The shapes have holes, overlap each other and reach past the raster's edges."""
    centres = shapely.points(np.random.default_rng(seed).uniform(-3, 3, (3, 2)))
    shapes = [centre.buffer(1.3, 2) - centre.buffer(0.5, 1) for centre in centres]
    raster = inside_rings([r for s in shapes for r in rings_of(s)], Grid(CORNER, CELL, SHAPE))
    y, x = (np.indices(SHAPE) + 0.5) * CELL + CORNER[::-1, None, None]
    assert (raster == shapely.contains_xy(shapely.union_all(shapes), x, y)).all()


def test_no_rings_hold_no_cell():
    assert not inside_rings([], Grid(CORNER, CELL, SHAPE)).any()


@pytest.mark.parametrize("seed", range(5))
def test_a_raster_is_sampled_and_dilated_as_scipy_does_it(seed):
    random = np.random.default_rng(seed)
    raster, points = random.random(SHAPE, np.float32), random.uniform(-3, 3, (200, 2))
    expected = ndimage.map_coordinates(raster, ((points - CORNER) / CELL - 0.5).T[::-1], order=1)
    assert Grid(CORNER, CELL, SHAPE).sample(raster, points) == pytest.approx(expected, abs=1e-6)
    assert (dilated(raster) == ndimage.maximum_filter(raster, 3)).all()


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(0, 30))
def test_a_mask_grows_by_a_disc(seed, twentieths):
    grid, distance = Grid.around([shapely.box(0, 0, 2, 0.5)], CELL), twentieths / 20 + 0.003
    mask = np.random.default_rng(seed).random(grid.shape) < 0.01
    mask[0, 0] = True
    expected = ndimage.distance_transform_edt(~mask) * grid.cell <= distance
    assert (grid.grown(mask, distance) == expected).all()
