"""A thread's CPU time for its work, without what a process pays only once."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Spent(threading.local):
    starting_up = 0.0


_spent = _Spent()


def working_time() -> float:
    return time.thread_time() - _spent.starting_up


@contextmanager
def starting_up() -> Iterator[None]:
    """Importing, compiling and loading in here are left out of `working_time`."""
    before = working_time()
    try:
        yield
    finally:
        _spent.starting_up = time.thread_time() - before
