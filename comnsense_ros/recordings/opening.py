"""Telling what an input is."""

from __future__ import annotations

import re
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from comnsense_ros.core.children import scratch_folder
from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.archives import is_zip, unzip
from comnsense_ros.recordings.bags.bag_recording import BagRecording, inventory_of
from comnsense_ros.recordings.bags.containers.bag import bag_files
from comnsense_ros.recordings.clouds.formats import FORMATS, cloud_format
from comnsense_ros.recordings.clouds.formats.cloud_file import head_of
from comnsense_ros.recordings.folders import open_folder
from comnsense_ros.recordings.foreign import advice_on
from comnsense_ros.recordings.recording import Recording, mark, name_of
from comnsense_ros.recordings.reported import Reported, is_report_file, read_report_file
from comnsense_ros.recordings.trajectory import TrajectoryRecording, is_trajectory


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
    """A bag, a Stray Scanner or TUM RGB-D folder, a map, a registered cloud or a trajectory."""
    with naming(path):
        recording = inspect_recording(path, settings)
        if isinstance(recording, BagRecording) and (fault := recording.fault()):
            raise RecordingError(fault)
        return recording


def open_bag(path: Path, settings: RecordingSettings) -> BagRecording:
    recording = open_recording(path, settings)
    if not isinstance(recording, BagRecording):
        raise RecordingError(f"{path}: is not a ROS bag; use `comnsense map` on it")
    return recording


def inspect_recording(path: Path, settings: RecordingSettings) -> Recording:
    """As `open_recording`, but it also gives a bag that cannot be mapped."""
    path.stat()
    if advice_on(path) or not is_zip(path):
        return _open_plain(path, settings)
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder()) / "unzipped"
        unzip(path, folder)
        recording = _open_plain(folder, settings)
        weakref.finalize(recording, stack.pop_all().close)
    # A map or cloud is replaced by the next at its path. Another walk there is a new one.
    recording.marks = [mark(path)] if recording.marks == [mark(recording.path)] else []
    recording.path, recording.name = path, _name_in(path, recording)
    return recording


def _open_plain(path: Path, settings: RecordingSettings) -> Recording:
    if path.is_dir() and (folder := open_folder(path, settings)):
        return folder
    if bag_files(path):
        return BagRecording(path, inventory_of(path), settings)
    if path.is_dir():
        recording = _open_plain(_only_input_in(path), settings)
        recording.name = _name_in(path, recording)
        return recording
    if not path.is_file():
        raise RecordingError("is not a regular file; save the recording to one first")
    if not path.stat().st_size:
        raise RecordingError("is empty")
    if is_report_file(path):
        return read_report_file(path)
    if path.suffix.lower() == ".json":
        from comnsense_ros.recordings.roomplan import is_roomplan, read_roomplan

        if is_roomplan(path):
            return read_roomplan(path)
    if _is_yaml(path):
        from comnsense_ros.recordings.maps.map_file import MapRecording

        return MapRecording(path)
    if cloud_format(path) in (None, "xyz") and is_trajectory(path):
        return TrajectoryRecording(path, settings)
    if cloud_format(path):
        from comnsense_ros.recordings.clouds.cloud_recording import CloudRecording

        return CloudRecording(path, settings)
    raise RecordingError(
        advice_on(path) or f"is not a ROS bag, a map's YAML file, or a cloud or mesh ({FORMATS})"
    )


def _name_in(wrapper: Path, recording: Recording) -> str:
    """An input takes the name of its folder or archive, unless it carries its contributor's."""
    return recording.name if isinstance(recording, Reported) else name_of(wrapper)


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def _only_input_in(folder: Path) -> Path:
    entries = [one for one in folder.iterdir() if not one.name.startswith((".", "__MACOSX"))]
    inputs = sorted(filter(_is_input, entries))
    if len(inputs) == 1:
        return inputs[0]
    if advice := advice_on(folder):
        raise RecordingError(advice)
    if len(entries) == 1 and not entries[0].is_symlink():
        return entries[0]
    if inputs:
        names = ", ".join(one.name for one in inputs[:4]) + (", ..." if inputs[4:] else "")
        raise RecordingError(f"holds several inputs ({names}); name each one that you want")
    raise RecordingError("holds no bag, map, cloud, mesh, odometry.csv or depth.txt")


def _is_input(path: Path) -> bool:
    """Whether a path holds an input, and not the notes or settings that may lie beside one."""
    if not path.is_file():
        return bool(bag_files(path)) or (path / "odometry.csv").exists()
    if is_report_file(path):
        return True
    if _is_yaml(path):
        return re.search(rb"\bimage\W? *:", head_of(path)) is not None
    return path.suffix.lower() not in (".txt", ".csv") and cloud_format(path) is not None
