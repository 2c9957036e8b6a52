"""How a device cuts scans and finds faces."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting


@dataclass(frozen=True)
class DeviceSettings:
    max_range: float = setting(12.0, "Farther returns are ignored.", "m", (1.0, 30.0))
