"""Planning in a process of its own, where it delays no acknowledgement and can be dropped.

Run as a module, this is that process.
"""

from __future__ import annotations

import os
import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from comnsense_ros.server.snapshot import Planned, Snapshot, plan_snapshot

_NICENESS = 5


class PlanningError(RuntimeError):
    """The planning process ended without a plan."""


class PlannerProcess:
    def __init__(self) -> None:
        self.is_busy = False
        self._spawn()

    def _spawn(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__],
                cwd=Path(__file__).parents[3],
                stdin=theirs.fileno(),
                start_new_session=True,  # a last plan is made after Ctrl-C
            )
        self._connection = Connection(ours.detach())

    def start(self, snapshot: Snapshot) -> None:
        """Drops any plan that is under way."""
        if self.is_busy or self._process.poll() is not None:
            self.close()
            self._spawn()
        self.is_busy = True
        with suppress(ConnectionError):  # result() then says that the process died
            self._connection.send(snapshot)

    def result(self, timeout: float) -> Planned | None:
        if not self.is_busy or not self._connection.poll(timeout):
            return None
        self.is_busy = False
        try:
            planned: Planned = self._connection.recv()
        except (EOFError, OSError) as error:
            raise PlanningError(f"planning died with status {self._process.wait()}") from error
        return planned

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()


def _serve() -> None:
    os.nice(_NICENESS)
    connection = Connection(os.dup(sys.stdin.fileno()))
    with connection, suppress(EOFError, ConnectionError):  # until the aggregator is gone
        while True:
            connection.send(plan_snapshot(connection.recv()))


if __name__ == "__main__":
    _serve()
