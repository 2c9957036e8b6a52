"""How a node's process is told to end, and how it says why it did."""

from __future__ import annotations

import threading

from comnsense_ros.nodes.runtime.access import Access

USER_ERROR = 3
"""This exit status follows a fault that a user can mend. The last line of output names it."""


class Lifetime:
    def __init__(self, access: Access | None = None) -> None:
        self.access = access or Access()
        self.ended = threading.Event()
        self.abandoned = False
        """The run failed through its inputs, so nothing of it is to be kept."""
        self.failure: BaseException | None = None

    @property
    def on_network(self) -> bool:
        """Other hosts can reach the node."""
        return self.access.is_open

    def fail(self, error: BaseException) -> None:
        self.failure = self.failure or error
        self.ended.set()
