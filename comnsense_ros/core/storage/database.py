"""An SQLite file that one process owns, and whose commits survive a crash."""

from __future__ import annotations

import fcntl
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from comnsense_ros.core.errors import StorageError

FORMAT_VERSION = 1


class FolderLock:
    """The system releases it when its process ends, however that happens."""

    def __init__(self, folder: Path, owner: str) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._descriptor: int | None = os.open(folder, os.O_RDONLY)
        except OSError as error:
            raise StorageError(
                f"{folder}: cannot be used as a folder ({error.strerror}); choose another"
            ) from error
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            self.release()
            raise StorageError(
                f"{folder}: another {owner} is using this folder; stop it or choose another folder"
            ) from error
        _HELD.add(self)

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


_HELD: weakref.WeakSet[FolderLock] = weakref.WeakSet()


def _drop_inherited_locks() -> None:
    """Or a forked worker would keep the folder locked after its parent was killed."""
    for lock in _HELD:
        lock.release()


os.register_at_fork(after_in_child=_drop_inherited_locks)


class Database:
    """With no path it lives in memory. `application` tells our kinds of file apart."""

    def __init__(self, path: Path | None, application: bytes, schema: str) -> None:
        self._path = path
        self._lock = threading.RLock()
        with self._plain_errors():
            self._connection = sqlite3.connect(path or ":memory:", check_same_thread=False)
            try:
                self._prepare(int.from_bytes(application, "big"), schema)
            except (sqlite3.Error, StorageError):
                self._connection.close()
                raise

    def _prepare(self, application: int, schema: str) -> None:
        def value(query: str) -> int:
            return int(self._connection.execute(query).fetchone()[0])

        is_new = not value("SELECT count(*) FROM sqlite_master")
        if not is_new and value("PRAGMA application_id") != application:
            raise StorageError(f"{self._path}: is another program's database; move it away")
        if (version := value("PRAGMA user_version")) > FORMAT_VERSION:
            raise StorageError(f"{self._path}: has the newer format {version}; upgrade comnsense")
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
        )
        if is_new:
            self._connection.executescript(
                f"BEGIN; {schema} PRAGMA application_id = {application};"
                f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise StorageError(
                f"{self._path}: cannot be written ({error}); "
                "free some space or choose another folder"
            ) from error
        except sqlite3.DatabaseError as error:
            raise StorageError(
                f"{self._path}: cannot be read ({error}); restore it from a copy, or move it away"
            ) from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of it is on disk when the block ends, or none of it."""
        with self._lock, self._plain_errors(), self._connection:
            yield self._connection

    def erase_deleted(self) -> None:
        """Deleted rows linger in the write-ahead log until it is emptied."""
        with self.transaction() as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def copy_to(self, path: Path) -> None:
        with self.transaction() as connection, closing(sqlite3.connect(path)) as copy:
            connection.backup(copy)

    def close(self) -> None:
        with self._lock:
            self._connection.close()
