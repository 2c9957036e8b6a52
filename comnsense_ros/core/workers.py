"""A function that keeps state, called in a process of its own."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import Generic, TypeVar

from comnsense_ros.core.errors import ComnsenseError

A = TypeVar("A")
R = TypeVar("R")

# Forking shares the imports and compiled loops, and asks no main guard of a user's script.
# Only on Linux is it safe.
CAN_FORK = sys.platform == "linux"


class Worker(Generic[A, R]):
    """Each `start` is followed by one `result`. Unless `forked`, it all runs in this process."""

    def __init__(self, name: str, function: Callable[[A], R], forked: bool) -> None:
        self._name, self._function = name, function
        self._process = None
        if forked:
            context = multiprocessing.get_context("fork")
            self._pipe, far_end = context.Pipe()
            self._process = context.Process(target=self._serve, args=(far_end,), daemon=True)
            self._process.start()
            far_end.close()

    def _serve(self, pipe: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
        threading.Thread(target=_end_with_parent, daemon=True).start()
        while True:
            argument = pipe.recv()
            try:
                pipe.send(self._function(argument))
            except ComnsenseError as error:
                pipe.send(error)
            except Exception:
                pipe.send(RuntimeError(f"{self._name}: {traceback.format_exc()}"))

    def start(self, argument: A) -> None:
        self._argument = argument
        if self._process:
            try:
                self._pipe.send(argument)
            except OSError as error:
                raise self._died() from error

    def is_ready(self, timeout: float) -> bool:
        return not self._process or self._pipe.poll(timeout)

    def result(self) -> R:
        if not self._process:
            return self._function(self._argument)
        try:
            result: R | Exception = self._pipe.recv()
        except (EOFError, OSError) as error:
            raise self._died() from error
        if isinstance(result, Exception):
            raise result
        return result

    def _died(self) -> ComnsenseError:
        return ComnsenseError(
            f"{self._name}: its process was killed, perhaps for lack of memory; "
            "run again to complete the survey"
        )

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)
