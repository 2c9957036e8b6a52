"""The costliest results of planning, kept in the survey from one run to the next."""

from __future__ import annotations

import io
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from functools import wraps
from hashlib import sha256
from typing import Any, TypeVar, cast, get_type_hints

from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.report import PlacedScan, Report
from comnsense_ros.server.corrections.draft import LAYOUT_VERSION
from comnsense_ros.server.corrections.records import from_record, to_json
from comnsense_ros.server.store.database import Store

Step = TypeVar("Step", bound=Callable[..., Any])
WORTH_KEEPING = 0.05  # s that a step took
_PREFIX = "draft-steps/"  # the store drops these with the draft, as on a withdrawal


class Archive:
    """The stored results that one plan reads and makes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._read: set[str] = set()
        self._made: dict[str, object] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def save(self) -> None:
        """Keep what the plan needed, and no more."""
        unused = dict.fromkeys(set(self._store.names(f"{_PREFIX}*")) - self._read)
        if changed := unused | {name: to_json(one) for name, one in self._made.items()}:
            self._store.put_facts(changed)

    def call(self, step: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        name = _PREFIX + _digest((LAYOUT_VERSION, step.__name__, arguments)).hex()
        if (record := self._store.fact(name)) is not None:
            self._read.add(name)
            return from_record(get_type_hints(step)["return"], record)
        started, result = time.process_time(), step(*arguments)
        if time.process_time() - started > WORTH_KEEPING:
            self._made[name] = result
        return result


_current: ContextVar[Archive | None] = ContextVar("archive", default=None)


def archived(step: Step) -> Step:
    """As `remembered`, for a step whose arguments are values, and whose result is a record."""

    @wraps(step)
    def recalled(*arguments: Any) -> Any:
        archive = _current.get()
        return archive.call(step, arguments) if archive else step(*arguments)

    return remembered(cast(Step, recalled))


def _digest(value: object) -> bytes:
    """The pickle is only hashed. Without its memo, equal values give equal bytes."""
    if isinstance(value, PlacedScan):
        return _scan_digest(value)
    if isinstance(value, tuple):
        value = [*map(_digest, value)]
    pickler = pickle.Pickler(data := io.BytesIO())
    pickler.fast = True
    pickler.dump(value)
    return sha256(data.getbuffer()).digest()


@remembered
def _scan_digest(scan: PlacedScan) -> bytes:
    report = [getattr(scan.report, one.name) for one in fields(Report)]
    return _digest([report, scan.pose, scan.floor_z, scan.weight])
