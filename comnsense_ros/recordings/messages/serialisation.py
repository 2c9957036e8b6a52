"""Standard messages to and from bytes. A bag's own definitions are never needed or compiled."""

from __future__ import annotations

import struct
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.messages.kinds import Kind
from comnsense_ros.recordings.messages.sensor_types import store_with

_MALFORMED = (SerdeError, struct.error, ValueError, IndexError, AssertionError, OverflowError)


@cache
def ros2_types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


def _store_for(type_name: str) -> Typestore:
    store = store_with(type_name)
    return store if type_name in store.types else ros2_types()


def build(type_name: str, *values: Any) -> Any:
    constructor: Any = _store_for(type_name).types[type_name]
    return constructor(*values)


def serialise(message: Any) -> bytes:
    return bytes(_store_for(message.__msgtype__).serialize_cdr(message, message.__msgtype__))


def deserialise(kind: Kind, data: bytes) -> Any:
    try:
        return store_with(kind.type_name).deserialize_cdr(data, kind.type_name)
    except _MALFORMED as error:
        raise RecordingError(f"a message is not a valid {kind.type_name}") from error


def from_ros1(kind: Kind, data: bytes) -> bytes:
    try:
        return bytes(store_with(kind.type_name).ros1_to_cdr(data, kind.type_name))
    except _MALFORMED as error:
        raise RecordingError(f"a message is not a valid ROS 1 {kind.type_name}") from error


def _stamp_layout(data: bytes) -> str:
    return "<iI" if data[1] & 1 else ">iI"


def peek_stamp(kind: Kind, data: bytes) -> float:
    """Return the (first) header stamp of a message in CDR, or 0."""
    offset = 8 if kind.is_tf else 4
    if len(data) < offset + 8:
        return 0.0
    seconds, nanoseconds = struct.unpack_from(_stamp_layout(data), data, offset)
    return float(seconds + nanoseconds * 1e-9)


def with_stamp(data: bytes, stamp: float) -> bytes:
    """Stamp anew a message in CDR that starts with a header."""
    seconds, nanoseconds = divmod(round(min(max(stamp, 0), 2**31 - 1) * 1e9), 10**9)
    return data[:4] + struct.pack(_stamp_layout(data), seconds, nanoseconds) + data[12:]
