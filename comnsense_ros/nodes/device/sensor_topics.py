"""Sensor and pose messages as bytes on topics, for the replayer and the extractor."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from comnsense_ros.nodes.interfaces import names
from comnsense_ros.nodes.runtime.base import StageNode
from comnsense_ros.recordings.messages.kinds import Kind
from comnsense_ros.recordings.messages.serialisation import deserialise, serialise

HAS_TF = importlib.util.find_spec("tf2_msgs") is not None
"""Without tf2_msgs, the replayer sends TF as one geometry_msgs/TransformStamped at a time."""

_MOST_AT_ONCE = 256
_GIVES_METADATA = hasattr(Subscription, "CallbackType")  # Humble does not


def _is_split(kind: Kind) -> bool:
    return kind.is_tf and not HAS_TF


def message_type(kind: Kind) -> Any:
    package, _, name = (Kind.TRANSFORM if _is_split(kind) else kind).type_name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def replayed_name(topic: str, kind: Kind) -> str:
    """Return a bag's topic, relative to its device's namespace."""
    parts = [names.token(part) for part in topic.split("/") if part]
    return "/".join(parts + ["transforms"] * _is_split(kind))


def replayed_payloads(kind: Kind, data: bytes) -> list[bytes]:
    if not _is_split(kind):
        return [data]
    return [serialise(transform) for transform in deserialise(kind, data).transforms]


def subscribe(
    node: StageNode, topic: str, kind: Kind, qos: Any, take: Callable[[bytes, Any], None]
) -> Any:
    """`take` gets each message's bytes and metadata."""

    def on_message(data: bytes, info: Mapping[str, Any]) -> None:
        take(data, info)
        # A turn of the executor costs more than all else that is done with a message.
        with subscription.handle:
            for _ in range(qos.depth or _MOST_AT_ONCE):  # bounded, or a flood starves the poses
                if not (more := subscription.handle.take_message(subscription.msg_type, True)):
                    break
                take(*more)

    callback = on_message if _GIVES_METADATA else lambda data: on_message(data, {})
    quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
    subscription = node.create_subscription(
        message_type(kind), topic, callback, qos, event_callbacks=quiet, raw=True
    )
    return subscription
