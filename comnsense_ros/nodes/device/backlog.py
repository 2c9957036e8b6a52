"""Live messages that wait for the device, and the rule that drops them."""

from __future__ import annotations

import threading
from collections import deque
from itertools import count
from typing import Generic, TypeVar

T = TypeVar("T")


class Backlog(Generic[T]):
    """First in, first out. Past `limit` bytes the oldest frames go, and poses only after them.

    The newest frame always stays, so that a limit below one frame still lets data through.
    """

    def __init__(self, limit: float) -> None:
        self.size = 0
        self.dropped_frames = 0
        self._limit = limit
        self._frames: deque[tuple[int, int, T]] = deque()
        self._others: deque[tuple[int, int, T]] = deque()
        self._arrivals = count()
        self._others_size = 0
        self._changed = threading.Condition()

    def put(self, item: T, size: int, is_frame: bool) -> None:
        with self._changed:
            (self._frames if is_frame else self._others).append((next(self._arrivals), size, item))
            self.size += size
            self._others_size += 0 if is_frame else size
            while self.size > self._limit and len(self._frames) > 1:
                self._pop(self._frames)
                self.dropped_frames += 1
            while self._others_size > self._limit:
                self._pop(self._others)
            self._changed.notify()

    def get(self, timeout: float) -> T | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._frames or self._others, timeout):
                return None
            queues = filter(None, (self._frames, self._others))
            return self._pop(min(queues, key=lambda waiting: waiting[0][0]))

    def _pop(self, waiting: deque[tuple[int, int, T]]) -> T:
        _, size, item = waiting.popleft()
        self.size -= size
        self._others_size -= size if waiting is self._others else 0
        return item
