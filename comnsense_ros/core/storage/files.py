"""Writing results so that a reader never meets half a file."""

from __future__ import annotations

import os
import time
from itertools import count
from pathlib import Path

from comnsense_ros.core.errors import StorageError


def dated(path: Path) -> Path:
    """A free name for a backup, such as survey.2026-05-17_143000.db."""
    stamp = time.strftime("%Y-%m-%d_%H%M%S")
    names = (path.with_stem(f"{path.stem}.{stamp}{f'_{n}' * (n > 1)}") for n in count(1))
    return next(name for name in names if not os.path.lexists(name))


def write_atomically(path: Path, content: str | bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"{path}: cannot be written ({error.strerror}); free some space or use another folder"
        ) from error
