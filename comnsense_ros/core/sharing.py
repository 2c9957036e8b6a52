"""Pickles that send an unchanged object only once, so that the receiver knows it again too."""

from __future__ import annotations

import io
import pickle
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
        fresh: dict[int, object] = {}

        def reference(one: object) -> object:
            if type(one) not in self._shared:
                return None
            if id(one) in self._alive or id(one) in fresh:
                return id(one)
            fresh[id(one)] = one
            return id(one), type(one), vars(one)

        class Pickler(pickle.Pickler):
            persistent_id = staticmethod(reference)

        Pickler(data := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
        self._alive.update(fresh)
        self._sent -= gone
        self._sent.update(fresh)
        return gone, data.getvalue()


class Receiver:
    def __init__(self) -> None:
        self._known: dict[int, object] = {}

    def loads(self, message: Message) -> Any:
        gone, data = message
        for number in gone:
            del self._known[number]

        def resolved(reference: Any) -> object:
            if isinstance(reference, int):
                return self._known[reference]
            number, kind, state = reference
            one = self._known[number] = object.__new__(kind)
            vars(one).update(state)
            return one

        class Unpickler(pickle.Unpickler):
            persistent_load = staticmethod(resolved)

        return Unpickler(io.BytesIO(data)).load()
