"""A survey's folder, which one server holds at a time, and its backups."""

from __future__ import annotations

from contextlib import closing, suppress
from pathlib import Path

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.storage.database import FolderLock, UnreadableError
from comnsense_ros.core.storage.files import Tell, dated, writing
from comnsense_ros.server.store.database import FILE_NAME, Contributor, Store

_SQLITE_SUFFIXES = ("-wal", "-shm", "")


class SurveyFolder:
    """Additions go straight into survey.db. Whatever replaces a part of it goes into a draft.

    The draft is in memory, so survey.db stays as it was until `commit`, however the process ends.
    """

    def __init__(self, path: Path, fresh: bool, tell: Tell) -> None:
        self._lock = FolderLock(path, "server")
        self._tell = tell
        self.database = path / FILE_NAME
        self._is_new = not self.database.exists()
        self.is_draft = fresh and not self._is_new
        try:
            self.store = fresh_store(path) if self.is_draft else Store(self.database)
        except BaseException:
            self._lock.release()
            raise

    def begin_draft(self) -> None:
        """Continue in memory, before reports, start poses, settings or the building change."""
        if not self.is_draft and len(self.store):
            self.store.continue_in(None)
            self.is_draft = True

    def commit(self) -> None:
        """The draft becomes the survey, and the survey a dated backup."""
        if self.is_draft:
            backup = dated(self.database)
            try:
                with closing(Store(self.database, migrate=False)) as old:
                    old.copy_to(backup)
            except UnreadableError:
                with writing(backup):
                    for file in self._files():
                        file.rename(f"{backup}{file.name.removeprefix(FILE_NAME)}")
            self.store.continue_in(self.database)
            self._tell(f"the survey as it was before is kept as {backup}")
        self.is_draft = self._is_new = False

    def back_up(self) -> None:
        """Copy the survey to a dated backup. A live server does this, as it can use no draft."""
        self.store.copy_to(backup := dated(self.database))
        self._tell(f"the survey as it was before is kept as {backup}")

    def release(self, keep: bool) -> None:
        """A draft is dropped. Without `keep`, so is a survey that this run began."""
        self.store.close()
        if self._is_new and not keep:
            for file in self._files():
                file.unlink()
        self._lock.release()

    def _files(self) -> list[Path]:
        files = (Path(f"{self.database}{suffix}") for suffix in _SQLITE_SUFFIXES)
        return [file for file in files if file.exists()]


def fresh_store(folder: Path) -> Store:
    """An empty survey in memory, which refuses whom the folder's survey refuses."""
    store = Store(None)
    with suppress(UnreadableError), closing(stored_in(folder)) as earlier:
        store.inherit_refusals(earlier)
    return store


def stored_in(folder: Path | None) -> Store:
    """The folder's survey for reading, or else an empty one. Its reports may be of any format.

    It takes no lock and migrates nothing, so it works beside any running server.
    """
    database = folder / FILE_NAME if folder else None
    return Store(database if database and database.is_file() else None, migrate=False)


def contributors_in(folder: Path) -> list[Contributor]:
    if not (folder / FILE_NAME).is_file():
        raise StorageError(f"{folder}: has no {FILE_NAME}; name the folder of a survey")
    with closing(stored_in(folder)) as store:
        return store.contributors()
