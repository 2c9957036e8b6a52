"""Folders of depth images and poses: Stray Scanner's and TUM RGB-D's."""

from __future__ import annotations

import heapq
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.frames import DepthImage, Event, Transform
from comnsense_ros.core.model.source import Source
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.limits import MAX_IMAGE_PIXELS
from comnsense_ros.recordings.messages.cameras import Lens, rays_of
from comnsense_ros.recordings.messages.depth_images import png_pixels
from comnsense_ros.recordings.recording import Recording, content_id, mark, name_of
from comnsense_ros.recordings.tables import read_table, rows_of

_SENSOR = "depth_optical_frame"
_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
_PINHOLE = ("fx", "fy", "cx", "cy")
_STRAY_VIDEO = (1920, 1440)
_SAME_LENS = 1.5  # pixels of the video. Frames within it share their rays, which outweigh a depth.
_STRAY_RATE = 60.0  # Hz
_TUM_UNIT = 1 / 5000
_TUM_LENSES = {
    "freiburg1": (517.3, 516.5, 318.6, 255.3),
    "freiburg2": (520.9, 521.0, 325.1, 249.7),
    "freiburg3": (535.4, 539.2, 320.1, 247.6),
}
_TUM_DEFAULT_LENS = (525.0, 525.0, 319.5, 239.5)
_TUM_SIZE = (640, 480)


@dataclass(frozen=True)
class Shot:
    stamp: float
    depth: Path
    confidence: Path | None = None
    lens: Lens | None = None
    """The frame's own lens, if it differs from the recording's."""


class FolderRecording(Recording):
    def __init__(
        self,
        path: Path,
        shots: list[Shot],
        poses: Floats,
        lens: Lens,
        unit: float,
        settings: RecordingSettings,
    ) -> None:
        """`poses` has rows of a stamp and the optical frame's position and quaternion."""
        super().__init__(path, name_of(path))
        poses = poses[np.isfinite(poses).all(axis=1)]
        if not len(poses):
            raise RecordingError("has no poses, only NaN; record with tracking on")
        present = sorted((shot for shot in shots if shot.depth.exists()), key=lambda s: s.stamp)
        if not present:
            raise RecordingError("has no depth images; record with a depth camera or lidar")
        if len(present) < len(shots):
            self.note(f"{len(shots) - len(present)} of {len(shots)} depth images are missing")
        first = present[0].stamp
        self.duration = present[-1].stamp - first
        if present[-1].stamp < poses[:, 0].min() or first > poses[:, 0].max():
            raise RecordingError("its poses and its depth images have no time in common")
        end = settings.end or math.inf
        self._shots = [shot for shot in present if settings.start <= shot.stamp - first <= end]
        if not self._shots:
            raise RecordingError(f"is {self.duration:.1f} s long, so --start is past its end")
        self._poses = poses[np.argsort(poses[:, 0], kind="stable")]
        self._lens = Lens(settings.pinhole) if settings.pinhole else lens
        self._unit = settings.depth_scale or unit
        self.readings = len(self._shots)
        self.id = content_id([self._poses.tobytes(), present[0].depth.read_bytes()])
        image = self._image(self._shots[0])
        beginnings = self._poses[0].tolist(), content_id([present[0].depth.read_bytes()])
        self.marks = [mark(path, beginning) for beginning in beginnings]
        self.contents = [
            f"{len(present)} depth images of {image.depth.shape[1]}x{image.depth.shape[0]} "
            f"and {len(poses)} poses in {self.duration:.1f} s"
        ]

    def source(self) -> Source:
        files = (file for shot in self._shots for file in (shot.depth, shot.confidence))
        images = (file.read_bytes() for file in files if file and os.access(file, os.R_OK))
        lenses = [shot.lens for shot in self._shots if shot.lens]
        camera = repr((self._lens, [shot.stamp for shot in self._shots], *lenses)).encode()
        return Source(content_id(chain([camera, self._poses.tobytes()], images)))

    def events(self) -> Iterator[Event]:
        transforms = (
            Transform(stamp, "map", _SENSOR, (x, y, z), (i, j, k, w))
            for stamp, x, y, z, i, j, k, w in map(np.ndarray.tolist, self._poses)
        )
        return heapq.merge(transforms, self._images(), key=lambda event: event.stamp)

    def _images(self) -> Iterator[Event]:
        faults = []
        for shot in self._shots:
            try:
                yield self._image(shot)
            except (RecordingError, OSError) as error:
                faults.append(str(error))
        if faults:
            self.note(f"skipped {len(faults)} unusable images, the first {faults[0]}")

    def _image(self, shot: Shot) -> DepthImage:
        try:
            is_array = shot.depth.suffix == ".npy"
            depth = _npy_pixels(shot.depth) if is_array else png_pixels(shot.depth.read_bytes())
            if shot.confidence and shot.confidence.exists():
                confidence = png_pixels(shot.confidence.read_bytes(), bits=8)
                if confidence.shape == depth.shape:
                    depth = depth * (confidence > 0)
        except RecordingError as error:
            raise RecordingError(f"{shot.depth.name}: {error}") from error
        rays = rays_of(shot.lens or self._lens, depth.shape[1], depth.shape[0])
        return DepthImage(shot.stamp, _SENSOR, depth, self._unit, rays)


