"""The aggregator's part in a hypothesis: it adds the grammar and the lines to each trace."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from comnsense_ros import msg
from comnsense_ros.core import wire
from comnsense_ros.core.errors import ReportError
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.interfaces.conversion import building_to_message, from_message
from comnsense_ros.nodes.runtime.base import StageNode
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.hypotheses.guide import Guide
from comnsense_ros.server.store.validation import read_report


class TraceFeed:
    """A device asks only once its earlier reports are acknowledged, so those are always known."""

    def __init__(self, node: StageNode, aggregator: Aggregator) -> None:
        self._node, self._aggregator = node, aggregator
        self._guide = Guide(aggregator.guidance().building, node.settings)
        self._guided = node.publisher(msg.GuidedTrace, names.GUIDED_TRACES, qos.LATCHED_QUEUE)
        for kind, topic, take in (
            (msg.Trace, names.TRACES, self._on_trace),
            (msg.Hypothesis, names.HYPOTHESES, self._on_hypothesis),
        ):
            node.create_subscription(kind, topic, take, qos.LATCHED_QUEUE)

    def learn(self, report: bytes) -> None:
        with suppress(ReportError):
            self._guide.learn(read_report(report))

    def _on_trace(self, message: Any) -> None:
        try:
            trace = wire.unpack_trace(from_message(wire.TRACE, message))
        except ReportError as error:
            self._node.warn(f"a trace was ignored: {error}")
            return
        if self._aggregator.store.refuses(message.recording, message.device):
            return
        plan = self._aggregator.guidance() if message.live else None
        building = building_to_message(self._guide.building_round(trace, message.device, plan))
        self._guided.publish(msg.GuidedTrace(trace=message, building=building))

    def _on_hypothesis(self, message: Any) -> None:
        with suppress(ReportError):
            fields = from_message(wire.HYPOTHESIS, message)
            self._aggregator.record_hypothesis(wire.unpack_hypothesis(fields))
