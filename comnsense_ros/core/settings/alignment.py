"""How recordings are placed in the survey."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting


@dataclass(frozen=True)
class AlignmentSettings:
    enabled: bool = setting(True, "Off: every recording shares the anchor's frame.")
