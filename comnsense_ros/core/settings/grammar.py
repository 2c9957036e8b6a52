"""Inference, hypotheses, learning and completion."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting


@dataclass(frozen=True)
class GrammarSettings:
    enabled: bool = setting(True, "Hypothesise walls, and infer rooms that nobody entered.")
    seed: int = setting(0, "Seeds the random walks.", "", (0, 2**31 - 1))
    learn: bool = setting(True, "Learn from the rooms measured so far.")
    wall_clearance: float = setting(0.5, "How far people keep from walls.", "m", (0.0, 3.0))
    footprint_sigma: float = setting(
        1.0, "How far a footprint strays from its room's width.", "m", (0.05, 5.0)
    )
    min_probability: float = setting(
        0.5, "Less probable rooms are asked for, but not drawn.", "", (0.0, 1.0)
    )
