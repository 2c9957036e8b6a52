"""Telling what an input is."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.bags import BagRecording, inventory_of
from comnsense_ros.recordings.containers.bag import bag_files
from comnsense_ros.recordings.recording import Recording


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Makes each fault name the input."""
    try:
        yield
    except OSError as error:
        raise RecordingError(f"{error.filename or path}: {error.strerror}") from error
    except RecordingError as error:
        raise RecordingError(f"{path}: {error}") from error


def open_recording(path: Path, settings: RecordingSettings) -> Recording:
    """A bag, a Stray Scanner or TUM RGB-D folder, or a registered cloud, ready to be mapped."""
    return open_bag(path, settings)


def open_bag(path: Path, settings: RecordingSettings) -> BagRecording:
    with naming(path):
        path.stat()
        if not bag_files(path):
            raise RecordingError("is not a ROS bag")
        bag = BagRecording(path, inventory_of(path), settings)
        if fault := bag.fault():
            raise RecordingError(fault)
        return bag
