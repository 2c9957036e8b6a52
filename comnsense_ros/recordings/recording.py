"""What every kind of input gives a device."""

from __future__ import annotations

import base64
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

from comnsense_ros.core.model.frames import Event, MapTile


class Recording(ABC):
    """Holds no open file, so it can be forked or pickled."""

    def __init__(self, path: Path, name: str) -> None:
        self.path = path
        self.name = name
        self.id = ""
        """From the content alone, so it outlives a renaming."""
        self.readings = 0
        """About how many readings `events` gives."""
        self.contents: list[str] = []
        """What the input holds, for `comnsense info`."""
        self.notes: list[str] = []
        """Lines for the user. Reading the events may add some."""

    @abstractmethod
    def events(self) -> Iterator[Event | MapTile]: ...

    def note(self, line: str) -> None:
        if line not in self.notes:
            self.notes.append(line)


def content_id(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return base64.b32encode(digest.digest()).decode().lower()[:11]


def name_of(path: Path) -> str:
    path = path.resolve() if path.name in ("", "..") else path
    if path.name == "metadata.yaml":
        return path.resolve().parent.name
    if path.is_dir():
        return path.name
    name = path.name.removesuffix(".zstd").removesuffix(".zst").removesuffix(".active")
    return Path(name).stem
