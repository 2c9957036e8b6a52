"""The maps in nav_msgs/OccupancyGrid topics."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.recordings.maps.grid import OccupancyGrid, require_usable
from comnsense_ros.recordings.messages.events import frame_of
from comnsense_ros.recordings.messages.kinds import Kind
from comnsense_ros.recordings.messages.serialisation import deserialise

FREE_UP_TO, OCCUPIED_FROM = 25, 65  # per cent, as a map saver has them
_NOT_A_MAP = re.compile(r"cost_?map|keepout|mask|inflat|plan_grid$")
"""Planners publish costs and zones in this type too, and our server its own plan."""


def best_map(topics: Iterable[str]) -> str | None:
    """Prefer a topic called `map`, and then the shortest name."""
    maps = [topic for topic in topics if not _NOT_A_MAP.search(topic.lower())]
    return min(maps, key=lambda topic: (topic.split("/")[-1] != "map", len(topic)), default=None)


def decode_map(data: bytes) -> OccupancyGrid:
    message = deserialise(Kind.MAP, data)
    info, shift = message.info, message.info.origin.position
    # The message holds a float32, in which 0.05 is 0.0500000007.
    resolution = float(f"{info.resolution:.7g}")
    require_usable(info.width, info.height, resolution)
    if len(message.data) != info.width * info.height:
        raise RecordingError(
            f"the map has {len(message.data):,} values for {info.width}x{info.height} cells"
        )
    if not all(map(math.isfinite, (shift.x, shift.y))):
        raise RecordingError("the map's origin is not a number")
    cells = np.asarray(message.data).reshape(info.height, info.width)
    free, occupied = (cells >= 0) & (cells <= FREE_UP_TO), cells >= OCCUPIED_FROM
    if not (free.any() and occupied.any()):
        raise RecordingError(f"no cell of the map is {'occupied' if free.any() else 'free'}")
    origin = Pose2(shift.x, shift.y)  # Nav2's AMCL and costmaps ignore the orientation
    return OccupancyGrid(frame_of(message) or "map", origin, resolution, free, occupied)
