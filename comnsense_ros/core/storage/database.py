"""An SQLite file that one process owns, and whose commits survive a crash."""

from __future__ import annotations

import fcntl
import os
import shutil
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from comnsense_ros.core.errors import ReportError, StorageError
from comnsense_ros.core.storage.files import dated

FORMAT_VERSION = 2
_DURABLE = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
Migration = Callable[[sqlite3.Connection], object]


class UnreadableError(StorageError):
    """A database is damaged, is another program's, or comes from a newer release."""


class FolderInUseError(StorageError):
    """Another process holds the folder."""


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
            raise FolderInUseError(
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


def is_writable(database: Path) -> bool:
    """SQLite also writes files beside it."""
    return all(os.access(path, os.W_OK) for path in (database, database.parent))


def _connect(path: Path | None) -> sqlite3.Connection:
    if path is None or not path.exists() or is_writable(path):
        return sqlite3.connect(path or ":memory:", check_same_thread=False)
    # With no log, all is in the file itself, and SQLite must not try to start one.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    return sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True, check_same_thread=False)


class Database:
    """With no path it lives in memory. `application` tells our kinds of file apart.

    `migrate` brings an older file up to date. Without it the file stays as it is. With
    `copy`, it works on a copy in memory. A file that is read-only is opened for reading.
    """

    def __init__(
        self,
        path: Path | None,
        application: bytes,
        schema: str,
        migrate: Migration | None,
        copy: bool = False,
    ) -> None:
        self._path = path
        self._lock = threading.RLock()
        with self._plain_errors():
            self._connection = _connect(path)
            try:
                if copy:
                    self.continue_in(None)
                self._prepare(int.from_bytes(application, "big"), schema)
                if path and migrate and self._value("PRAGMA user_version") < FORMAT_VERSION:
                    if not copy:
                        self.copy_to(dated(path))
                    self._migrate(migrate)
            except BaseException:
                self._connection.close()
                raise

    def _value(self, query: str) -> int:
        return int(self._connection.execute(query).fetchone()[0])

    def _prepare(self, application: int, schema: str) -> None:
        is_new = not self._value("SELECT count(*) FROM sqlite_master")
        if not is_new and self._value("PRAGMA application_id") != application:
            raise UnreadableError(f"{self._path}: is another program's database; move it away")
        if (found := self._value("PRAGMA user_version")) > FORMAT_VERSION:
            raise UnreadableError(f"{self._path}: has the newer format {found}; upgrade comnsense")
        self._connection.executescript(_DURABLE)
        if is_new:  # another process may make the tables meanwhile, so the schema must allow that
            self._connection.executescript(
                f"BEGIN IMMEDIATE; {schema} PRAGMA application_id = {application};"
                f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )

    def _migrate(self, migrate: Migration) -> None:
        with self.transaction() as connection:
            connection.execute("BEGIN IMMEDIATE")
            if self._value("PRAGMA user_version") < FORMAT_VERSION:  # or another process did it
                migrate(connection)
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise StorageError(
                f"{self._path}: cannot be written ({error}); "
                "free some space or choose another folder"
            ) from error
        except (sqlite3.DatabaseError, ReportError) as error:
            raise UnreadableError(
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
        """The path must be free."""
        try:
            with self.transaction() as connection, closing(sqlite3.connect(path)) as copy:
                if self._path and self._path.exists():  # a private survey's backup is private too
                    shutil.copymode(self._path, path)
                connection.backup(copy)
        except BaseException:
            path.unlink(missing_ok=True)
            raise

    def continue_in(self, path: Path | None) -> None:
        """Move into another file, or into memory. One transaction replaces what was there."""
        with self._lock, self._plain_errors():
            self._path = path or self._path
            target = sqlite3.connect(path or ":memory:", check_same_thread=False)
            try:
                target.executescript(_DURABLE)
                self._connection.backup(target)
                self._connection, target = target, self._connection
            finally:
                target.close()

    def close(self) -> None:
        with self._lock:
            self._connection.close()
