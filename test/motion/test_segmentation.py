import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.grammar import ReferenceLine
from comnsense_ros.core.model.trace import ScanKey, Trace
from comnsense_ros.core.settings.motion import MotionSettings
from comnsense_ros.motion.visits import analyse

ROW = ReferenceLine((0.0, 1.0), (30.0, 1.0), 5.0)


def motion_of(points, speeds, lines=()):
    points = np.array(points, dtype=float).reshape(-1, 2)
    times = np.cumsum([0, *(np.linalg.norm(np.diff(points, axis=0), axis=1) / speeds)])
    trace = Trace(ScanKey("walk", 0), points, times[: len(points)])
    return analyse(trace, lines, 9.7, MotionSettings())


@pytest.mark.parametrize("yaw", [0.0, np.pi / 2, 0.7, np.pi])
def test_a_turn_ends_a_segment_at_any_heading(yaw):
    first, second = motion_of(Pose2(yaw=yaw).apply([(0, 0), (8, 0), (8, 6)]), 1.0).segments
    assert Pose2(yaw=-yaw).apply(first.end) == pytest.approx((8, 1.1), abs=0.11)
    assert second.start == first.end


def test_turning_back_ends_a_segment():
    assert len(motion_of([(0, 0), (5, 0), (0, 0)], 1.0).segments) == 2


def test_the_allowed_error_grows_with_the_length_and_not_with_the_coordinates():
    assert len(motion_of([(0, 0), (40, 0), (42, 1.5), (45, 1.5)], 1.0).segments) == 1
    assert len(motion_of([(0, 900), (4, 900), (6, 901.5), (6.5, 901.5)], 1.0).segments) == 2


@pytest.mark.parametrize(
    ("length", "speed", "in_room"), [(4, 0.25, True), (4, 0.35, False), (10, 0.25, False)]
)
def test_only_short_and_slow_segments_lie_in_rooms(length, speed, in_room):
    (segment,) = motion_of([(0, 0), (length, 0)], speed).segments
    assert (segment.in_room, segment.speed) == (in_room, pytest.approx(speed))


def test_slow_segments_make_a_visit():
    path = [(0, 0), (9, 0), (9, 4), (11, 4), (11, 2), (9, 2), (9, 0), (20, 0)]
    (visit,) = motion_of(path, np.array([1, 0.2, 0.2, 0.2, 0.2, 1, 1])).visits
    assert (visit.outline[:, 0].min(), visit.outline[:, 0].max()) == pytest.approx((9, 11))


@pytest.mark.parametrize("speed", [0.1, 1.0])
def test_behind_a_known_line_visits_do_not_depend_on_speed(speed):
    path = [(0, 0), (4, 0), (4, 4), (5, 4), (4, 0), (7, 0), (7, 4), (9, 4), (7, 0)]
    visits = motion_of(path, speed, [ROW]).visits
    assert [np.ptp(visit.outline[:, 0]) for visit in visits] == pytest.approx([1, 2])


@given(st.lists(st.tuples(st.floats(-20, 20), st.floats(-20, 20)), max_size=12))
def test_segments_join_up_and_cover_any_trace(points):
    segments = motion_of(points, 0.2, [ROW]).segments
    assert bool(segments) == (len(points) > 1)
    if segments:
        assert [s.start for s in segments[1:]] == [s.end for s in segments[:-1]]
        assert (*segments[0].start, *segments[-1].end) == pytest.approx((*points[0], *points[-1]))
