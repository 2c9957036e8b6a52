"""The link between devices and the server."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting


@dataclass(frozen=True)
class LinkSettings:
    hypothesis_timeout: float = setting(
        2.0, "A device with no hypothesis by then searches everywhere.", "s", (0.0, 60.0)
    )
    resend_after: float = setting(
        5.0, "A report with no acknowledgement is sent again.", "s", (0.1, 600.0)
    )
    backlog: float = setting(
        40.0, "Live sensor data that may wait. Past it, the oldest frames go.", "MB", (0.01, 4096.0)
    )
    idle_timeout: float = setting(
        10.0, "A live sensor's silence that ends the scan under way.", "s", (0.5, 3600.0)
    )
    map_period: float = setting(
        30.0,
        "The least time between two live maps, each of which is sent whole.",
        "s",
        (1.0, 86400.0),
    )
