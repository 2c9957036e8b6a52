"""Where a plan lies on the Earth."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from comnsense_ros.core.errors import SettingsError, require_within

Point = tuple[float, float]  # core.geometry would load NumPy, and --help imports this module

_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3  # WGS 84
_SHORTEST_BASE = 1.0  # m
_SCALE_ERROR = 1.5
"""Two points that are this many times farther apart on the Earth, or nearer, are a mistake."""


@dataclass(frozen=True)
class Georeference:
    """One point of the plan on WGS 84, in degrees, and how the plan is turned about it."""

    latitude: float
    longitude: float
    heading: float
    """Of the plan's x axis, clockwise from true north. With 90, x is east and y is north."""
    at: Point = field(default=(0.0, 0.0), kw_only=True)

    def __post_init__(self) -> None:
        require_within("latitude", self.latitude, -90, 90, "degrees")
        require_within("longitude", self.longitude, -180, 180, "degrees")
        require_within("heading", self.heading, -360, 360, "degrees")

    @classmethod
    def through(
        cls, first: Point, at_first: Point, second: Point, at_second: Point
    ) -> Georeference:
        """Each point of the plan is followed by its latitude and longitude.

        The plan keeps its scale, and its first point is exact. The second gives the direction.
        """
        start, end = cls(*at_first, 0.0), cls(*at_second, 0.0)
        latitude = math.radians(start.latitude + end.latitude) / 2
        flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
        across = _RADIUS / math.sqrt(flattening)
        along = across * (1 - _ECCENTRICITY_SQUARED) / flattening
        turn = math.radians((end.longitude - start.longitude + 180) % 360 - 180)
        east = turn * across * math.cos(latitude)
        north = math.radians(end.latitude - start.latitude) * along
        on_earth, in_plan = math.hypot(east, north), math.dist(first, second)
        if not in_plan >= _SHORTEST_BASE:
            raise SettingsError(
                f"the two points are under {_SHORTEST_BASE:g} m apart; take two far corners"
            )
        if not 1 / _SCALE_ERROR < on_earth / in_plan < _SCALE_ERROR:
            raise SettingsError(
                f"the two points are {in_plan:.1f} m apart in the plan, but {on_earth:.1f} m on "
                "the Earth; check them, and give each latitude before its longitude"
            )
        bearing = math.atan2(east, north) - turn * math.sin(latitude) / 2
        angle = math.atan2(second[1] - first[1], second[0] - first[0])
        return cls(*at_first, math.degrees(bearing + angle) % 360, at=first)

    @property
    def north(self) -> float:
        """Its direction in the plan, in radians."""
        return math.radians(self.heading)
