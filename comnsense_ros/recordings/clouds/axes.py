"""Which axis of a registered cloud is up."""

from __future__ import annotations

import numpy as np

from comnsense_ros.recordings.clouds.surfels import Surfels

_TALLEST_STOREY = 4.5
_LEAST_FURNITURE = 200


def up_axis(surfels: Surfels) -> str:
    """z, unless the cloud is a storey high along y and its furniture stands at y's low end."""
    low, high = np.percentile(surfels.centres, [0.5, 99.5], axis=0)
    _, across, up = high - low
    facing = (np.abs(surfels.normals[surfels.is_flat]) > 0.95).mean(axis=0)
    if facing[2] < 0.02 < facing[1] / 5:
        return "y"
    if not 2 < across < _TALLEST_STOREY:
        return "y" if facing[1] > 2.5 * facing[2] and up > across else "z"
    if up > 1.5 * _TALLEST_STOREY:
        return "y"
    inner = surfels.centres[
        ((surfels.centres > low + 0.3) & (surfels.centres < high - 0.3)).all(axis=1)
    ]
    if len(inner) < _LEAST_FURNITURE:
        return "y" if up > _TALLEST_STOREY else "z"
    upper = (inner > low + 0.6 * (high - low)).mean(axis=0)
    return "y" if upper[1] < upper[2] / 2 or (up > _TALLEST_STOREY and upper[1] < upper[2]) else "z"
