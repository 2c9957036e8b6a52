"""What `report.html` holds."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting


@dataclass(frozen=True)
class ReportSettings:
    traces: bool = setting(False, "It shows the path that each person walked.")
