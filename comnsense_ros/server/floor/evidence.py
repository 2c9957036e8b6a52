"""What the scans of one storey saw, in a frame that is square to the building."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints, Pose2
from comnsense_ros.core.geometry.segments import ends_of, lengths_of, main_direction
from comnsense_ros.core.model.report import Face, Opening, PlacedScan


@dataclass(frozen=True, eq=False)
class Evidence:
    frame: Pose2
    """Of these coordinates, in the anchor's frame."""
    scans: Sequence[PlacedScan]
    faces: list[Face]
    """As reported. `face_ends` has their place."""
    face_ends: Floats
    face_scans: Ints
    openings: list[Opening]
    opening_ends: Floats
    opening_scans: Ints
    free: list[list[Floats]]
    traces: list[Floats]


def gather_evidence(scans: Sequence[PlacedScan]) -> Evidence:
    placed = np.concatenate([scan.pose.apply(ends_of(scan.report.faces)) for scan in scans])
    turn = main_direction(placed, lengths_of(placed) ** 2)
    frame = Pose2(scans[0].pose.x, scans[0].pose.y, turn)
    poses = [(frame.inverse() @ scan.pose, scan.report) for scan in scans]
    numbers = np.arange(len(scans))
    return Evidence(
        frame=frame,
        scans=scans,
        faces=[face for _, report in poses for face in report.faces],
        face_ends=frame.inverse().apply(placed),
        face_scans=np.repeat(numbers, [len(report.faces) for _, report in poses]),
        openings=[opening for _, report in poses for opening in report.openings],
        opening_ends=np.concatenate([pose.apply(ends_of(r.openings)) for pose, r in poses]),
        opening_scans=np.repeat(numbers, [len(report.openings) for _, report in poses]),
        free=[[pose.apply(ring) for ring in report.free] for pose, report in poses],
        traces=[pose.apply(report.trace) for pose, report in poses],
    )
