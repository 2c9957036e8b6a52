"""A node's handle on its end of the link, with publishers and subscriptions as rclpy has them."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.qos import DurabilityPolicy
from rclpy.serialization import deserialize_message, serialize_message

from comnsense_ros.core.children import Child
from comnsense_ros.core.errors import ComnsenseError
from comnsense_ros.nodes.link.orders import Close, Message, News, Open, Order, Trouble, WriterState
from comnsense_ros.nodes.link.profile import End
from comnsense_ros.nodes.runtime.access import LinkKind
from comnsense_ros.nodes.runtime.base import POLL, StageNode
from comnsense_ros.nodes.runtime.network import local_middleware

_RESTART_PAUSE = 1.0
_GOODBYE = 2.0  # s for the participant to tell the other end that it leaves


def _opening(message_type: Any, topic: str, qos: Any, is_writer: bool) -> Open:
    is_latched = qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
    return Open(topic, message_type.__name__, is_latched, is_writer)


class LinkPublisher:
    """A publisher on the link, which keeps only its newest message."""

    def __init__(self, opening: Open, send: Callable[[Order], None]) -> None:
        self.opening, self._send = opening, send
        self.state = WriterState(opening.topic)
        self.newest = Message(opening.topic, b"")

    def publish(self, message: Any) -> None:
        data = message if isinstance(message, bytes) else serialize_message(message)
        self.newest = Message(self.opening.topic, data, self.newest.number + 1)
        self._send(self.newest)

    def get_subscription_count(self) -> int:
        return self.state.readers

    def wait_for_all_acked(self, timeout: Any) -> bool:
        deadline = time.monotonic() + timeout.nanoseconds / 1e9
        while self.state.readers and self.state.delivered < self.newest.number:
            if time.monotonic() >= deadline:
                return False
            time.sleep(POLL)
        return True


class Link:
    """Callbacks run on a thread of the link's own. Topic names are absolute."""

    def __init__(self, node: StageNode, end: End) -> None:
        self._node, self._end = node, end
        self._publishers: dict[str, LinkPublisher] = {}
        self._subscriptions: dict[str, tuple[Open, Callable[[bytes], None]]] = {}
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._start()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def publisher(self, message_type: Any, topic: str, qos: Any) -> LinkPublisher:
        publisher = LinkPublisher(_opening(message_type, topic, qos, True), self._send)
        with self._lock:
            self._publishers[topic] = publisher
            self._send(publisher.opening)
        return publisher

    def destroy_publisher(self, publisher: LinkPublisher) -> None:
        with self._lock:
            del self._publishers[publisher.opening.topic]
            self._send(Close(publisher.opening.topic))

    def create_subscription(
        self, message_type: Any, topic: str, take: Callable[[Any], None], qos: Any
    ) -> None:
        def on_data(data: bytes) -> None:
            try:
                message = deserialize_message(data, message_type)
            except (RuntimeError, ValueError):
                self._node.warn(f"a damaged message on {topic} was ignored")
            else:
                take(message)

        opening = _opening(message_type, topic, qos, False)
        with self._lock:
            self._subscriptions[topic] = opening, on_data
            self._send(opening)

    def close(self) -> None:
        with self._lock:
            self._closing.set()
            self._send(None)
        self._listener.join(_GOODBYE)
        self._child.process.kill()
        self._listener.join()

    def _send(self, order: Order | tuple[End, LinkKind | None] | None) -> None:
        with self._lock, suppress(OSError):  # the next process is told all that still matters
            self._child.leash.send(order)

    def _start(self) -> None:
        ros = sys.argv[sys.argv.index("--ros-args") :] if "--ros-args" in sys.argv else []
        arguments = ["-m", __package__, "--ros-args", "--disable-external-lib-logs", *ros]
        access = self._node.lifetime.access
        is_users = access.link is LinkKind.USERS
        environment = access.environment if is_users else local_middleware(access.environment)
        self._child = Child(arguments, env=environment)
        self._send((self._end, access.link))
        for opening, _ in self._subscriptions.values():
            self._send(opening)
        for publisher in self._publishers.values():
            self._send(publisher.opening)
            if publisher.opening.is_latched and publisher.newest.number:
                self._send(publisher.newest)
            else:
                publisher.newest = Message(publisher.opening.topic, b"")

    def _listen(self) -> None:
        try:
            while True:
                while news := self._next_news():
                    self._take(news)
                with self._lock:
                    if self._child.status(_GOODBYE):
                        self._node.warn(f"the link's process died ({self._child.cause_of_death()})")
                    self._child.close()
                    for topic, publisher in self._publishers.items():
                        publisher.state = WriterState(topic)
                self._closing.wait(_RESTART_PAUSE)
                with self._lock:
                    if self._closing.is_set():
                        return
                    self._start()
        except BaseException as error:
            self._node.lifetime.fail(error)

    def _next_news(self) -> News | None:
        with suppress(EOFError, OSError):
            news: News = self._child.leash.recv()
            return news
        return None

    def _take(self, news: News) -> None:
        if isinstance(news, Trouble) and news.is_fatal:
            self._node.lifetime.fail(ComnsenseError(news.text))
        elif isinstance(news, Trouble):
            self._node.warn(news.text)
        elif isinstance(news, Message):
            self._subscriptions[news.topic][1](news.data)
        elif publisher := self._publishers.get(news.topic):
            publisher.state = news
