"""The reports' traces, for the nodes that show what the grammar expects around them."""

from __future__ import annotations

from collections import deque

from comnsense_ros import msg
from comnsense_ros.core import wire
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.runtime.base import StageNode
from comnsense_ros.server.guidance.stages import trace_of

_MOST_WAITING = 100


class TraceFeed:
    """A trace goes out with the first plan that holds its scan, since only that can place it."""

    def __init__(self, node: StageNode) -> None:
        self._publisher = node.publisher(msg.Trace, names.TRACES, qos.LATCHED_QUEUE)
        self._waiting: deque[ScanKey] = deque(maxlen=_MOST_WAITING)

    def expect(self, recording: str, scan: int) -> None:
        self._waiting.append(ScanKey(recording, scan))

    def publish(self, outcome: Outcome) -> None:
        keys = dict.fromkeys(self._waiting.popleft() for _ in range(len(self._waiting)))
        placed = {one.report.key: one.report for one in outcome.scans if one.report.key in keys}
        for key in keys:
            if key not in placed:
                self._waiting.append(key)
            elif len(placed[key].trace):
                fields = wire.pack_trace(trace_of(placed[key]))
                self._publisher.publish(wire.to_cdr(wire.TRACE, fields))
