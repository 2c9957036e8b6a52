"""The trajectory of a recording that has poses and no range data."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from comnsense_ros.core.model.frames import Cloud, Frame
from comnsense_ros.device.poses.rigid import as_matrix
from comnsense_ros.device.poses.transforms import TransformBuffer

_PERIOD = 0.2  # s


def frames_along(transforms: TransformBuffer) -> list[Frame]:
    """Frames with no points, along all of the buffer's poses."""
    nothing = Cloud(0.0, "map", np.empty((0, 3), np.float32))
    transforms.meet(nothing)
    body = transforms.graph.viewpoint()
    if body is None or (chain := transforms.chain(body)) is None:
        return []
    frames, before, epoch = [], math.inf, 0
    for stamp in chain.stamps():
        if abs(stamp - before) >= _PERIOD:
            pose, broke = chain.follow(min(before, stamp), stamp)
            before, epoch = stamp, epoch + broke
            if pose:
                reading = replace(nothing, stamp=stamp)
                frames.append(Frame(reading, as_matrix(pose), epoch, chain.route.world))
    return frames
