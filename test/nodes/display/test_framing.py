import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from visualization_msgs.msg import Marker

from comnsense_ros.nodes.display import markers
from comnsense_ros.nodes.display.framing import ASPECT, FIELD_OF_VIEW, Framing

INK = (0.0, 0.0, 0.0, 1.0)
POINTS = st.tuples(st.floats(-500, 500), st.floats(-500, 500), st.floats(-3, 20))


def wall(name, *ends):
    return markers.lines(name, [np.array(ends, float)], INK, 0.1)


def share_of_the_view(framing, points):
    x, y, depth = np.abs(np.array(points) - framing.camera).T
    return (np.maximum(x / ASPECT, y) / depth).max() / math.tan(FIELD_OF_VIEW / 2)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(POINTS, POINTS), min_size=1, max_size=5))
def test_all_that_is_drawn_stays_in_view(walls):
    framing = Framing()
    for count, ends in enumerate(walls, 1):
        framing.follow("plan", [wall(str(count), *ends)])
        assert share_of_the_view(framing, np.concatenate(walls[:count])) < 1


def test_the_camera_comes_closer_when_a_part_is_withdrawn():
    framing, near = Framing(), [(100, 50, 0), (130, 70, 0)]
    framing.follow("devices", [markers.label("name", 0, "a", np.array([-80.0, 0, 0]), INK, 1.0)])
    framing.follow("plan", [wall("far", (0, 0, 0), (1, 0, 0))])
    framing.follow("plan", markers.replacement("", [wall("near", *near)]).markers)
    assert framing.camera[0] == 25
    framing.follow("devices", [Marker(ns="name", action=Marker.DELETE)])
    assert 0.7 < share_of_the_view(framing, near) < 0.9


def test_the_camera_rests_through_small_changes_and_an_empty_plan():
    framing = Framing()
    assert framing.follow("plan", [wall("a", (0, 0, 0), (30, 20, 0))])
    assert not framing.follow("plan", [wall("a", (0, 0, 0), (30.2, 20.1, 0))])
    assert not framing.follow("plan", markers.replacement("", []).markers)
