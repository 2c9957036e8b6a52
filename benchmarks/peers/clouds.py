"""A data set's frames as the registered clouds that the peers take."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.sets import DataSet
from comnsense_ros.core.model.frames import DepthImage, Frame
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.poses.lookup import PoseLookup
from comnsense_ros.recordings import open_recording

FRAMES_A_CLOUD = 100


def write_clouds(data: DataSet, folder: Path) -> list[Path]:
    """Files of float32 x, y, z triples in the device's world frame."""
    folder.mkdir(parents=True, exist_ok=True)
    paths: list[Path] = []
    for bag in data.bags:
        frames = _frames(bag)
        while batch := [_points(frame) for frame in islice(frames, FRAMES_A_CLOUD)]:
            paths.append(folder / f"{len(paths):03}.xyz32")
            np.concatenate(batch).tofile(paths[-1])
    return paths


def read_cloud(path: Path) -> NDArray[np.float32]:
    return np.fromfile(path, dtype=np.float32).reshape(-1, 3)


def _frames(bag: Path) -> Iterator[Frame]:
    settings = RecordingSettings()
    pose_lookup = PoseLookup(settings)
    for event in open_recording(bag, settings).events():
        yield from pose_lookup.push(event)
    yield from pose_lookup.finish()


def _points(frame: Frame) -> NDArray[np.float32]:
    image = frame.reading
    assert isinstance(image, DepthImage)
    returned = np.isfinite(image.depth) & (image.depth > 0)
    depth = image.depth[returned, None] * image.scale
    points = np.hstack([image.rays[returned] * depth, depth])
    return np.asarray(points @ frame.pose[:3, :3].T + frame.pose[:3, 3], dtype=np.float32)
