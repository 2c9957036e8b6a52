import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from comnsense_ros.core.geometry.raster import Grid, rasterise
from comnsense_ros.export.bodies import rings_of

CORNER, CELL, SHAPE = np.array([-2.0, -1.0]), 0.1, (30, 40)


@pytest.mark.parametrize("seed", range(20))
def test_the_cells_are_those_whose_centres_shapely_finds_inside(seed):
    """The shapes have holes, overlap each other and reach past the raster's edges."""
    centres = shapely.points(np.random.default_rng(seed).uniform(-3, 3, (3, 2)))
    shapes = [centre.buffer(1.3, 2) - centre.buffer(0.5, 1) for centre in centres]
    window, mask = rasterise([r for s in shapes for r in rings_of(s)], CORNER, CELL, SHAPE)
    raster = np.zeros(SHAPE, bool)
    raster[window] = mask
    y, x = (np.indices(SHAPE) + 0.5) * CELL + CORNER[::-1, None, None]
    assert (raster == shapely.contains_xy(shapely.union_all(shapes), x, y)).all()


def test_no_rings_give_an_empty_window():
    window, mask = rasterise([], CORNER, CELL, SHAPE)
    assert np.zeros(SHAPE)[window].shape == mask.shape == (0, 0)


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(0, 30))
def test_a_mask_grows_by_a_disc(seed, twentieths):
    grid, distance = Grid.around([shapely.box(0, 0, 2, 0.5)], CELL), twentieths / 20 + 0.003
    mask = np.random.default_rng(seed).random(grid.shape) < 0.01
    mask[0, 0] = True
    expected = ndimage.distance_transform_edt(~mask) * grid.cell <= distance
    assert (grid.grown(mask, distance) == expected).all()
