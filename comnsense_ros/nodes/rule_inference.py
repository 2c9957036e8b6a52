"""The node that infers the most probable rule for each footprint."""

from __future__ import annotations

from typing import Any

from comnsense_ros import msg
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.interfaces.conversion import (
    building_from_message,
    inference_to_message,
    motion_from_message,
)
from comnsense_ros.nodes.runtime.lifetime import Lifetime
from comnsense_ros.nodes.server.guided import GuidedNode
from comnsense_ros.server.hypotheses import stages


class RuleInference(GuidedNode):
    def __init__(self, lifetime: Lifetime) -> None:
        super().__init__("rule_inference", lifetime, msg.Motion, names.MOTIONS)
        self._stage = stages.RuleInference(self.settings)
        self._inferences = self.publisher(msg.Inference, names.INFERENCES, qos.LATCHED_QUEUE)

    def take(self, message: Any) -> None:
        building = building_from_message(message.building)
        inference = self._stage.infer(motion_from_message(message), building)
        self._inferences.publish(inference_to_message(inference, message))
