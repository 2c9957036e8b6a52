"""What the scans of one storey saw, in a frame that is square to the building."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints, Pose2
from comnsense_ros.core.geometry.segments import ends_of, lengths_of, main_direction
from comnsense_ros.core.model.report import Face, Opening, OpeningKind, PlacedScan

MIN_TRUST = 0.3  # of a scan's weight, for anything that it alone saw


@dataclass(frozen=True, eq=False)
class Evidence:
    frame: Pose2
    """The pose of these coordinates in the anchor's frame."""
    scans: Sequence[PlacedScan]
    poses: list[Pose2]
    trust: Floats
    faces: list[Face]
    """They are as reported, and `face_ends` has their place."""
    face_ends: Floats
    face_scans: Ints
    openings: list[Opening]
    opening_ends: Floats
    opening_scans: Ints
    window_ends: Floats
    """A window is no way through its wall, so it is kept apart from the openings."""


def gather_evidence(scans: Sequence[PlacedScan]) -> Evidence:
    """The frame hangs on the first scan, so the plan turns and shifts with the world's axes."""
    first = scans[0].pose
    seen = np.concatenate(
        [(first.inverse() @ s.pose).apply(ends_of(s.report.faces)) for s in scans]
    )
    square = Pose2(yaw=main_direction(seen, lengths_of(seen) ** 2))
    frame = first @ square
    poses = [frame.inverse() @ scan.pose for scan in scans]
    doorways = [
        [one for one in scan.report.openings if one.kind != OpeningKind.WINDOW] for scan in scans
    ]
    windows = [
        pose.apply(ends_of(one for one in scan.report.openings if one.kind == OpeningKind.WINDOW))
        for scan, pose in zip(scans, poses, strict=True)
    ]
    numbers = np.arange(len(scans))
    return Evidence(
        frame=frame,
        scans=scans,
        poses=poses,
        trust=np.array([scan.weight for scan in scans]),
        faces=[face for scan in scans for face in scan.report.faces],
        face_ends=square.inverse().apply(seen),
        face_scans=np.repeat(numbers, [len(scan.report.faces) for scan in scans]),
        openings=[opening for own in doorways for opening in own],
        opening_ends=np.concatenate(
            [pose.apply(ends_of(own)) for pose, own in zip(poses, doorways, strict=True)]
        ),
        opening_scans=np.repeat(numbers, [len(own) for own in doorways]),
        window_ends=np.concatenate(windows),
    )
