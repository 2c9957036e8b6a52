"""The common part of the three nodes between a trace and its hypothesis."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from visualization_msgs.msg import MarkerArray

from comnsense_ros import msg
from comnsense_ros.core.errors import ReportError
from comnsense_ros.nodes.display import markers
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.runtime.base import StageNode
from comnsense_ros.nodes.runtime.lifetime import Lifetime
from comnsense_ros.nodes.server.survey_view import SurveyView

_REDRAW_PERIOD = 0.5


class GuidedNode(StageNode):
    def __init__(self, name: str, lifetime: Lifetime, input_type: Any, input_topic: str) -> None:
        super().__init__(name, lifetime, ("motion", "grammar"))
        self.view = SurveyView({}, "", ())
        self._is_drawn = True
        self.listen(input_type, input_topic, self._on_input, qos.LATCHED_QUEUE)

    def take(self, message: Any) -> None:
        raise NotImplementedError

    def show(self, topic: str, draw: Callable[[], Iterable[Any]]) -> None:
        """Keep the markers on `topic` up to date while anyone looks at them."""
        self.create_subscription(msg.Guidance, names.GUIDANCE, self._on_guidance, qos.LATCHED)
        publisher = self.publisher(MarkerArray, topic, qos.LATCHED)

        def redraw() -> None:
            if not self._is_drawn and publisher.get_subscription_count():
                self._is_drawn = True
                publisher.publish(markers.replacement(self.view.frame_id, draw()))

        self.every(_REDRAW_PERIOD, redraw)

    def _on_guidance(self, message: Any) -> None:
        self.view, self._is_drawn = SurveyView.of(message), False

    def _on_input(self, message: Any) -> None:
        try:
            self.take(message)
        except ReportError as error:
            self.warn(f"a message was ignored: {error}")
        self._is_drawn = False
