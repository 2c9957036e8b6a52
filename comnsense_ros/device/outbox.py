"""Reports that the server has not acknowledged yet."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import NamedTuple

from comnsense_ros.core import wire
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.core.storage.database import Database, FolderLock
from comnsense_ros.core.wire.migration import migrate_reports

_SCHEMA = """
CREATE TABLE IF NOT EXISTS letters (
    number INTEGER PRIMARY KEY AUTOINCREMENT, recording TEXT, scan INTEGER, data BLOB NOT NULL);
"""


class PendingReport(NamedTuple):
    number: int
    key: ScanKey
    data: bytes


class Outbox:
    """A queue on disk. Order matters: a report with other settings replaces earlier ones."""

    def __init__(self, folder: Path | None) -> None:
        self._lock = FolderLock(folder, "device") if folder else None
        path = folder / "outbox.db" if folder else None
        try:
            migrate = partial(migrate_reports, table="letters")
            self._database = Database(path, b"CnSo", _SCHEMA, migrate)
        except BaseException:
            self._unlock()
            raise

    def put(self, data: bytes) -> None:
        """Keep an encoded report. It is on disk when this returns."""
        fields = wire.from_cdr(wire.REPORT, data)
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO letters (recording, scan, data) VALUES (?, ?, ?)",
                (fields["recording"], fields["scan"], data),
            )

    def pending(self, limit: int = 1) -> list[PendingReport]:
        with self._database.transaction() as connection:
            rows = connection.execute("SELECT * FROM letters ORDER BY number LIMIT ?", (limit,))
            return [PendingReport(number, ScanKey(*key), data) for number, *key, data in rows]

    def remove(self, number: int) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM letters WHERE number = ?", (number,))

    def __len__(self) -> int:
        with self._database.transaction() as connection:
            return int(connection.execute("SELECT count(*) FROM letters").fetchone()[0])

    def close(self) -> None:
        self._database.close()
        self._unlock()

    def _unlock(self) -> None:
        if self._lock:
            self._lock.release()
