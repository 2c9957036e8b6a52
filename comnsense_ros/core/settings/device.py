"""How a device cuts scans and finds faces."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting

SEARCHES = ("guided", "hypothesis", "everywhere")


@dataclass(frozen=True)
class DeviceSettings:
    search: str = setting(
        "guided",
        "Where a depth sensor's points are examined: `guided` (sparsely, and densely where walls "
        "are hypothesised), `hypothesis` (only there, as in the paper) or `everywhere`.",
    )
    max_range: float = setting(12.0, "Farther returns give no faces.", "m", (1.0, 30.0))
    scan_span: float = setting(8.0, "A scan ends when its path spans this.", "m", (1.0, 20.0))
    scan_duration: float = setting(90.0, "A scan ends after this time.", "s", (1.0, 600.0))
    key_frame_distance: float = setting(0.2, "A move this far makes a key frame.", "m", (0.0, 2.0))
    key_frame_angle: float = setting(8.0, "A turn this far makes a key frame.", "deg", (0.0, 90.0))
    samples_per_frame: int = setting(
        1000, "About how many pixels of a key frame are sampled.", "", (200, 20000)
    )
    normal_angle: float = setting(
        60.0, "A wall's normal is at least this far from the vertical.", "deg", (45.0, 85.0)
    )
    normal_share: float = setting(
        0.7, "A box holds a wall if this share of its normals are a wall's.", "", (0.1, 1.0)
    )
    box_width: float = setting(
        0.4, "Of the box round a hypothesised wall, until it is widened.", "m", (0.1, 2.0)
    )

    def __post_init__(self) -> None:
        if self.search not in SEARCHES:
            raise ValueError(f"expected one of {', '.join(SEARCHES)}, not {self.search!r}")
