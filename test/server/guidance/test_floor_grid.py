import numpy as np
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from comnsense_ros.server.guidance.floor_grid import FloorGrid


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(0, 30))
def test_a_mask_grows_by_a_disc(seed, twentieths):
    grid, distance = FloorGrid.around([shapely.box(0, 0, 2, 0.5)]), twentieths / 20 + 0.003
    mask = np.random.default_rng(seed).random(grid.shape) < 0.01
    mask[0, 0] = True
    expected = ndimage.distance_transform_edt(~mask) * grid.cell <= distance
    assert (grid.grown(mask, distance) == expected).all()
