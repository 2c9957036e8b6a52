"""What every kind of input gives a device."""

from __future__ import annotations

import base64
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

from comnsense_ros.core.model.frames import Event
from comnsense_ros.core.model.source import Source
from comnsense_ros.core.model.surfels import Tile


class Recording(ABC):
    """An input to a device. It holds no open file, so it can be forked or pickled."""

    def __init__(self, path: Path, name: str) -> None:
        self.path = path
        self.name = name
        self.id = ""
        """From the content alone, so it outlives a renaming."""
        self.marks = [mark(path)]
        """An input that shares one of these is this recording, before or after a change."""
        self.is_trace = False
        """It has poses, and no range data."""
        self.clock_offset = 0.0
        self._own_id = ""
        self.readings = 0
        """About how many readings `events` gives."""
        self.contents: list[str] = []
        """What the input holds, for `comnsense info`."""
        self.notes: list[str] = []
        """Lines for the user. Reading the events may add some."""

    @abstractmethod
    def events(self) -> Iterator[Event | Tile]: ...

    def continue_as(self, earlier: str) -> None:
        """Take the id that a survey knows the recording by."""
        self._own_id, self.id = self._own_id or self.id, earlier

    def source(self) -> Source:
        return Source(self._own_id or self.id, self.clock_offset)

    def note(self, line: str) -> None:
        if line not in self.notes:
            self.notes.append(line)


def content_id(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return base64.b32encode(digest.digest()).decode().lower()[:11]


def mark(path: Path, beginning: object = None) -> str:
    """A hash of an input's path and beginning, which identifies it without revealing the path."""
    return content_id([ascii((str(path.resolve()), beginning)).encode()])


def name_of(path: Path) -> str:
    path = path.resolve() if path.name in ("", "..") else path
    if path.name == "metadata.yaml":
        return path.resolve().parent.name
    if path.is_dir():
        return path.name
    name = path.name.removesuffix(".zstd").removesuffix(".zst").removesuffix(".active")
    return Path(name).stem
