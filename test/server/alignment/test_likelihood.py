"""What counts against a fit, on scans of one face or none."""

import numpy as np
import pytest

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.report import Face, Report
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.server.alignment.likelihood import weigh
from comnsense_ros.server.alignment.plane import Poses
from comnsense_ros.server.alignment.submap import Neighbourhood, Submap
from comnsense_ros.server.store.anchor import Origin


def scan(floor_from, face_height=None, planar=False):
    """The floor is free from y = `floor_from` up, and the face stands on y = 0 and looks up."""
    floor = np.array([(-2.0, floor_from), (3.0, floor_from), (3.0, 3.0), (-2.0, 3.0)])
    faces = (Face((0.0, 0.0), (2.0, 0.0), 0.0, face_height, 100, 0.01),) if face_height else ()
    key, trace = ScanKey("walk", 0), np.array([(0.0, 2.0)])
    return Submap(
        Report(key, "walk", "map", "", 0, Pose2(), 0.0, planar, faces, (), (floor,), trace)
    )


def laid(*scans):
    return Neighbourhood(scans, Poses.of([Origin()] * len(scans)))


DESK, WALL, EMPTY = scan(0.0, 0.75), scan(0.0, 2.5), scan(-2.0)


def test_a_furnishing_is_missed_only_by_who_saw_its_place():
    assert weigh(laid(DESK), laid(EMPTY)).missed > 0.05
    assert weigh(laid(DESK), laid(scan(0.2))).missed == 0


def test_a_wall_that_its_own_walk_saw_through_says_nothing_against_a_fit():
    assert weigh(laid(WALL), laid(EMPTY)).crossed == pytest.approx(1.0)
    assert weigh(laid(WALL, EMPTY), laid(EMPTY)).crossed == 0


def test_a_wall_that_was_seen_more_often_than_seen_through_still_counts():
    assert weigh(laid(WALL, WALL, EMPTY), laid(EMPTY)).crossed > 0.9


def test_a_cameras_doubt_does_not_silence_a_laser():
    assert weigh(laid(WALL, EMPTY), laid(scan(-2.0, planar=True))).crossed > 0.9
