"""The server's end of the link. It passes messages on between devices and the ordinary topics."""

from __future__ import annotations

import threading
from functools import partial
from typing import Any, NamedTuple

from rclpy.subscription import SubscriptionEventCallbacks

from comnsense_ros import msg
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.interfaces.channels import MAX_CHANNELS
from comnsense_ros.nodes.link.handle import Link, LinkPublisher
from comnsense_ros.nodes.link.profile import LEASE, End
from comnsense_ros.nodes.runtime.base import StageNode


class _WayBack(NamedTuple):
    subscription: Any
    publisher: LinkPublisher


class Gateway:
    """Relays between the link and the graph. A departed device's topics are closed."""

    def __init__(self, node: StageNode) -> None:
        self._node = node
        self._link = Link(node, End(node.get_namespace(), is_server=True))
        self._ways_back: dict[str, list[_WayBack]] = {}
        self._unused: set[str] = set()
        self._lock = threading.Lock()
        for kind, name, profile, sender in (
            (msg.Report, names.REPORTS, qos.QUEUE, "device"),
            (msg.Trace, names.TRACES, qos.LATCHED_QUEUE, "device"),
            (msg.DeviceStatus, names.DEVICE_STATUS, qos.LATCHED_QUEUE, "name"),
        ):
            pass_on = partial(self._pass_on, node.publisher(kind, name, profile), sender)
            self._link.create_subscription(kind, self._topic(name), pass_on, profile)
        node.every(LEASE, self._close_unused)

    def close(self) -> None:
        self._link.close()

    def _topic(self, name: str) -> str:
        return names.join(self._node.get_namespace(), name)

    def _pass_on(self, publisher: Any, sender: str, message: Any) -> None:
        device = getattr(message, sender)
        with self._lock:
            self._unused.discard(device)
            self._ways_back[device] = self._ways_back.pop(device, []) or [
                self._open(msg.Acknowledgement, self._topic(names.acknowledgements_of(device))),
                self._open(msg.Hypothesis, self._topic(names.hypotheses_of(device))),
            ]
            if len(self._ways_back) > MAX_CHANNELS:
                self._close(next(iter(self._ways_back)))
        publisher.publish(message)

    def _open(self, kind: Any, topic: str) -> _WayBack:
        publisher = self._link.publisher(kind, topic, qos.LATCHED)
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        subscription = self._node.create_subscription(
            kind, topic, publisher.publish, qos.LATCHED, event_callbacks=quiet
        )
        return _WayBack(subscription, publisher)

    def _close(self, device: str) -> None:
        for way_back in self._ways_back.pop(device):
            self._node.destroy_subscription(way_back.subscription)
            self._link.destroy_publisher(way_back.publisher)

    def _close_unused(self) -> None:
        """Close those that had no reader at the last look either."""
        with self._lock:
            ways = ((device, own[0]) for device, own in self._ways_back.items())
            unused = {device for device, way in ways if not way.publisher.get_subscription_count()}
            for device in unused & self._unused:
                self._close(device)
            self._unused = unused - self._unused
