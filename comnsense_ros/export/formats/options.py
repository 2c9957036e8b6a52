"""What some formats need to know beyond the plan."""

from __future__ import annotations

from dataclasses import dataclass

from comnsense_ros.core.errors import SettingsError, require_within
from comnsense_ros.core.model.georeference import Georeference as Georeference
from comnsense_ros.core.settings.plan import ROBOT_RADIUS

PAPERS = {"A4": (297, 210), "A3": (420, 297), "A2": (594, 420), "A1": (841, 594), "A0": (1189, 841)}
ROBOT_RADII = (0.05, 2.0)  # m

Files = dict[str, str | bytes]
"""Contents by file name."""


@dataclass(frozen=True)
class Options:
    place: Georeference | None = None
    """A location to use instead of the plan's own."""
    resolution: float = 0.05
    """Of an occupancy grid, in metres."""
    robot_radius: float = ROBOT_RADIUS
    """Lanes and goals keep this many metres from walls and obstacles."""
    scale: int | None = None
    """The denominator of a drawing's scale."""
    paper: str | None = None
    notes: bool = False
    """A drawing also shows the obstacles, and where to scan next."""

    def __post_init__(self) -> None:
        if self.scale is not None:
            require_within("scale", self.scale, 1, 50_000, "for 1:N")
        if self.paper not in (None, *PAPERS):
            raise SettingsError(
                f"there is no paper {self.paper!r}; choose from {', '.join(PAPERS)}"
            )
        require_within("resolution", self.resolution, 0.005, 0.5, "metres")
        require_within("robot radius", self.robot_radius, *ROBOT_RADII, "metres")
