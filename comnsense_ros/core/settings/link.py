"""The link between devices and the server."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting


@dataclass(frozen=True)
class LinkSettings:
    hypothesis_timeout: float = setting(2.0, "A scan waits this long for one.", "s", (0.0, 60.0))
