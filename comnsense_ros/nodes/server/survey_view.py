"""Where the aggregator has placed each recording, for the nodes that draw."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.grammar import Placement
from comnsense_ros.nodes.display.markers import lift
from comnsense_ros.nodes.interfaces.conversion import placements_from_message


@dataclass(frozen=True)
class SurveyView:
    placements: dict[str, Placement]
    frame_id: str
    elevations: tuple[float, ...]

    @classmethod
    def of(cls, message: Any) -> SurveyView:
        return cls(placements_from_message(message), message.frame_id, tuple(message.elevations))

    def place(self, recording: str, points: Floats, height: float) -> Floats:
        """A device's 2D points as x, y, z in the plan, once the device is placed."""
        placement = self.placements.get(recording)
        if placement is None:
            return lift([], 0.0)
        known = placement.level < len(self.elevations)
        floor = self.elevations[placement.level] if known else 0.0
        return lift(placement.pose.apply(points.reshape(-1, 2)), floor + height)
