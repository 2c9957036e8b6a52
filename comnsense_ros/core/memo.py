"""Results of pure functions, kept from one plan to the next.

A step that is `remembered` runs again only when its arguments change. With no memo in use it
just runs, so a plan from scratch is the same code with the same result.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, wraps
from hashlib import sha256
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

import numpy as np

from comnsense_ros.core.geometry import Pose2, Segment

Step = TypeVar("Step", bound=Callable[..., Any])
T = TypeVar("T")
_FEW = 4
_LONG = 1024  # bytes of an array, past which only its digest is kept
_BY_VALUE = frozenset({str, bytes, int, float, complex, bool, type(None), Pose2, Segment})


@dataclass(eq=False)
class _Call:
    held: list[object] = field(default_factory=list)
    """The arguments whose identity is in the key, and the calls that this one made."""
    result: Any = None


class Memo:
    """A cache of the results that the last `with memo.in_use()` needed, for one thread."""

    def __init__(self) -> None:
        self._calls: WeakValueDictionary[Hashable, _Call] = WeakValueDictionary()
        self._last = self._running = _Call()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        root = self._running = _Call()
        token = _current.set(self)
        try:
            yield
            self._last = root
        finally:
            _current.reset(token)

    def call(self, step: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        held: list[object] = []
        key, caller = (step, _key(arguments, held)), self._running
        if (call := self._calls.get(key)) is None:
            call = self._running = _Call(held)
            try:
                call.result = step(*arguments)
            finally:
                self._running = caller
            self._calls[key] = call
        caller.held.append(call)
        return call.result


_current: ContextVar[Memo | None] = ContextVar("memo", default=None)


def remembered(step: Step) -> Step:
    """Cache a pure function of positional arguments. Nobody may change those or its result.

    Numbers, text, poses, segments and arrays of numbers are compared by value, tuples and lists by
    their items, objects that have a `memo_key` by that, and all else by identity.
    """

    @wraps(step)
    def recalled(*arguments: Any) -> Any:
        memo = _current.get()
        return memo.call(step, arguments) if memo else step(*arguments)

    return cast(Step, recalled)


def steadied(value: T, key: Any) -> T:
    """Give the last plan's object instead if it had this key, so that later steps know it."""
    box = _box(type(value), key)
    return cast(T, box.setdefault("first", value))


@remembered
def _box(_kind: type, _key: Any) -> dict[str, Any]:
    return {}


def _key(value: Any, held: list[object]) -> Hashable:
    if type(value) in _BY_VALUE:
        return cast(Hashable, value)
    if isinstance(value, tuple | list):
        if len(value) > _FEW and all(map(_is_by_identity, set(map(type, value)))):
            held.append(tuple(value))
            return tuple(map(id, value))
        return tuple([_key(item, held) for item in value])
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        data = value.tobytes()
        return value.shape, value.dtype, sha256(data).digest() if len(data) > _LONG else data
    if hasattr(type(value), "memo_key"):
        return _key(value.memo_key, held)
    held.append(value)
    return id(value)


@cache
def _is_by_identity(kind: type) -> bool:
    is_container = issubclass(kind, tuple | list | np.ndarray) or hasattr(kind, "memo_key")
    return not (is_container or kind in _BY_VALUE)
