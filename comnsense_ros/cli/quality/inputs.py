"""The frames that `comnsense quality` looks at, from each kind of input."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from comnsense_ros.cli.options import say
from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.frames import Cloud, DepthImage, Frame, LaserSweep
from comnsense_ros.core.model.patches import points_of
from comnsense_ros.core.model.surfels import Tile
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.poses.lookup import PoseLookup
from comnsense_ros.recordings import Recording, open_recording
from comnsense_ros.recordings.bags.bag_recording import BagRecording
from comnsense_ros.recordings.bags.containers.bag import bag_files
from comnsense_ros.recordings.clouds.formats import cloud_format, open_cloud
from comnsense_ros.recordings.messages.cameras import Lens, rays_of
from comnsense_ros.recordings.messages.depth_images import png_pixels
from comnsense_ros.recordings.messages.events import Decoder
from comnsense_ros.recordings.messages.kinds import Kind
from comnsense_ros.recordings.opening import inspect_recording, naming

MOST_POINTS = 5_000_000
KINECT_FOCAL = 525 / 640  # of the image's width
FARTHEST_MEDIAN = 200.0  # m
_FEWEST_TO_TELL = 2000  # points
_SAME_SURFACE = 0.1  # of the range
_LAYERED = 0.12  # of the points


def frames_of(
    path: Path, settings: RecordingSettings, count: int, viewpoint: Sequence[float]
) -> list[tuple[Floats, Floats]]:
    """Each frame's points in its sensor's frame, and that sensor's pose."""
    with naming(path):
        path.stat()
        if bag_files(path):
            bag = inspect_recording(path, settings)
            assert isinstance(bag, BagRecording)
            frames = _unposed(bag, settings) if bag.selection.lacks else None
        elif path.is_file() and cloud_format(path):
            return [_cloud(path, viewpoint)]
        else:
            frames = [_depth_png(path, settings)] if path.suffix.lower() == ".png" else None
    if frames is None:
        recording = open_recording(path, settings)
        with naming(path):
            frames = _spread(recording, settings, count)
    return [(points_of(frame.reading, MOST_POINTS), frame.pose) for frame in frames]


def is_whole_scan(path: Path) -> bool:
    """Whether it is a mesh, or a cloud in which much lies hidden from the origin."""
    with naming(path):
        path.stat()
        if not path.is_file() or bag_files(path) or not cloud_format(path):
            return False
        file = open_cloud(path)
    if file.is_mesh or len(file.stations):
        return True
    points = file.sample[np.isfinite(file.sample).all(axis=1) & file.sample.any(axis=1)]
    if len(points) < _FEWEST_TO_TELL:
        return False
    ranges = np.linalg.norm(points, axis=1)
    if ranges.min() > max(FARTHEST_MEDIAN, 2 * np.ptp(ranges)):
        return True  # It has a map's coordinates.
    nearest = KDTree(points / ranges[:, None]).query(points / ranges[:, None], 2)[1][:, 1]
    # In one view, the next ray mostly ends on the same surface.
    gaps = np.abs(ranges - ranges[nearest]) / ranges
    return bool(np.mean(gaps > _SAME_SURFACE) > _LAYERED)


def read_cloud(path: Path) -> Floats:
    """(n, 3), or (height, width, 3) from an organised PCD file."""
    pieces: list[Floats] = [np.zeros((0, 3))]
    size = 0
    for piece in open_cloud(path).pieces(1.0):
        pieces.append(piece)
        if (size := size + len(piece)) > MOST_POINTS:
            raise RecordingError(f"has over {MOST_POINTS:,} points; give one scan, or crop it")
    with path.open("rb") as file:
        stated = re.search(rb"^HEIGHT (\d{1,9})\s", file.read(4096), re.MULTILINE)
    height = int(stated[1]) if stated else 1
    points = np.concatenate(pieces)
    return points.reshape(height, -1, 3) if 1 < height <= size and size % height == 0 else points


def _cloud(path: Path, viewpoint: Sequence[float]) -> tuple[Floats, Floats]:
    points, pose = read_cloud(path), np.eye(4)
    pose[:3, 3] = viewpoint
    points = np.where(points.any(axis=-1, keepdims=True), points - viewpoint, np.nan)
    with np.errstate(over="ignore"):
        ranges = np.linalg.norm(points, axis=-1)
    ranges = ranges[np.isfinite(ranges)]
    if len(ranges) and (median := np.median(ranges)) > FARTHEST_MEDIAN:
        raise RecordingError(
            f"its points lie about {median:.0f} m from the sensor; convert them to metres, "
            "or say where the sensor stood with --viewpoint X Y Z"
        )
    return points, pose


def _depth_png(path: Path, settings: RecordingSettings) -> Frame:
    depth = png_pixels(path.read_bytes())
    height, width = depth.shape
    focal = KINECT_FOCAL * max(width, height)
    if not (settings.pinhole and settings.depth_scale):
        say(f"{path}: a Kinect's view and millimetres stand in for --intrinsics and --depth-scale")
    lens = Lens(settings.pinhole or (focal, focal, (width - 1) / 2, (height - 1) / 2))
    rays = rays_of(lens, width, height)
    return Frame(DepthImage(0.0, "", depth, settings.depth_scale or 0.001, rays), np.eye(4))


def _spread(recording: Recording, settings: RecordingSettings, count: int) -> list[Frame]:
    """Frames from all through the recording. Never more than four times `count` are held."""
    pose_lookup = PoseLookup(settings)

    def every_frame() -> Iterator[Frame]:
        for event in recording.events():
            if isinstance(event, Tile):
                raise RecordingError(
                    "holds a map or cloud; only a cloud can be assessed, so name its file"
                )
            yield from pose_lookup.push(event)
        yield from pose_lookup.finish()

    kept: list[Frame] = []
    step = 1
    deep = (frame for frame in every_frame() if not isinstance(frame.reading, LaserSweep))
    for number, frame in enumerate(deep):
        if number % step == 0:
            kept.append(frame)
        if len(kept) == 4 * count:
            kept, step = kept[::2], 2 * step
    if not kept:
        raise RecordingError(
            pose_lookup.waiting_for or "holds only 2D laser scans; patches need depth or a 3D cloud"
        )
    return [
        kept[index] for index in np.unique((2 * np.arange(count) + 1) * len(kept) // (2 * count))
    ]


def _unposed(bag: BagRecording, settings: RecordingSettings) -> list[Frame]:
    """Without poses, frames cannot share coordinates, so the first stands for the bag."""
    decoder = Decoder(settings)
    wanted = {name.strip("/") for name in settings.range_topics}
    for topic in bag.inventory.of_kind(lambda kind: kind is Kind.CAMERA_INFO) + [
        topic
        for topic in bag.inventory.of_kind(lambda kind: kind.is_range)
        if not wanted or topic.name.strip("/") in wanted
    ]:
        assert topic.kind
        for message in topic.messages():
            try:
                events = decoder.decode(topic.kind, topic.name, message)
            except RecordingError:
                continue
            for event in events:
                if isinstance(event, DepthImage | Cloud):
                    say(f"{bag.path}: has no poses, so one frame of {topic.name} is assessed")
                    return [Frame(event, np.eye(4))]
    raise RecordingError(bag.fault())
