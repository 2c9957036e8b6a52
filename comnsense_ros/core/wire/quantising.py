"""Lengths as small integers."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from comnsense_ros.core.errors import ReportError

FINE = 0.002  # m a step of faces and openings, which so reach 65 m from the scan's pose
COARSE = 0.01  # m a step of traces and free floor


def to_steps(metres: ArrayLike, step: float) -> Any:
    steps = np.rint(np.asarray(metres, dtype=np.float64).ravel() / step)
    if not np.all(np.abs(steps) <= np.iinfo(np.int16).max):
        raise ReportError("a coordinate is not a number, or lies too far from its scan's pose")
    return steps.astype(np.int16)


def rows_of(values: ArrayLike, *shape: int) -> Any:
    flat = np.asarray(values)
    if flat.size % int(np.prod(shape)):
        raise ReportError(f"an array of {flat.size} values does not hold whole rows of {shape}")
    return flat.reshape(-1, *shape)
