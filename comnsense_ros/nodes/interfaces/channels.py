"""A topic for each device, so that none pays for what is sent to another."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from comnsense_ros.nodes.interfaces import qos
from comnsense_ros.nodes.runtime.base import StageNode

MAX_CHANNELS = 1024


class Channels:
    """Each device's topic, latched because its first message precedes its reader's discovery."""

    def __init__(self, node: StageNode, message_type: Any, topic_of: Callable[[str], str]) -> None:
        self._node, self._type, self._topic_of = node, message_type, topic_of
        self._publishers: OrderedDict[str, Any] = OrderedDict()
        self._lock = threading.RLock()

    def open(self, name: str) -> Any:
        with self._lock:
            if name not in self._publishers:
                topic = self._topic_of(name)
                self._publishers[name] = self._node.publisher(self._type, topic, qos.LATCHED)
            self._publishers.move_to_end(name)
            if len(self._publishers) > MAX_CHANNELS:
                self._node.destroy_publisher(self._publishers.popitem(last=False)[1])
            return self._publishers[name]

    def publish(self, name: str, message: Any) -> None:
        with self._lock:
            self.open(name).publish(message)
