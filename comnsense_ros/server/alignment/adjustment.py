"""Fitting every scan to its neighbours at once, from the faces that now correspond."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.geometry import Ints
from comnsense_ros.core.memo import remembered
from comnsense_ros.server.alignment.atlas import Atlas
from comnsense_ros.server.alignment.correspondences import constraints
from comnsense_ros.server.alignment.layout import Layout
from comnsense_ros.server.alignment.plane import Poses
from comnsense_ros.server.alignment.pose_graph import Constraints

MOST_SCANS = 150
GATES = (0.25, 0.12)  # m
LEAST_SHIFT, LEAST_TURN = 0.005, 0.0005  # m and rad
"""Past `MOST_SCANS`, corrections are multiples of these, so a new scan leaves far ones be."""


def adjust(atlas: Atlas) -> None:
    for floor, nodes in atlas.floors():
        atlas.poses[nodes] = _adjusted(floor)


@remembered
def _adjusted(atlas: Atlas) -> Poses:
    before = Poses.joined([atlas.poses])
    for gate in GATES:
        pulls = [
            one.between(nodes, nodes)
            for part, own, nodes in atlas.batches()
            for one in _pulls(part, own, gate)
        ]
        atlas.solve(pulls, (1.0, 1.0))
        if len(atlas.submaps) > MOST_SCANS:
            atlas.poses[:] = _rounded(before, atlas.poses)
    return atlas.poses


def _rounded(before: Poses, after: Poses) -> Poses:
    """Each correction is rounded in its scan's own frame, so it turns with the world's axes."""
    moved = before.inverse() @ after
    shifts = (moved.positions / LEAST_SHIFT).round().astype(complex) * LEAST_SHIFT
    turns = np.round(np.angle(moved.headings) / LEAST_TURN) * LEAST_TURN
    return Poses(before.apply(shifts), before.headings * np.exp(1j * turns), before.heights)


@remembered
def _pulls(layout: Layout, scans: Ints, gate: float) -> list[Constraints]:
    parts = []
    for node in scans[:, None]:
        mine = layout.neighbourhood(node)
        if len(near := layout.near(mine, layout.keys[layout.keys != node])):
            parts.append(constraints(mine, layout.neighbourhood(near), gate).between(node, near))
    return [Constraints.joined(parts)] if parts else []
