"""Live messages that arrive while the device's loops load or compile, kept on disk."""

from __future__ import annotations

import os
import shutil
import tempfile
import threading
from collections import deque
from pathlib import Path

from comnsense_ros.recordings.messages.kinds import Kind, Sample

MOST_BYTES = 4e9  # over three minutes of 640x480 depth at 30 Hz


class Spool:
    """First in, first out. It closes for good once it is full, or its reader has caught up.

    Its file has no name, so no points stay on disk however the process ends.
    """

    def __init__(self, folder: Path | None, most_bytes: float = MOST_BYTES) -> None:
        self.size = 0
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._room = min(most_bytes, shutil.disk_usage(folder or tempfile.gettempdir()).free / 2)
        self._waiting: deque[tuple[str, Kind, int, int]] = deque()
        self._end = 0
        self._is_open = True
        self._lock = threading.Lock()

    def put(self, sample: Sample) -> bool:
        """Say whether it took the sample. After one refusal it takes no other."""
        size = len(sample.data)
        with self._lock:
            self._is_open = self._is_open and self._end + size <= self._room and self._write(sample)
            if self._is_open:
                self._waiting.append((sample.topic, sample.kind, self._end, size))
                self._end += size
                self.size += size
            return self._is_open

    def get(self) -> Sample | None:
        with self._lock:
            if not self._waiting:
                self._is_open = False
                self._file.close()
                return None
            topic, kind, start, size = self._waiting.popleft()
            self.size -= size
        return Sample(topic, kind, os.pread(self._file.fileno(), size, start))

    def _write(self, sample: Sample) -> bool:
        try:
            return self._file.write(sample.data) == len(sample.data)
        except OSError:
            return False
