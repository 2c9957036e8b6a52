"""What the name of a coordinate frame says about it (REP 105, and common SLAM systems)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

UNNAMED_BODY = ""
"""The child of a pose message that does not say what it tracks."""

TRACKED_WORLD = "odom"
"""The world of a device with no poses, whose origin is where it started."""

_WORLDS = frozenset({"map", "world", "earth", "utm", "camera_init", "vision", "start_of_service"})
_BODIES = ("base_link", "base_footprint", "base", "body")


def _last_part(frame: str) -> str:
    return frame.rpartition("/")[2].lower()


def is_odometry(frame: str) -> bool:
    return "odom" in _last_part(frame)


@lru_cache(maxsize=1024)
def is_world(frame: str) -> bool:
    name = _last_part(frame)
    return name in _WORLDS or name.endswith(("_map", "_world")) or is_odometry(frame)


def is_map(frame: str) -> bool:
    return _last_part(frame) in ("map", "world")


def is_body(frame: str) -> bool:
    return _last_part(frame).endswith(_BODIES)


def body_among(lineage: Sequence[str]) -> str:
    """The frame that a pose topic tracks, given a sensor's frame and then its ancestors."""
    for ending in _BODIES:
        for frame in lineage:
            if _last_part(frame).endswith(ending):
                return frame
    return next((frame for frame in reversed(lineage) if not is_world(frame)), lineage[0])
