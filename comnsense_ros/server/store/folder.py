"""A survey's folder, which one server holds at a time."""

from __future__ import annotations

from pathlib import Path

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.storage.database import FolderLock
from comnsense_ros.server.store.database import FILE_NAME, Store

_SQLITE_SUFFIXES = ("", "-wal", "-shm")


class SurveyFolder:
    """What a run discards or replaces is kept until it ends, so that a failure can put it back."""

    def __init__(self, folder: Path, fresh: bool) -> None:
        self._lock = FolderLock(folder, "server")
        self.database = folder / FILE_NAME
        self._replaced = folder / f"{FILE_NAME}.replaced"
        self._can_undo = fresh or not self.database.exists()
        try:
            if fresh and self.database.exists():
                _remove(self._replaced)
                _move(self.database, self._replaced)
        except OSError as error:
            self._lock.release()
            raise StorageError(
                f"{self.database}: cannot be replaced ({error.strerror}); choose another folder"
            ) from error

    def back_up(self, store: Store) -> None:
        """Call it before reports, start poses or the building are replaced."""
        if not self._can_undo:
            _remove(self._replaced)
            store.copy_to(self._replaced)
            self._can_undo = True

    def drop_backup(self) -> None:
        _remove(self._replaced)
        self._can_undo = False

    def release(self, keep: bool = True) -> None:
        """Without `keep`, a survey that this run began or backed up is put back."""
        try:
            if self._can_undo and not keep:
                _remove(self.database)
                _move(self._replaced, self.database)
            _remove(self._replaced)
        finally:
            self._lock.release()


def _remove(database: Path) -> None:
    for suffix in _SQLITE_SUFFIXES:
        if (file := Path(f"{database}{suffix}")).exists():
            file.unlink()


def _move(source: Path, target: Path) -> None:
    for suffix in _SQLITE_SUFFIXES:
        if (file := Path(f"{source}{suffix}")).exists():
            file.replace(f"{target}{suffix}")
