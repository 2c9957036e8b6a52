"""A function that keeps state, called in a process of its own."""

from __future__ import annotations

import gc
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

from comnsense_ros.core.children import Child, own_leash
from comnsense_ros.core.errors import ComnsenseError

A = TypeVar("A")
R = TypeVar("R")

# Forking shares the imports and compiled loops, and asks no main guard of a user's script.
# Only on Linux is it safe, and only in a process without threads.
CAN_FORK = sys.platform == "linux"
_NICENESS = 5
_PARENT_PERIOD = 0.1  # s between looks at whether the parent lives


class Worker(Generic[A, R]):
    """Each `start` is followed by one `result`.

    The function runs in a fork if `forked`, in a new Python of low priority if `background`, and
    otherwise in this process.
    """

    def __init__(
        self, name: str, function: Callable[[A], R], forked: bool = False, background: bool = False
    ) -> None:
        self._name, self._function = name, function
        self._advice = "" if background else "; run again to complete the survey"
        self._child = None
        if forked:
            self._child = Child(partial(_serve, name, function, os.getpid()))
        elif background:
            self._child = Child(["-m", __name__])
            self._child.leash.send((name, function, os.getpid()))

    @property
    def has_died(self) -> bool:
        return self._child is not None and self._child.status() is not None

    def start(self, argument: A) -> None:
        self._argument = argument
        if self._child:
            with suppress(ConnectionError):  # `result` then says that the process died
                self._child.leash.send(argument)

    def is_ready(self, timeout: float) -> bool:
        return not self._child or self._child.leash.poll(timeout)

    def result(self) -> R:
        if not self._child:
            return self._function(self._argument)
        try:
            result: R | Exception = self._child.leash.recv()
        except (EOFError, OSError) as error:
            raise ComnsenseError(
                f"{self._name}: its process was killed ({self._child.cause_of_death()}), perhaps "
                f"for lack of memory{self._advice}"
            ) from error
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        if self._child:
            self._child.close()


def _serve(name: str, function: Callable[[Any], Any], parent: int, leash: Connection) -> None:
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            argument = leash.recv()
            try:
                leash.send(function(argument))
            except ComnsenseError as error:
                leash.send(error)
            except Exception:
                leash.send(RuntimeError(f"{name}: {traceback.format_exc()}"))


def _end_with(parent: int) -> None:
    """A busy worker does not read its leash, and its forked siblings hold the leash open."""
    while os.getppid() == parent:
        time.sleep(_PARENT_PERIOD)
    os._exit(1)


if __name__ == "__main__":
    os.nice(_NICENESS)
    gc.set_threshold(100_000)  # its results are large, and hold few cycles
    with own_leash() as to_parent:
        name, function, parent = to_parent.recv()
        _serve(name, function, parent, to_parent)