def _npy_pixels(path: Path) -> NDArray[np.uint16]:
    try:
        # Mapped, so that a header cannot claim more memory than the file has bytes.
        pixels = np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise RecordingError("is a damaged NumPy array") from error
    if pixels.ndim != 2 or pixels.dtype.kind not in "ui" or not 0 < pixels.size <= MAX_IMAGE_PIXELS:
        raise RecordingError("is not an image of whole millimetres")
    return np.array(pixels, np.uint16)


def open_folder(path: Path, settings: RecordingSettings) -> FolderRecording | None:
    """Open a Stray Scanner or TUM RGB-D folder; None for any other."""
    if (path / "odometry.csv").exists() or (path / "camera_matrix.csv").exists():
        return _open_stray(path, settings)
    if (path / "depth.txt").exists():
        return _open_tum(path, settings)
    return None


def _open_stray(path: Path, settings: RecordingSettings) -> FolderRecording:
    """Poses are of the optical frame in a world with y up; the intrinsics are the video's."""
    table = _stray_odometry(path / "odometry.csv")
    ending = "npy" if next((path / "depth").glob("*.npy"), None) else "png"
    table = table[np.isfinite(table[:, :2]).all(axis=1)]
    table, pinholes = np.hsplit(table, [2 + len(_POSE)])
    lenses = [] if settings.pinhole else _stray_lenses(pinholes)
    shots = [
        Shot(stamp, path / f"depth/{n:06.0f}.{ending}", path / f"confidence/{n:06.0f}.png", own)
        for (stamp, n), own in zip_longest(table[:, :2].tolist(), lenses)
    ]
    lens = next(filter(None, lenses), Lens(settings.pinhole))
    if not lens.pinhole:
        k = read_table(path / "camera_matrix.csv", ("fx", "0", "cx"))
        if len(k) != 3 or not (k[0, 0] > 0 and k[1, 1] > 0 and np.isfinite(k).all()):
            raise RecordingError("camera_matrix.csv is no 3x3 camera matrix; give --intrinsics")
        lens = _stray_lens(*k[[0, 1, 0, 1], [0, 1, 2, 2]].tolist())
    poses = np.delete(table, 1, axis=1)
    return FolderRecording(
        path, shots, _z_up(poses) if settings.up == "auto" else poses, lens, 0.001, settings
    )


def _stray_lens(fx: float, fy: float, cx: float, cy: float) -> Lens:
    """The lens. The video's size is not stated, but the principal point is near its middle."""
    scale = 2 ** round(math.log2(max(2 * cx, 1) / _STRAY_VIDEO[0]))
    size = round(_STRAY_VIDEO[0] * scale), round(_STRAY_VIDEO[1] * scale)
    if abs(2 * cx / size[0] - 1) > 0.05:
        size = round(2 * cx + 1), round(2 * cy + 1)
    return Lens((fx, fy, cx, cy), size)


def _stray_lenses(pinholes: Floats) -> list[Lens | None]:
    """Each frame's lens, which changes as the camera focuses."""
    lenses: list[Lens | None] = []
    lens = None
    for pinhole in pinholes.tolist():
        is_valid = pinhole and all(0 < value < math.inf for value in pinhole)
        if is_valid and (lens is None or math.dist(pinhole, lens.pinhole) > _SAME_LENS):
            lens = _stray_lens(*pinhole)
        lenses.append(lens)
    return lenses


def _stray_odometry(path: Path) -> Floats:
    """Rows of a stamp, a frame's number, a pose and, from the app's later releases, a pinhole.

    Its first releases wrote only poses.
    """
    rows = [cells for _, cells in islice(rows_of(path), 10)]
    if any(set(_PINHOLE) <= set(cells) for cells in rows):
        return read_table(path, ("timestamp", "frame", *_POSE, *_PINHOLE))
    if max(map(len, rows), default=0) != len(_POSE):
        return read_table(path, ("timestamp", "frame", *_POSE))
    poses = read_table(path, _POSE)
    frames = np.arange(len(poses))
    return np.column_stack([frames / _STRAY_RATE, frames, poses])


def _z_up(poses: Floats) -> Floats:
    """Turn poses a quarter about x, from y up to z up."""
    stamp, x, y, z, i, j, k, w = poses.T
    turned = np.array([i + w, j - k, k + j, w - i]) * math.sqrt(0.5)
    return np.column_stack([stamp, x, -z, y, *turned])


def _open_tum(path: Path, settings: RecordingSettings) -> FolderRecording:
    shots = []
    for number, cells in rows_of(path / "depth.txt"):
        try:
            shots.append(Shot(float(cells[0]), path / " ".join(cells[1:]).replace("\\", "/")))
        except ValueError:
            if shots:
                raise RecordingError(
                    f"line {number} of depth.txt is not a stamp and a file"
                ) from None
    trajectory = Path(settings.trajectory) if settings.trajectory else path / "groundtruth.txt"
    if not settings.trajectory and not trajectory.exists():
        raise RecordingError("has no groundtruth.txt; give poses with --trajectory FILE")
    # The list's heading names the original bag, and with it the camera.
    with (path / "depth.txt").open(errors="replace") as file:
        names = file.read(300) + path.resolve().name
    pinhole = next((k for camera, k in _TUM_LENSES.items() if camera in names), _TUM_DEFAULT_LENS)
    poses = read_table(trajectory, ("timestamp", *_POSE))
    recording = FolderRecording(path, shots, poses, Lens(pinhole, _TUM_SIZE), _TUM_UNIT, settings)
    if pinhole is _TUM_DEFAULT_LENS and not settings.pinhole:
        recording.note("assuming a Kinect's field of view; --intrinsics fx,fy,cx,cy overrides this")
    return recording
