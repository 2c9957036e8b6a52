"""Where a device is and what it has seen of the scan under way, long before any report."""

from __future__ import annotations

from collections import deque

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.frames import DepthImage, Event, Frame, Reading, Transform
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.poses.rigid import as_matrix
from comnsense_ros.device.poses.transforms import TransformBuffer

_FRAMES_SHOWN, _POINTS_A_FRAME = 60, 100
_POINTS_TRIED = 2000
_SLICE = 0.5  # m above and below the sensor, which leaves out most of floor and ceiling
_STEP, _TURN = 0.25, 0.4  # m and about rad from one frame that is shown to the next
_READINGS_AWAITING_POSES = 4
_POSES_KEPT = 10.0  # s


class ScanPreview:
    """It uses the poses as they come until the device, which first calibrates, locates a frame."""

    def __init__(self, settings: RecordingSettings) -> None:
        self.newest: Frame | None = None
        self.shown: tuple[tuple[Floats, Floats], ...] = ()
        """The pose and the world's x, y of some points, for frames of the scan."""
        self._transforms: TransformBuffer | None = TransformBuffer(settings)
        self._readings: deque[Reading] = deque(maxlen=_READINGS_AWAITING_POSES)

    def follow(self, event: Event, located: Frame | None, is_watched: bool) -> None:
        if located:
            self._transforms = None
            self._readings.clear()
        elif self._transforms:
            located = self._posed_as_given(self._transforms, event, is_watched)
        if located and is_watched and located is not self.newest:
            if self.newest and located.world != self.newest.world:
                self.end_scan()
            self.newest = located
            if not self.shown or _has_moved(self.shown[-1][0], located.pose):
                self.shown = (*self.shown[1 - _FRAMES_SHOWN :], (located.pose, _slice(located)))

    def end_scan(self) -> None:
        self.shown = ()

    def _posed_as_given(
        self, transforms: TransformBuffer, event: Event, is_watched: bool
    ) -> Frame | None:
        if isinstance(event, Transform):
            transforms.add(event)
            return None
        transforms.forget_before(event.stamp - _POSES_KEPT)
        if not is_watched or transforms.graph.is_fixed(event.frame_id):
            return None
        self._readings.appendleft(event)
        for reading in self._readings:
            chain = transforms.chain(reading.frame_id, isinstance(reading, DepthImage))
            if chain and (pose := chain.pose_at(reading.stamp)):
                return Frame(reading, as_matrix(pose), world=chain.route.world)
        return None


def _has_moved(before: Floats, after: Floats) -> bool:
    change = after - before
    return bool(np.linalg.norm(change[:3, 3]) > _STEP or np.abs(change[:3, :3]).max() > _TURN)


def _slice(frame: Frame) -> Floats:
    reading = frame.reading
    if isinstance(reading, DepthImage):
        every = reading.depth.size // _POINTS_TRIED | 1
        depths = reading.depth.ravel()[::every, None] * reading.scale
        rays = reading.rays.reshape(-1, 2)[::every]
        with np.errstate(invalid="ignore"):
            points = np.c_[rays, np.ones(len(rays))] * depths
    else:
        points = reading.points[:: len(reading.points) // _POINTS_TRIED | 1]
    turned = points[np.isfinite(points).all(axis=1) & points.any(axis=1)] @ frame.pose[:3, :3].T
    level = turned[np.abs(turned[:, 2]) < _SLICE, :2]
    kept: Floats = level[:: len(level) // _POINTS_A_FRAME + 1] + frame.pose[:2, 3]
    return kept
