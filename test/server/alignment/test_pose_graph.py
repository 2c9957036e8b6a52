import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.box_reports import box_report

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.settings.alignment import AlignmentSettings, StartPose
from comnsense_ros.server.alignment import align
from comnsense_ros.server.alignment.correspondences import constraints
from comnsense_ros.server.alignment.likelihood import weigh
from comnsense_ros.server.alignment.plane import Poses
from comnsense_ros.server.alignment.pose_graph import Constraints, relax, springs
from comnsense_ros.server.alignment.submap import Neighbourhood, Submap
from comnsense_ros.server.store.anchor import Anchor, Origin

anywhere = st.builds(Pose2, st.floats(-1e5, 1e5), st.floats(-1e5, 1e5), st.floats(-3.14, 3.14))
slightly = st.builds(Pose2, st.floats(-0.1, 0.1), st.floats(-0.1, 0.1), st.floats(-0.02, 0.02))


def room_at(pose, width=4.0, z=0.0):
    return Neighbourhood([Submap(box_report(width=width))], Poses.of([Origin(pose, z)]))


@settings(max_examples=25, deadline=None)
@given(anywhere, slightly)
def test_corresponding_faces_pull_a_room_onto_itself(pose, error):
    mine, theirs = room_at(pose @ error), room_at(pose)
    graph = constraints(mine, theirs, 0.5).between(np.array([0]), np.array([1]))
    poses = Poses.joined([mine.poses, theirs.poses])
    for _ in range(4):
        poses, _ = relax(poses, graph, np.array([True, False]))
    assert abs(poses.positions[0] - poses.positions[1]) < 1e-4
    assert abs(poses.headings[0] - poses.headings[1]) < 1e-4


@settings(max_examples=10, deadline=None)
@given(anywhere)
def test_evidence_counts_each_wall_once_and_only_on_its_storey(pose):
    same = weigh(room_at(pose), room_at(pose))
    assert (same.agreed, same.crossed) == pytest.approx((18, 0))
    assert weigh(room_at(pose, width=3.0), room_at(pose)).crossed == pytest.approx(4.5, abs=0.3)
    assert weigh(room_at(pose, z=3.0), room_at(pose)).log_ratio() == 0


@pytest.mark.parametrize("count", [8, 40])
def test_a_wrong_edge_does_not_bend_a_ring(count):
    """Small graphs are solved densely, and large ones sparsely."""
    turns = np.exp(1j * math.tau * np.arange(count) / count)
    true, nodes = Poses(10 * turns, 1j * turns, np.zeros(count)), np.arange(count)
    sigmas = np.tile([0.05, 0.01], (count, 1))
    shrunk = Poses(true.positions / 2, true.headings, true.heights)
    graph = Constraints.joined([
        springs(true, nodes, np.roll(nodes, 1), sigmas),
        springs(shrunk, nodes[:1], nodes[[count // 2]], sigmas[:1]),
    ])  # fmt: skip
    noise = np.random.default_rng(0).normal(0, 0.05, count) * (nodes > 0)
    poses = Poses(true.positions + noise, true.headings, true.heights)
    for _ in range(5):
        poses, _ = relax(poses, graph, nodes > 0)
    assert np.abs(poses.positions - true.positions).max() < 0.01


@pytest.mark.parametrize(("turn", "left"), [(0.015, 0.0), (0.1, 0.1)])
def test_neighbours_that_are_nearly_square_are_squared_though_they_share_no_wall(turn, left):
    first = replace(box_report("first"), pose=Pose2(10.0, 10.0))
    second = replace(box_report("second"), pose=Pose2(14.6, 10.0, math.pi / 2 + turn))
    anchor, starts = Anchor("map", {"first": Origin()}), {"second": StartPose(0.0, 0.0, 0.0)}
    one, other = align([first, second], anchor, starts, AlignmentSettings()).scans
    assert other.pose.yaw - one.pose.yaw == pytest.approx(math.pi / 2 + left, abs=0.005)
