"""Cutting a recording into scans of key frames. Only the recording decides where."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.frames import Frame
from comnsense_ros.core.model.report import StepSigma
from comnsense_ros.core.model.surfels import Tile
from comnsense_ros.core.model.trace import ScanKey, Trace
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.poses.rigid import change_between
from comnsense_ros.device.scans.key_frames import KeyFrameKeeper

MAX_KEY_FRAMES = 200
MAX_CLIMB = 0.9  # m in one scan, so that a scan belongs to one storey
KEY_FRAME_PERIOD = 3.0  # s, for a sensor that stands still
MAX_STEP = 2.5  # m between frames; the way across a longer one is unknown
TRACE_STEP = 0.05  # m
TRACE_TOLERANCE = 0.12  # m


class NewWorld(NamedTuple):
    """A frame such as `map` has appeared above the one that the scans so far are in."""

    frame_id: str
    motion: Floats
    """The (4, 4) pose of the old frame in the new one."""


@dataclass(frozen=True, eq=False)
class Scan:
    trace: Trace
    frames: tuple[Frame, ...]
    tile: Tile | None = None
    """The tile of a map or cloud, for a scan with no frames."""
    first_stamp: float = 0.0
    """The times of the trace count from this stamp."""
    step_sigma: StepSigma | None = None
    agreement: float | None = None
    new_world: NewWorld | None = None
    """A change of world, for a scan with no frames."""

    @property
    def middle(self) -> Frame:
        return self.frames[len(self.frames) // 2]


class ScanCutter:
    def __init__(self, recording: str, settings: DeviceSettings, is_live: bool = False) -> None:
        """A live scan also ends when its sensor comes to rest, as a robot does at its goal."""
        self._is_live = is_live
        self._moved_at = math.inf
        """The stamp of the latest key frame that motion made, until a rest ends a scan."""
        self._key = ScanKey(recording, 0)
        self._settings = settings
        self._least_cosine = math.cos(math.radians(settings.key_frame_angle))
        self._first_stamp: float | None = None
        self._frames: list[Frame] = []
        self._path: list[tuple[float, float, float]] = []
        self._newest: dict[str, Frame] = {}
        self._places = np.empty((MAX_KEY_FRAMES, 3))
        self._keeper = KeyFrameKeeper()

    def add(self, frame: Frame) -> Scan | None:
        """Take a frame, and give the scan that it ends, if any."""
        if self._first_stamp is None:
            self._first_stamp = frame.reading.stamp
        done = None
        x, y = frame.pose.item(0, 3), frame.pose.item(1, 3)
        unseen = bool(self._path) and math.dist((x, y), self._path[-1][:2]) > MAX_STEP
        is_resting = self._is_live and frame.reading.stamp - self._moved_at >= KEY_FRAME_PERIOD
        if self._frames and (unseen or is_resting or self._ends_scan(frame)):
            joined = [] if unseen or frame.epoch != self._frames[-1].epoch else self._path[-1:]
            done = self.finish()
            self._path = joined
        if is_resting:
            self._moved_at = math.inf
        if not self._path or math.dist((x, y), self._path[-1][:2]) >= TRACE_STEP:
            self._path.append((x, y, frame.reading.stamp - self._first_stamp))
        if self._is_key_frame(frame):
            self._keep(frame)
        return done

    def go_on_from(self, scan: Scan) -> None:
        """Forget the frames since a scan whose poses have been corrected."""
        self._frames, self._newest = [], {}
        self._path = [(x, y, scan.trace.times[-1]) for x, y in scan.trace.points[-1:].tolist()]

    def scan_of(self, tile: Tile | None) -> Scan:
        """A scan with no frames and no trace."""
        return Scan(_simplified(self._next_key(), np.empty((0, 3))), (), tile)

    def _next_key(self) -> ScanKey:
        key, self._key = self._key, self._key._replace(scan=self._key.scan + 1)
        return key

    def finish(self) -> Scan | None:
        if not self._frames:
            return None
        trace = _simplified(self._next_key(), np.reshape(self._path, (-1, 3)))
        scan = Scan(trace, tuple(self._frames), first_stamp=self._first_stamp or 0.0)
        self._frames, self._path, self._newest = [], [], {}
        return scan

    def _ends_scan(self, frame: Frame) -> bool:
        # Distances, unlike a bounding box, do not depend on the world's axes.
        span, climb = _farthest(self._places, len(self._frames), frame.pose)
        return (
            frame.epoch != self._frames[0].epoch
            or len(self._frames) >= MAX_KEY_FRAMES
            or frame.reading.stamp - self._frames[0].reading.stamp > self._settings.scan_duration
            or span > self._settings.scan_span
            or climb > MAX_CLIMB
        )

    def _is_key_frame(self, frame: Frame) -> bool:
        last = self._newest.get(frame.reading.frame_id)
        if last is None:
            return True
        distance, cos_turn = change_between(last.pose, frame.pose)
        if cos_turn <= self._least_cosine or distance >= self._settings.key_frame_distance:
            self._moved_at = frame.reading.stamp
            return True
        return frame.reading.stamp - last.reading.stamp >= KEY_FRAME_PERIOD

    def _keep(self, frame: Frame) -> None:
        self._places[len(self._frames)] = frame.pose[:3, 3]
        self._frames.append(self._keeper.keep(frame))
        self._newest[frame.reading.frame_id] = self._frames[-1]


@compiled("f8[:,:] i8 f8[:,:]")
def _farthest(places: Floats, count: int, pose: Floats) -> tuple[float, float]:
    """How far the first `count` places lie from a pose at most, across and in height."""
    square = climb = 0.0
    for i in range(count):
        square = max(square, (places[i, 0] - pose[0, 3]) ** 2 + (places[i, 1] - pose[1, 3]) ** 2)
        climb = max(climb, abs(places[i, 2] - pose[2, 3]))
    return math.sqrt(square), climb


def _simplified(key: ScanKey, path: Floats) -> Trace:
    """Simplify a path in x and y. GEOS carries the third coordinate, the time, along."""
    if len(path) > 2:
        line = shapely.simplify(shapely.linestrings(path), TRACE_TOLERANCE, preserve_topology=False)
        path = shapely.get_coordinates(line, include_z=True)
    return Trace(key, path[:, :2], path[:, 2])
