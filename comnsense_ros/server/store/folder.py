"""A survey's folder, which one server holds at a time, and its backups."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.storage.database import FolderLock, UnreadableError
from comnsense_ros.core.storage.files import Tell, dated, writing
from comnsense_ros.server.store.database import FILE_NAME, Contributor, Store

_SQLITE_SUFFIXES = ("-wal", "-shm", "")
_BACKUPS = "survey.????-??-??_*.db"


class SurveyFolder:
    """Additions go straight into survey.db. Whatever replaces a part of it goes into a draft.

    The draft is in memory, so survey.db stays as it was until `commit`, however the process ends.
    """

    def __init__(self, path: Path, fresh: bool, tell: Tell) -> None:
        self._lock = FolderLock(path, "server")
        self._tell = tell
        self.database = path / FILE_NAME
        self._is_new = not self.database.exists()
        self._is_draft = fresh and not self._is_new
        try:
            self.store = Store(None if self._is_draft else self.database)
        except BaseException:
            self._lock.release()
            raise

    def begin_draft(self) -> None:
        """Call it before reports, start poses or the building are replaced."""
        if not self._is_draft and len(self.store):
            self.store.continue_in(None)
            self._is_draft = True

    def commit(self) -> None:
        """The draft becomes the survey, and the survey a dated backup."""
        if self._is_draft:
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
        self._is_draft = self._is_new = False

    def back_up(self) -> None:
        """Takes the place of a draft where each report must be on disk at once."""
        self.store.copy_to(backup := dated(self.database))
        self._tell(f"the survey as it was before is kept as {backup}")

    def erase_from_backups(self, names: Collection[str]) -> int:
        """Return the most reports that one of them lost. See `files_with_traces` for failures."""
        erased = 0
        for path in [*self.database.parent.glob(_BACKUPS), *[self.database] * self._is_draft]:
            with suppress(StorageError), closing(Store(path, migrate=False)) as backup:
                if found := backup.called(names):
                    backup.withdraw([one.recording for one in found], backup.anchor())
                    erased = max(erased, sum(one.scans for one in found))
        return erased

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


def contributors_in(folder: Path) -> list[Contributor]:
    """It takes no lock and migrates nothing, so it works beside any running server."""
    if not (folder / FILE_NAME).is_file():
        raise StorageError(f"{folder}: has no {FILE_NAME}; name the folder of a survey")
    with closing(Store(folder / FILE_NAME, migrate=False)) as store:
        return store.contributors()


def files_with_traces(folder: Path, name: str) -> list[Path]:
    """The files that may still show where a withdrawn contributor went."""
    files = [*folder.glob("*graph*.mcap*"), *folder.glob("report?*.html")]
    for copy in (*folder.glob("survey?*.db"), *folder.glob("survey.db.*")):
        with suppress(StorageError), closing(Store(copy, migrate=False)) as store:
            if not any(one.scans for one in store.called([name])):
                continue
        files.append(copy)
    return sorted(files)
