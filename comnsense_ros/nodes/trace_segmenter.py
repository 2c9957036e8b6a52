"""The node that cuts traces into room and hallway segments."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

import numpy as np

from comnsense_ros import msg
from comnsense_ros.core import wire
from comnsense_ros.core.model.trace import Motion, ScanKey
from comnsense_ros.nodes.display import markers
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.interfaces.conversion import (
    building_from_message,
    from_message,
    motion_to_message,
)
from comnsense_ros.nodes.runtime.lifetime import Lifetime
from comnsense_ros.nodes.server.guided import GuidedNode
from comnsense_ros.server.hypotheses.stages import segment_trace

_SCANS_SHOWN = 2000
_CLASSES = {"room": (True, (0.9, 0.45, 0.0, 1.0)), "hallway": (False, (0.0, 0.45, 0.7, 1.0))}


class TraceSegmenter(GuidedNode):
    def __init__(self, lifetime: Lifetime) -> None:
        super().__init__("trace_segmenter", lifetime, msg.GuidedTrace, names.GUIDED_TRACES)
        self._motions = self.publisher(msg.Motion, names.MOTIONS, qos.LATCHED_QUEUE)
        self._shown: OrderedDict[ScanKey, Motion] = OrderedDict()
        self.show(names.TRACE_MARKERS, self._draw)

    def take(self, message: Any) -> None:
        trace = wire.unpack_trace(from_message(wire.TRACE, message.trace))
        motion = segment_trace(trace, building_from_message(message.building), self.settings)
        self._motions.publish(motion_to_message(motion, message.trace.device, message.building))
        self._shown[motion.key] = motion
        if len(self._shown) > _SCANS_SHOWN:
            self._shown.popitem(last=False)

    def _draw(self) -> list[Any]:
        def ends(motion: Motion, in_room: bool) -> Any:
            chosen = [segment.ends for segment in motion.segments if segment.in_room == in_room]
            return self.view.place(motion.key.recording, np.array(chosen), 0.1)

        return [
            markers.lines(name, (ends(one, in_room) for one in self._shown.values()), colour, 0.06)
            for name, (in_room, colour) in _CLASSES.items()
        ]
