"""Holds a recording's first frames."""

from __future__ import annotations

from comnsense_ros.core.frames import DepthImage, Frame, Reading
from comnsense_ros.core.settings.recording import RecordingSettings


def size_of(reading: Reading) -> int:
    return 1000 + (reading.depth if isinstance(reading, DepthImage) else reading.points).nbytes


class WarmUp:
    def __init__(self, settings: RecordingSettings, notes: list[str]) -> None:
        self.dropped = 0

    def push(self, frame: Frame) -> list[Frame]:
        return [frame]

    def finish(self) -> list[Frame]:
        return []
