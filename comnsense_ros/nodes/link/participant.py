"""The minimal DDS participant at one end of the link."""

from __future__ import annotations

import queue
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.publisher import PublisherEventCallbacks
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import SubscriptionEventCallbacks

from comnsense_ros import msg
from comnsense_ros.core.errors import ComnsenseError
from comnsense_ros.nodes.interfaces import qos
from comnsense_ros.nodes.link.orders import Close, Message, Open, Order, Trouble, WriterState
from comnsense_ros.nodes.link.profile import LEASE, link_profile
from comnsense_ros.nodes.runtime.access import LinkKind
from comnsense_ros.nodes.runtime.loopback_guard import require_loopback
from comnsense_ros.nodes.runtime.network import reachable_from, using_profile

_LOOK_PERIOD = 0.25


def _bare_node() -> Any:
    """A node with no endpoints of its own, since each would be announced to the other end."""
    node = rclpy.create_node(
        "link",
        use_global_arguments=False,
        enable_rosout=False,
        start_parameter_services=False,
        parameter_overrides=[Parameter("start_type_description_service", value=False)],
    )
    for publisher in list(node.publishers):
        node.destroy_publisher(publisher)
    return node


class _Writer:
    def __init__(self, publisher: Any, topic: str) -> None:
        self.publisher, self.state, self.written = publisher, WriterState(topic), 0

    def look(self) -> WriterState:
        readers, delivered = self.publisher.get_subscription_count(), self.state.delivered
        if delivered < self.written and self.publisher.wait_for_all_acked(Duration()):
            delivered = self.written
        return WriterState(self.state.topic, readers, delivered)


class Participant:
    def __init__(self, node: Any, leash: Connection) -> None:
        self._node, self._leash = node, leash
        self._writers: dict[str, _Writer] = {}
        self._orders: queue.SimpleQueue[Order | None] = queue.SimpleQueue()
        self._wake = node.create_guard_condition(self._carry_out_orders)
        self._is_wanted = True
        self._heard_at = time.monotonic()
        node.create_timer(_LOOK_PERIOD, self._tell_changes)

    def run(self, patience: float) -> None:
        """It ends when the parent does, or after `patience` seconds without the other end."""
        threading.Thread(target=self._take_orders, daemon=True).start()
        executor = SingleThreadedExecutor()
        executor.add_node(self._node)
        while self._is_wanted and time.monotonic() < self._heard_at + patience:
            executor.spin_once()

    def _take_orders(self) -> None:
        """It never waits for the parent to read, so neither can block the other."""
        with suppress(EOFError, OSError):
            while order := self._leash.recv():
                self._orders.put(order)
                self._wake.trigger()
        self._orders.put(None)
        self._wake.trigger()

    def _carry_out_orders(self) -> None:
        while not self._orders.empty():
            match order := self._orders.get():
                case Open():
                    self._open(order)
                case Close():
                    self._node.destroy_publisher(self._writers.pop(order.topic).publisher)
                case Message():
                    if writer := self._writers.get(order.topic):  # it may just have been closed
                        writer.publisher.publish(order.data)
                        writer.written = order.number
                case None:
                    self._is_wanted = False

    def _open(self, order: Open) -> None:
        kind, topic = getattr(msg, order.message_type), order.topic
        if order.is_writer:
            publisher = self._node.create_publisher(
                kind,
                topic,
                qos.LATCHED if order.is_latched else qos.NEWEST,
                event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
            )
            self._writers[topic] = _Writer(publisher, topic)
        else:
            self._node.create_subscription(
                kind,
                topic,
                lambda data: self._leash.send(Message(topic, data)),
                qos.LATCHED_QUEUE if order.is_latched else qos.QUEUE,
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
                raw=True,
            )

    def _tell_changes(self) -> None:
        for writer in self._writers.values():
            if (state := writer.look()) != writer.state:
                writer.state = state
                self._leash.send(state)
            if state.readers:
                self._heard_at = time.monotonic()


def serve(leash: Connection) -> None:
    """A device that finds no server ends, to be started again: its address may have changed."""
    end, kind = leash.recv()
    rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)
    domain = rclpy.get_default_context().get_domain_id()
    with (
        using_profile(link_profile(end, domain, lambda text: leash.send(Trouble(text))))
        if kind is LinkKind.THIN
        else reachable_from(network=kind is LinkKind.USERS)
    ):
        node = _bare_node()
    try:
        if kind is LinkKind.LOOPBACK:
            require_loopback(domain)
        Participant(node, leash).run(float("inf") if end.is_server else LEASE)
    except ComnsenseError as error:
        leash.send(Trouble(str(error), is_fatal=True))
    finally:
        node.destroy_node()  # this says goodbye, so the other end need not wait for the lease
        rclpy.try_shutdown()
