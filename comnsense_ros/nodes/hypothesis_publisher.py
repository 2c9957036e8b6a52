"""The node that tells each device where the grammar expects its scan's walls."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

from comnsense_ros import msg
from comnsense_ros.core import wire
from comnsense_ros.core.geometry import Floats
from comnsense_ros.nodes.display import markers
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.interfaces.channels import Channels
from comnsense_ros.nodes.interfaces.conversion import (
    building_from_message,
    inference_from_message,
    to_message,
)
from comnsense_ros.nodes.runtime.lifetime import Lifetime
from comnsense_ros.nodes.server.guided import GuidedNode
from comnsense_ros.server.hypotheses.stages import hypothesise

_RECORDINGS_SHOWN = 200
_COLOUR = (0.6, 0.3, 0.8, 0.6)


class HypothesisPublisher(GuidedNode):
    def __init__(self, lifetime: Lifetime) -> None:
        super().__init__("hypothesis_publisher", lifetime, msg.Inference, names.INFERENCES)
        self._hypotheses = self.publisher(msg.Hypothesis, names.HYPOTHESES, qos.LATCHED_QUEUE)
        self._devices = Channels(self, msg.Hypothesis, names.hypotheses_of)
        self._newest: OrderedDict[str, Floats] = OrderedDict()
        self.show(names.HYPOTHESIS_MARKERS, self._draw)

    def take(self, message: Any) -> None:
        building = building_from_message(message.motion.building)
        hypothesis = hypothesise(inference_from_message(message), building, self.settings)
        recording = hypothesis.key.recording
        answer = to_message(msg.Hypothesis, wire.HYPOTHESIS, wire.pack_hypothesis(hypothesis))
        self._hypotheses.publish(answer)
        self._devices.publish(message.motion.device, answer)
        self._newest[recording] = hypothesis.walls
        self._newest.move_to_end(recording)
        if len(self._newest) > _RECORDINGS_SHOWN:
            self._newest.popitem(last=False)

    def _draw(self) -> list[Any]:
        ends = (self.view.place(recording, walls, 0.2) for recording, walls in self._newest.items())
        return [markers.lines("hypothesised walls", ends, _COLOUR, 0.05)]
