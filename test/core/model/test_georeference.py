import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.model.georeference import Georeference


@given(st.floats(-80, 80), st.floats(-180, 180), st.floats(0, 360), st.floats(2, 500))
def test_two_points_give_the_heading_of_the_geodesic(latitude, longitude, heading, length):
    angle = 0.7
    second = (5 + length * math.cos(angle), -3 + length * math.sin(angle))
    far = Geod(ellps="WGS84").fwd(longitude, latitude, heading - math.degrees(angle), length)
    place = Georeference.through((5, -3), (latitude, longitude), second, (far[1], far[0]))
    assert (place.latitude, place.longitude, place.at) == (latitude, longitude, (5, -3))
    assert abs((place.heading - heading + 180) % 360 - 180) < 1e-3


@pytest.mark.parametrize(
    ("second", "on_earth", "cause"),
    [
        ((0.2, 0), (48, 7.8001), "under 1 m apart"),
        ((30, 0), (7.8004, 48), "30.0 m apart in the plan.*latitude before its longitude"),
        ((30, 0), (48, 7.8), "but 0.0 m on the Earth"),
        ((30, 0), (148, 7.8), "latitude 148 is out of range"),
    ],
)
def test_points_that_cannot_be_right_are_refused(second, on_earth, cause):
    with pytest.raises(SettingsError, match=cause):
        Georeference.through((0, 0), (48, 7.8), second, on_earth)
