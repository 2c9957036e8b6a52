"""Telling what an input is."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.bags.bag_recording import BagRecording, inventory_of
from comnsense_ros.recordings.bags.containers.bag import bag_files
from comnsense_ros.recordings.clouds.formats import FORMATS, cloud_format
from comnsense_ros.recordings.folders import open_folder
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
    """A bag, a Stray Scanner or TUM RGB-D folder, a map or a registered cloud, ready to use."""
    with naming(path):
        path.stat()
        if path.is_dir() and (folder := open_folder(path, settings)):
            return folder
        if _is_map(path):
            from comnsense_ros.recordings.maps.map_file import MapRecording

            return MapRecording(path)
        if path.is_file() and not bag_files(path) and cloud_format(path):
            from comnsense_ros.recordings.clouds.cloud_recording import CloudRecording

            return CloudRecording(path, settings)
    return open_bag(path, settings)


def open_bag(path: Path, settings: RecordingSettings) -> BagRecording:
    with naming(path):
        bag = inspect_bag(path, settings)
        if fault := bag.fault():
            raise RecordingError(fault)
        return bag


def inspect_bag(path: Path, settings: RecordingSettings) -> BagRecording:
    """A bag, whether or not it can be mapped."""
    path.stat()
    if not bag_files(path):
        raise RecordingError(_why_no_bag(path, settings))
    return BagRecording(path, inventory_of(path), settings)


def _is_map(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml") and path.is_file() and not bag_files(path)


def _why_no_bag(path: Path, settings: RecordingSettings) -> str:
    if path.is_dir():
        if open_folder(path, settings):
            return "is a folder of images, not a ROS bag; use `comnsense map` on it"
        inner = sorted(each.name for each in path.iterdir() if each.is_dir() and bag_files(each))
        if inner:
            return f"is a folder of bags ({', '.join(inner[:4])}); name them, as in {path}/*/"
        return "holds no bag file (.mcap, .db3, .bag), odometry.csv or depth.txt"
    if not path.is_file():
        return "is not a regular file; save the recording to one first"
    if not path.stat().st_size:
        return "is empty"
    if _is_map(path):
        return "is a map, not a ROS bag; use `comnsense map` on it"
    if path.suffix.lower() in (".pgm", ".png"):
        return "is an image; if it is a map, give its YAML file, which has the scale"
    if cloud_format(path):
        return "is a registered cloud, not a ROS bag; use `comnsense map` on it"
    return f"is not a ROS bag (MCAP, SQLite or ROS 1) or a cloud or mesh ({FORMATS})"
