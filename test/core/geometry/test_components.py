import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from comnsense_ros.core.geometry.components import components, windows_of

SIDES = st.integers(1, 30)


@settings(deadline=None, derandomize=True)
@given(st.integers(0, 10**6), SIDES, SIDES, st.floats(0, 1), st.booleans())
def test_components_and_their_boxes_are_those_of_scipy(seed, rows, columns, share, by_corners):
    mask = np.random.default_rng(seed).random((rows, columns)) < share
    expected, number = ndimage.label(mask, np.ones((3, 3)) if by_corners else None)
    labels, count = components(mask, by_corners)
    assert count == number and (labels == expected).all()
    assert windows_of(labels) == dict(enumerate(ndimage.find_objects(expected), 1))
