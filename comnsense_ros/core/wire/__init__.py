"""Traces, hypotheses and reports as they cross the link, and as they are stored.

Each `pack_*` gives the fields of the ROS message of that name in `msg/`. `to_cdr` gives the bytes
that ROS would send for them, so sizes and stored reports are the same with and without middleware.
"""

from comnsense_ros.core.wire.cdr import Fields, Layout, from_cdr, layout_of, to_cdr
from comnsense_ros.core.wire.guidance import (
    HYPOTHESIS,
    TRACE,
    pack_hypothesis,
    pack_trace,
    unpack_hypothesis,
    unpack_trace,
)
from comnsense_ros.core.wire.reports import REPORT, decode_report, encode_report, pack_report

__all__ = [
    "HYPOTHESIS",
    "REPORT",
    "TRACE",
    "Fields",
    "Layout",
    "decode_report",
    "encode_report",
    "from_cdr",
    "layout_of",
    "pack_hypothesis",
    "pack_report",
    "pack_trace",
    "to_cdr",
    "unpack_hypothesis",
    "unpack_trace",
]
