"""What some formats need to know beyond the plan."""

from __future__ import annotations

from dataclasses import dataclass

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.settings.plan import ROBOT_RADIUS

ROBOT_RADII = (0.05, 2.0)  # m

Files = dict[str, str | bytes]
"""Contents by file name."""


@dataclass(frozen=True)
class Georeference:
    """Where the plan's origin lies on WGS 84, in degrees."""

    latitude: float
    longitude: float
    heading: float
    """Of the plan's x axis, clockwise from true north. With 90, x is east and y is north."""

    def __post_init__(self) -> None:
        _require("latitude", self.latitude, -90, 90, "degrees")
        _require("longitude", self.longitude, -180, 180, "degrees")
        _require("heading", self.heading, -360, 360, "degrees")


@dataclass(frozen=True)
class Options:
    place: Georeference | None = None
    resolution: float = 0.05
    """Of an occupancy grid, in metres."""
    robot_radius: float = ROBOT_RADIUS
    """Lanes and goals keep this many metres from walls and obstacles."""

    def __post_init__(self) -> None:
        _require("resolution", self.resolution, 0.005, 0.5, "metres")
        _require("robot radius", self.robot_radius, *ROBOT_RADII, "metres")


def _require(name: str, value: float, low: float, high: float, unit: str) -> None:
    if not low <= value <= high:
        raise SettingsError(f"{name} {value:g} is out of range; give {low:g} to {high:g} {unit}")
