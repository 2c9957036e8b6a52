"""Writing files so that a reader never meets half of one, and a user never loses one."""

from __future__ import annotations

import fcntl
import glob
import hashlib
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TextIO

from comnsense_ros.core.errors import StorageError

CHECKSUMS = ".comnsense.sha256"
"""Lists the files of a folder as we wrote them, in the format of sha256sum."""
_Row = tuple[str | None, str]
Tell = Callable[[str], None]
warn: Tell = logging.getLogger("comnsense_ros").warning


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns the system's errors into one line."""
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"{path}: cannot be written ({error.strerror}); free some space or use another folder"
        ) from error


def dated(path: Path) -> Path:
    """A free name for a backup, such as survey.2026-05-17_143000.db."""
    stamp = time.strftime("%Y-%m-%d_%H%M%S")
    names = (path.with_stem(f"{path.stem}.{stamp}{f'_{n}' * (n > 1)}") for n in count(1))
    return next(name for name in names if not os.path.lexists(name))


def write_atomically(path: Path, content: str | bytes) -> None:
    """For a file that the user has named. Those that we name go through `write_files`."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                if path.exists():  # a file that the user made private stays so
                    shutil.copymode(path, partial)
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_files(
    files: Mapping[str, str | bytes | Path | None],
    folder: Path,
    tell: Tell = warn,
    is_stale: Callable[[str], bool] = lambda name: False,
) -> list[Path]:
    """Write results by name. A Path is a finished file to move there, and None removes one.

    A file in the way that we did not write, or that has changed since, gets a dated name. Stale
    files are removed only if they are as we wrote them.
    """
    with _checksum_list(folder) as listed:
        ours = _rows(listed.read())
        for path in sorted(folder.iterdir()):
            if is_stale(path.name) and (row := (_checksum(path), path.name)) in ours:
                path.unlink()
                ours.remove(row)
        # Listed ahead, or a file that a killed run wrote would pass for the user's.
        new = [(_checksum(content), name) for name, content in files.items()]
        _append(listed, new)
        for (checksum, name), content in zip(new, files.values(), strict=True):
            with writing(path := folder / name):
                for leftover in partial_files(folder, glob.escape(name)):
                    leftover.unlink()
                if (found := _checksum(path)) not in (None, checksum) and (found, name) not in ours:
                    kept = path.rename(dated(path))
                    tell(f"{path}: may hold your own work, so it is kept as {kept.name}")
                if content is None:
                    path.unlink(missing_ok=True)
                elif isinstance(content, Path):
                    content.replace(path)
                else:
                    write_atomically(path, content)
        listed.seek(0)  # in place, which needs no more room on a full disk
        _append(listed, [*(row for row in ours if row[1] not in files), *new])
        listed.truncate()
    return [folder / name for name, content in files.items() if content is not None]


def partial_files(folder: Path, pattern: str = "*") -> list[Path]:
    """What `write_atomically` leaves behind when it is killed."""
    return sorted(folder.glob(f".{pattern}.[0-9]*.partial"))


def is_ours(path: Path) -> bool:
    """Whether the file is as `write_files` wrote it."""
    try:
        listed = path.with_name(CHECKSUMS).read_text(encoding="utf-8", errors="replace")
        return (_checksum(path), path.name) in _rows(listed)
    except OSError:
        return False


@contextmanager
def _checksum_list(folder: Path) -> Iterator[TextIO]:
    """Losing this list costs only needless backups."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CHECKSUMS).touch()
        with (folder / CHECKSUMS).open("r+", encoding="utf-8", errors="replace") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file


def _rows(text: str) -> list[_Row]:
    rows = (line.partition("  ") for line in text.splitlines())
    return [(checksum, name) for checksum, _, name in rows]


def _append(file: TextIO, rows: Iterable[_Row]) -> None:
    file.writelines(f"{checksum}  {name}\n" for checksum, name in rows if checksum)
    file.flush()


def _checksum(content: str | bytes | Path | None) -> str | None:
    if isinstance(content, str | bytes):
        return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()
    if content is None or not content.is_file():
        return None
    digest = hashlib.sha256()
    with content.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
