"""A reference line's own coordinates: x along it, and y behind it, into the rooms."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from comnsense_ros.core.geometry import Segment


def _axes(line: Segment) -> NDArray[np.float64]:
    length = line.length
    cos, sin = (line.end[0] - line.start[0]) / length, (line.end[1] - line.start[1]) / length
    return np.array([[cos, sin], [-sin, cos]])


def line_coordinates(points: ArrayLike, line: Segment) -> NDArray[np.float64]:
    return (np.asarray(points, dtype=np.float64) - line.start) @ _axes(line).T


def plan_coordinates(points: ArrayLike, line: Segment) -> NDArray[np.float64]:
    return np.asarray(points, dtype=np.float64) @ _axes(line) + line.start
