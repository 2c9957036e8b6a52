"""How reports become walls, spaces and doors."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting


@dataclass(frozen=True)
class PlanSettings:
    max_door_width: float = setting(1.9, "Wider gaps join two spaces into one.", "m", (0.8, 4.0))
