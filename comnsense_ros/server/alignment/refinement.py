"""The last adjustment of every scan against the walls that it shares with others."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.server.alignment.atlas import Placed
from comnsense_ros.server.alignment.pose_graph import Poses, Spring, relax, rigid
from comnsense_ros.server.alignment.ties import Ties

ODOMETRY = Spring(sigma=0.04, lever=6.0, tolerance=0.4)
WANDER = Spring(sigma=0.03, lever=6.0, tolerance=0.3)
"""Of a scan about the place that its track gives it. It keeps the plan in the anchor's frame."""
GATES = (0.25, 0.12)  # m


def refined(placed: Sequence[Placed]) -> list[Pose2]:
    """Each track has one more node for its frame, which stays put if the survey shares it."""
    scans = [scan for one in placed for scan in one.scans]
    owners = np.arange(len(placed)).repeat([len(one.scans) for one in placed])
    poses = Poses.of([scan.pose for scan in (*scans, *(one.scans[0] for one in placed))])
    free = np.array([True] * len(scans) + [not one.held for one in placed])
    before = np.flatnonzero(owners[1:] == owners[:-1])
    springs = [
        rigid(poses, before, before + 1, ODOMETRY),
        rigid(poses, len(scans) + owners, np.arange(len(scans)), WANDER, share=1.0),
    ]
    ties = Ties(scans)
    for gate in GATES:
        poses = relax(poses, [*springs, ties.within(poses, gate)], free, steps=2)
    return poses.unpacked()[: len(scans)]
