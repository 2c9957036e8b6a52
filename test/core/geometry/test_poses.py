import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comnsense_ros.core.geometry import Pose2, Segment, moved

metres = st.floats(-1e3, 1e3)
poses = st.builds(Pose2, metres, metres, st.floats(-7, 7))


@given(poses, poses, st.tuples(metres, metres))
def test_poses_compose_and_invert(outer, inner, point):
    placed = (outer @ inner).apply(point)
    assert placed == pytest.approx(outer.apply(inner.apply(point)), abs=1e-6)
    assert (outer @ inner).inverse().apply(placed) == pytest.approx(point, abs=1e-6)


def test_a_turn_is_anticlockwise_and_a_normal_points_left():
    segment = moved(Segment((0, 0), (2, 0)), Pose2(1, 1, np.pi / 2))
    assert segment.ends == pytest.approx(np.array([(1, 1), (1, 3)]))
    assert segment.normal == pytest.approx((-1, 0))
