"""Pickles that send an unchanged object only once, so that the receiver knows it again too."""

from __future__ import annotations

import io
import pickle
from collections.abc import Container
from typing import Any
from weakref import WeakValueDictionary

Message = tuple[set[int], bytes]
"""It names the objects that the receiver can forget, and holds the pickle."""


class Sender:
    """Objects of the `shared` classes must be immutable. Each message must reach one Receiver."""

    def __init__(self, *shared: type) -> None:
        self._shared = frozenset(shared)
        self._alive: WeakValueDictionary[int, object] = WeakValueDictionary()
        self._sent: set[int] = set()

    def dumps(self, value: object) -> Message:
        gone = self._sent.difference(self._alive.keys())
        pickler = _Pickler(data := io.BytesIO(), self._shared, self._alive)
        pickler.dump(value)
        self._alive.update(pickler.fresh)
        self._sent -= gone
        self._sent.update(pickler.fresh)
        return gone, data.getvalue()


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, shared: Container[type], known: Container[int]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._shared, self._known = shared, known
        self.fresh: dict[int, object] = {}

    def persistent_id(self, one: object) -> object:
        if type(one) not in self._shared:
            return None
        if id(one) in self._known or id(one) in self.fresh:
            return id(one)
        self.fresh[id(one)] = one
        return id(one), type(one), vars(one)


class Receiver:
    def __init__(self) -> None:
        self._known: dict[int, object] = {}

    def loads(self, message: Message) -> Any:
        gone, data = message
        for number in gone:
            del self._known[number]
        return _Unpickler(data, self._known).load()


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, known: dict[int, object]) -> None:
        super().__init__(io.BytesIO(data))
        self._known = known

    def persistent_load(self, reference: Any) -> object:
        if isinstance(reference, int):
            return self._known[reference]
        number, kind, state = reference
        one = self._known[number] = object.__new__(kind)
        vars(one).update(state)
        return one
