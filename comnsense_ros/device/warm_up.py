"""Loading the compiled loops before the first frame, so that no scan waits for them."""

from __future__ import annotations

from functools import cache

import numpy as np

from comnsense_ros.core.model.frames import Cloud, DepthImage, Frame, LaserSweep
from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.core.model.trace import ScanKey, Trace
from comnsense_ros.core.settings.device import SEARCHES, DeviceSettings
from comnsense_ros.device.extraction.extractor import Extractor
from comnsense_ros.device.scans.cutting import Scan, ScanCutter
from comnsense_ros.device.tracking.agreement import agreement_of
from comnsense_ros.device.tracking.tracker import Tracker


@cache
def warm_up() -> None:
    """One flat wall, 2 m ahead, is extracted from every kind of reading, and then tracked."""
    steps = np.linspace(-0.4, 0.4, 24, dtype=np.float32)
    rays = np.dstack(np.meshgrid(steps, steps))
    depth = np.full((24, 24), 2, np.float32)
    depth[0, 0] = 0
    points = 2 * np.dstack([rays, np.ones_like(depth)])
    readings = (
        DepthImage(0.0, "", depth, 1.0, rays),
        DepthImage(0.0, "", depth.astype(np.uint16), 1.0, rays),
        Cloud(0.0, "", points.reshape(-1, 3)),
        LaserSweep(0.0, "", points[12]),
    )
    ahead = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
    trace = Trace(ScanKey("", 0), np.zeros((1, 2)), np.zeros(1))
    scan = Scan(trace, tuple(Frame(reading, ahead) for reading in readings))
    hypothesis = Hypothesis(trace.key, np.array([[(2.0, -1.0), (2.0, 1.0)]]))
    for search in SEARCHES:
        Extractor(DeviceSettings(search)).extract(scan, hypothesis)
    agreement_of(scan.frames)
    cutter = ScanCutter("", DeviceSettings())
    tracker, level = Tracker(has_odometry=False), points[12] @ ahead[:3, :3].T.astype(np.float32)
    for stamp in 0.0, 1.0:
        frame = Frame(LaserSweep(stamp, "", level), np.eye(4))
        tracker.locate(frame)
        cutter.add(frame)
