"""Where a camera that looks straight down has to be, to see all that is drawn."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from visualization_msgs.msg import Marker

from comnsense_ros.core.geometry import Floats

FIELD_OF_VIEW = math.radians(45)  # from top to bottom, in RViz
ASPECT = 1.15  # of the layout's window, less its panels
_LEAST_HEIGHT = 15.0  # m
_MARGIN = 0.1  # as a share of the drawing's size
_SLACK = 0.02  # as a share of the camera's height; what it lets slip stays within the margin


class Framing:
    def __init__(self) -> None:
        self.camera: Floats = np.array([0.0, 0.0, _LEAST_HEIGHT])
        self._bounds: dict[str, dict[tuple[str, int], Floats]] = {}

    def follow(self, topic: str, markers: list[Any]) -> bool:
        """Take markers as RViz does, and say whether the camera has moved."""
        bounds = self._bounds.setdefault(topic, {})
        for marker in markers:
            if marker.action == Marker.DELETEALL:
                bounds.clear()
            elif marker.action == Marker.DELETE:
                bounds.pop((marker.ns, marker.id), None)
            else:
                points = np.array(
                    [(p.x, p.y, p.z) for p in marker.points or [marker.pose.position]]
                )
                bounds[marker.ns, marker.id] = np.array([points.min(axis=0), points.max(axis=0)])
        corners = [box for boxes in self._bounds.values() for box in boxes.values()]
        if not corners:
            return False
        best = _camera_over(np.concatenate(corners))
        if np.abs(best - self.camera).max() < _SLACK * self.camera[2]:
            return False
        self.camera = best
        return True


def _camera_over(points: Floats) -> Floats:
    low, high = points.min(axis=0), points.max(axis=0)
    width, depth, _ = (high - low) * (1 + 2 * _MARGIN)
    height = max(width / ASPECT, depth) / 2 / math.tan(FIELD_OF_VIEW / 2)
    return np.append((low + high)[:2] / 2, max(high[2], 0.0) + max(height, _LEAST_HEIGHT))
