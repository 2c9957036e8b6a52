"""How a node's process is told to end, and how it says why it did."""

from __future__ import annotations

import threading

from comnsense_ros.nodes.runtime.network import middleware_advice

USER_ERROR = 3
"""This exit status follows a fault that a user can mend. The last line of output names it."""


class Lifetime:
    def __init__(self, on_network: bool = False) -> None:
        self.on_network = on_network
        """Other hosts can reach the node."""
        self.middleware_advice = middleware_advice(on_network)
        self.ended = threading.Event()
        self.abandoned = False
        """The run failed through its inputs, so nothing of it is to be kept."""
        self.failure: BaseException | None = None

    def fail(self, error: BaseException) -> None:
        self.failure = self.failure or error
        self.ended.set()
