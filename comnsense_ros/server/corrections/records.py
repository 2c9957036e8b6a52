"""Dataclasses as JSON values and back, guided by their annotations."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache, lru_cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.trace import ScanKey

T = TypeVar("T")
Convert = Callable[[Any], Any]
_ScanKeys = tuple[ScanKey, ...]
"""Many features share these, so each is stored as one text and is parsed once."""


def to_json(value: Any) -> str:
    return json.dumps(value, default=_plain, separators=(",", ":"), check_circular=False)


def from_record(kind: type[T], record: Any) -> T:
    """A field that the record lacks takes its default, so classes may grow."""
    read = _reader(cast(Any, kind))
    return cast(T, read(record) if read else record)


def _plain(value: Any) -> Any:
    if members := _members(cast(Any, type(value))):
        return {
            name: _keys_text(item) if are_keys else item
            for name, default, are_keys in members
            if (item := getattr(value, name)) is not default
        }
    if isinstance(value, BaseGeometry):
        return shapely.to_wkb(value).hex()
    if isinstance(value, np.ndarray):
        return {"shape": value.shape, "values": value.ravel().tolist()}
    return dict(value) if isinstance(value, Mapping) else value.item()


@cache
def _members(kind: Any) -> list[tuple[str, Any, bool]]:
    if not is_dataclass(kind):
        return []
    hints = get_type_hints(kind)
    return [(f.name, f.default, hints[f.name] == _ScanKeys) for f in fields(kind) if f.init]


_keys_text = lru_cache(4096)(to_json)


@lru_cache(4096)
def _keys(text: str) -> _ScanKeys:
    return tuple(map(ScanKey._make, json.loads(text)))


@cache
def _reader(kind: Any) -> Convert | None:
    """The function that makes a `kind` of its record. JSON's own types need none."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind == Floats:
        return lambda record: np.reshape(record["values"], record["shape"])
    if kind == _ScanKeys:
        return lambda record: _keys(record if isinstance(record, str) else json.dumps(record))
    if origin in (Union, UnionType):
        present = _reader(next(part for part in parts if part is not NoneType))
        return present and (lambda record: None if record is None else present(record))
    if origin is tuple and parts[-1] is ...:
        item = _reader(parts[0])
        return (lambda record: tuple(map(item, record))) if item else tuple
    if origin is tuple and any(map(_reader, parts)):
        return lambda record: tuple(map(from_record, parts, record))
    if origin in (dict, Mapping):
        return lambda record: {key: from_record(parts[1], one) for key, one in record.items()}
    if origin or kind in (str, int, float, bool, Any):
        return tuple if origin is tuple else None
    if _members(kind):
        return _dataclass_reader(kind)
    if issubclass(kind, BaseGeometry):
        return lambda record: shapely.from_wkb(bytes.fromhex(record))
    return kind if issubclass(kind, Enum) else lambda record: kind(*record)


def _dataclass_reader(kind: Any) -> Convert:
    readers = {name: _reader(hint) for name, hint in get_type_hints(kind).items()}
    return lambda record: kind(
        **{
            name: read(item) if (read := readers[name]) else item
            for name, item in record.items()
            if name in readers
        }
    )
