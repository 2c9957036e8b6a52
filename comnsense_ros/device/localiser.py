"""From frames at their given poses to scans that are sharp inside."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from comnsense_ros.core.frame_names import is_odometry
from comnsense_ros.core.model.frames import Frame
from comnsense_ros.core.model.report import StepSigma
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.scans.cutting import Scan, ScanCutter
from comnsense_ros.device.tracking.sources import GivenPoses, PoseSource
from comnsense_ros.device.tracking.tracker import Tracker

_LEAST_SIGMA = StepSigma(0.01, 0.001)


class Localiser:
    def __init__(
        self, cutter: ScanCutter, settings: RecordingSettings, note: Callable[[str], None]
    ) -> None:
        self._cutter, self._settings, self._note = cutter, settings, note
        self._source: PoseSource = GivenPoses()
        self._given: tuple[str, bool] | None = None
        """The world of the latest frame, and whether it had a pose in it."""
        self._epoch, self._source_epoch = -1, -1
        self._middle: Frame | None = None
        """The middle frame of the latest scan."""

    def add(self, frame: Frame) -> list[Scan]:
        """Take a frame, and give the scans that it ends."""
        if (frame.world, frame.is_posed) != self._given:
            self._given, self._source = (frame.world, frame.is_posed), self._source_for(frame)
            self._source_epoch = -1
        located = self._source.locate(frame)
        if located is None:
            return []
        self._epoch += located.epoch != self._source_epoch
        self._source_epoch = located.epoch
        return self._completed(self._cutter.add(replace(located, epoch=self._epoch)))

    def finish(self) -> list[Scan]:
        return self._completed(self._cutter.finish())

    def _source_for(self, frame: Frame) -> PoseSource:
        if not frame.is_posed:
            return Tracker(has_odometry=False)
        if is_odometry(frame.world):
            return Tracker(has_odometry=True)
        return GivenPoses()

    def _completed(self, scan: Scan | None) -> list[Scan]:
        if scan is None:
            return []
        before, self._middle = self._middle, scan.middle
        return [replace(scan, step_sigma=_step_sigma(before, scan))]


def _step_sigma(before: Frame | None, scan: Scan) -> StepSigma | None:
    """The first scan of an epoch has no step, and gives the drift since its own start."""
    after = scan.middle
    if before is None or before.epoch != after.epoch or before.drift is None:
        before = scan.frames[0]
    if before.drift is None or after.drift is None:
        return None
    turn = after.drift.turn - before.drift.turn
    lever = math.dist(before.pose[:2, 3], after.pose[:2, 3])
    shift = after.drift.shift - before.drift.shift + turn * lever**2 / 3
    return StepSigma(
        math.sqrt(shift + _LEAST_SIGMA.shift**2), math.sqrt(turn + _LEAST_SIGMA.turn**2)
    )
