"""Flawless reports of a row of rooms along a hallway, which may be as long as a test likes."""

from dataclasses import replace

import numpy as np
from support.box_reports import box_report

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.report import Face, Opening, OpeningKind

PITCH = 4.12  # m from room to room


def _faces(*corners):
    return tuple(Face(a, b, 0.1, 2.5, 2048, 0.01) for a, b in corners)


def room_and_hallway(number, recording="walk"):
    """The room is 4 by 5 m, with a door in its south wall. The hallway runs on at both ends."""
    report, half = box_report(recording, number, device="walker"), PITCH / 2
    _, east, north, west = report.faces
    south = _faces(((-2.0, -2.5), (-0.45, -2.5)), ((0.45, -2.5), (2.0, -2.5)))
    hallway = _faces(
        ((PITCH - 0.45, -2.62), (0.45, -2.62)),
        ((-0.45, -2.62), (0.45 - PITCH, -2.62)),
        ((-PITCH, -4.6), (PITCH, -4.6)),
    )
    floor = [(-PITCH, -4.55), (PITCH, -4.55), (PITCH, -2.67), (0.4, -2.67), (0.4, -2.45)]
    floor += [(1.95, -2.45), (1.95, 2.45)]
    floor += [(-x, y) for x, y in floor[:1:-1]]
    return replace(
        report,
        pose=Pose2(3.0 + number * PITCH, 5.0),
        faces=(east, north, west, *south, *hallway),
        openings=(Opening((-0.45, -2.5), (0.45, -2.5), OpeningKind.WALKED, lintel=True),),
        free=(np.array(floor),),
        trace=np.array([(-half, -3.6), (0, -3.6), (0, 0), (0, -3.6), (half, -3.6)]),
    )
