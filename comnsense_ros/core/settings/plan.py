"""How reports become walls, spaces and doors."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting

ROBOT_RADIUS = 0.2  # m, unless the user gives one


@dataclass(frozen=True)
class PlanSettings:
    max_door_width: float = setting(1.9, "A wider gap is open, with no door.", "m", (0.8, 4.0))
