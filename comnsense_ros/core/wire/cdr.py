"""Messages of numbers and strings as the bytes that ROS would send, with no ROS."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from comnsense_ros.core.errors import ReportError

Fields = Mapping[str, Any]
Layout = Mapping[str, str]
"""The type of each field, in order."""

_CDR_HEADER = b"\x00\x01\x00\x00"
_FIELD = re.compile(r"^(\S+) ([a-z]\w*)", re.MULTILINE)  # constants are in capitals


@cache
def layout_of(message: str) -> Layout:
    """Read a message's layout from its file in `msg/`."""
    text = (Path(__file__).with_name("definitions") / f"{message}.msg").read_text("utf-8")
    return {name: kind for kind, name in _FIELD.findall(text) if kind != "#"}


def to_cdr(layout: Layout, fields: Fields) -> bytes:
    body = bytearray()

    def put(values: ArrayLike, kind: str) -> None:
        dtype = np.dtype(kind).newbyteorder("<")
        body.extend(bytes(-len(body) % dtype.itemsize) + np.asarray(values, dtype).tobytes())

    for name, kind in layout.items():
        value = fields[name]
        if kind == "string":
            value, kind = np.frombuffer(value.encode() + b"\0", np.uint8), "uint8[]"
        if kind.endswith("[]"):
            put(len(value), "uint32")
        put(value, kind.removesuffix("[]"))
    return _CDR_HEADER + bytes(body)


def from_cdr(layout: Layout, data: bytes) -> Fields:
    body, at = data[len(_CDR_HEADER) :], 0

    def take(count: int, kind: str) -> Any:
        nonlocal at
        dtype = np.dtype(kind).newbyteorder("<")
        at += -at % dtype.itemsize
        values = np.frombuffer(body, dtype, count, at)
        at += values.nbytes
        return values

    def field(kind: str) -> Any:
        if kind == "string":
            return field("uint8[]")[:-1].tobytes().decode()
        if kind.endswith("[]"):
            return take(take(1, "uint32").item(), kind.removesuffix("[]"))
        return take(1, kind).item()

    try:
        return {name: field(kind) for name, kind in layout.items()}
    except ValueError as error:
        raise ReportError(f"a message is cut short or damaged: {error}") from error
