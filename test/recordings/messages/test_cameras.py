from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import bags, box_room

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.messages.cameras import Lens, lens_of, rays_of


@given(st.floats(-0.2, 0.2), st.floats(-0.03, 0.05), st.floats(-0.01, 0.01), st.floats(0, 0.2))
def test_polynomial_distortion_is_undone(k1, k2, p, k4):
    lens = Lens(
        (40.0, 40.0, 15.5, 11.5), (32, 24), "rational_polynomial", (k1, k2, p, -p, 0, k4, 0, 0)
    )
    x, y = rays_of(lens, 32, 24).transpose(2, 0, 1)
    r2 = x * x + y * y
    radial = (1 + k1 * r2 + k2 * r2**2) / (1 + k4 * r2)
    columns = 40 * (x * radial + 2 * p * x * y - p * (r2 + 2 * x * x)) + 15.5
    rows = 40 * (y * radial + p * (r2 + 2 * y * y) - 2 * p * x * y) + 11.5
    np.testing.assert_allclose([rows, columns], np.mgrid[:24, :32], atol=0.01)


def test_fisheye_distortion_is_undone():
    rays = rays_of(Lens((20.0, 20.0, 16, 12), (32, 24), "equidistant", (0.05, 0, 0, 0)), 32, 24)
    angle = np.arctan(rays[12, 30, 0])
    assert 20 * angle * (1 + 0.05 * angle**2) == pytest.approx(14, abs=0.01)


def test_binning_cropping_resizing_and_rectification():
    info = next(
        m for _, topic, m in bags.rows_of([box_room.depth(box_room.START)]) if "info" in topic
    )
    cropped = replace(info, roi=replace(info.roi, x_offset=4, y_offset=2, width=20, height=10))
    np.testing.assert_allclose(
        rays_of(lens_of(cropped, False), 20, 10), box_room.RAYS[2:12, 4:24], atol=1e-5
    )
    halved = rays_of(lens_of(info, False), 16, 12)
    np.testing.assert_allclose(halved[0, 0], box_room.RAYS[:2, :2].mean(axis=(0, 1)), atol=1e-5)
    assert lens_of(replace(info, binning_x=2, binning_y=2), False).size == (16, 12)
    assert lens_of(replace(info, d=info.d + 0.1), True).distortion == ()
    with pytest.raises(RecordingError, match="images are 32x10 but its CameraInfo is for 32x24"):
        rays_of(lens_of(info, False), 32, 10)
