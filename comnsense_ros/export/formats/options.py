"""What some formats need to know beyond the plan."""

from __future__ import annotations

from dataclasses import dataclass

from comnsense_ros.core.errors import require_within
from comnsense_ros.core.model.georeference import Georeference as Georeference
from comnsense_ros.core.settings.plan import ROBOT_RADIUS

ROBOT_RADII = (0.05, 2.0)  # m

Files = dict[str, str | bytes]
"""Contents by file name."""


@dataclass(frozen=True)
class Options:
    place: Georeference | None = None
    """It stands in for the plan's own location."""
    resolution: float = 0.05
    """Of an occupancy grid, in metres."""
    robot_radius: float = ROBOT_RADIUS
    """Lanes and goals keep this many metres from walls and obstacles."""

    def __post_init__(self) -> None:
        require_within("resolution", self.resolution, 0.005, 0.5, "metres")
        require_within("robot radius", self.robot_radius, *ROBOT_RADII, "metres")
