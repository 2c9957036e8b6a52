"""Reports of plain rectangular rooms."""

import numpy as np

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.report import Face, Report
from comnsense_ros.core.model.trace import ScanKey


def box_report(recording="first", scan=0, x=10.0, device=None, digest="same", width=4.0):
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (width / 2, 2.5)
    faces = tuple(
        Face(tuple(start), tuple(end), low=0.1, high=2.5, support=2048, sigma=0.01)
        for start, end in zip(corners.tolist(), np.roll(corners, -1, axis=0).tolist(), strict=True)
    )
    return Report(
        key=ScanKey(recording, scan),
        device=device or recording,
        frame_id="map",
        settings_digest=digest,
        epoch=0,
        pose=Pose2(x, 5.0),
        floor_z=0.0,
        planar=False,
        faces=faces,
        openings=(),
        free=(corners * 0.95,),
        trace=np.array([(-1.0, 0.0), (0.0, 1.0), (1.0, 0.0)]),
    )
