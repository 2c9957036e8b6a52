"""Dataclasses as JSON values and back, guided by their annotations."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats

T = TypeVar("T")
_hints = cache(get_type_hints)


def to_json(value: Any) -> str:
    return json.dumps(value, default=_plain, separators=(",", ":"))


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, BaseGeometry):
        return value.wkb_hex
    if isinstance(value, np.ndarray):
        return {"shape": value.shape, "values": value.ravel().tolist()}
    return dict(value) if isinstance(value, Mapping) else value.item()


def from_record(kind: type[T], record: Any) -> T:
    """A field that the record lacks takes its default, so classes may grow."""
    return cast(T, _read(kind, record))


def _read(kind: Any, record: Any) -> Any:
    if record is None or kind in (str, int, float, bool, Any):
        return record
    if kind == Floats:
        return np.reshape(record["values"], record["shape"])
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return _read(next(part for part in parts if part is not NoneType), record)
    if origin is tuple:
        parts = parts[:1] * len(record) if parts[-1] is ... else parts
        return tuple(map(_read, parts, record))
    if origin in (dict, Mapping):
        return {key: _read(parts[1], item) for key, item in record.items()}
    if origin:
        return record
    if is_dataclass(kind) and isinstance(kind, type):
        hints = _hints(kind)
        return kind(**{name: _read(hints[name], record[name]) for name in hints.keys() & record})
    if issubclass(kind, BaseGeometry):
        return shapely.from_wkb(record)
    return kind(record) if issubclass(kind, Enum) else kind(*record)
