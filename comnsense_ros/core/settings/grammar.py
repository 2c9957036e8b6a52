"""Inference, hypotheses, learning and completion."""

from dataclasses import dataclass

from comnsense_ros.core.settings.declare import setting


@dataclass(frozen=True)
class GrammarSettings:
    enabled: bool = setting(True, "Send hypotheses and infer rooms that nobody entered.")
    seed: int = setting(0, "Seeds the random walks.", "", (0, 2**31 - 1))
