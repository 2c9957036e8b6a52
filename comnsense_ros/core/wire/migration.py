"""Reports of earlier releases, rewritten in today's format. Nothing else knows their form."""

from __future__ import annotations

import math
import sqlite3

import numpy as np

from comnsense_ros.core.wire.cdr import from_cdr, to_cdr
from comnsense_ros.core.wire.reports import REPORT, REPORT_FORMAT, UNSEEN

_FORMAT_1 = {
    "recording": "string",
    "scan": "uint32",
    **dict.fromkeys(("device", "frame_id", "settings_digest"), "string"),
    "epoch": "uint32",
    **dict.fromkeys(("x", "y", "yaw", "floor_z"), "float64"),
    "planar": "bool",
    "face_ends": "int16[]",
    "face_traits": "uint8[]",
    "opening_ends": "int16[]",
    "opening_traits": "uint8[]",
    "free_sizes": "uint16[]",
    "free_points": "int16[]",
    "trace": "int16[]",
}


def migrate_reports(connection: sqlite3.Connection, table: str) -> None:
    """Rewrite the `data` column of a survey's or an outbox's table."""
    for row, data in connection.execute(f"SELECT rowid, data FROM {table}").fetchall():
        update = f"UPDATE {table} SET data = ? WHERE rowid = ?"
        connection.execute(update, (_from_format_1(data), row))


def _from_format_1(data: bytes) -> bytes:
    """Every value stays as it was, and each new field says that it is unknown."""
    old = from_cdr(_FORMAT_1, data)
    unknown = {name: () if kind.endswith("[]") else math.nan for name, kind in REPORT.items()}
    traits = np.ravel([(flags, UNSEEN, UNSEEN) for flags in old["opening_traits"]])
    changed = {"format_version": REPORT_FORMAT, "opening_traits": traits}
    return to_cdr(REPORT, {**unknown, **old, **changed})
