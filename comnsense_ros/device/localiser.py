"""From sensor events to scans that are sharp inside: pose, calibrate, track, cut and check."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import dropwhile

import numpy as np

from comnsense_ros.core.errors import RecordingError, UnsoundError
from comnsense_ros.core.frame_names import is_odometry
from comnsense_ros.core.model.frames import Event, Frame
from comnsense_ros.core.settings import Settings
from comnsense_ros.device.calibration.scale import ScaleCheck
from comnsense_ros.device.calibration.uprighting import turned_upright
from comnsense_ros.device.poses.lookup import PoseLookup
from comnsense_ros.device.poses.path import frames_along
from comnsense_ros.device.scans.cutting import NewWorld, Scan, ScanCutter
from comnsense_ros.device.tracking.agreement import (
    SHARP,
    SMEARED,
    Sightings,
    agreement_of,
    sightings_in,
)
from comnsense_ros.device.tracking.drift import may_drift, step_sigma, tracked_if_drifting
from comnsense_ros.device.tracking.sources import GivenPoses, PoseSource
from comnsense_ros.device.tracking.tracker import Tracker

_MOST_HELD = 3
_RETRY_MARGIN = 0.04
_CAUSES = (
    "check that the sensor's mount and clock are right, and that it is the sensor which the "
    "poses describe"
)


class Localiser:
    """Turns events into scans. It holds the first back until their scale is known to be right."""

    def __init__(self, recording: str, settings: Settings, is_live: bool = False) -> None:
        self.lookup = PoseLookup(settings.recording)
        self.cutter = ScanCutter(recording, settings.device, is_live)
        self._is_live = is_live
        self._tracking, self._up = settings.recording.tracking, settings.recording.up
        self._scale = ScaleCheck()
        self._scale.is_over = bool(settings.recording.pose_scale)
        self._source: PoseSource = GivenPoses()
        self._given: tuple[str, bool] | None = None
        """The latest frame's world, and whether it came tracked."""
        self._epoch, self._source_epoch = -1, -1
        self._suspect_below = SHARP
        self._latest: Frame | None = None
        self._located: tuple[Frame, Frame] | None = None
        """The latest frame that the pose source took, as given and as located."""
        self._held: list[Scan] = []
        self._sound = self._smeared = self._untold = self._withheld = 0
        """Counts of scans. An untold one shows too little from two places to be judged."""
        self._before: Frame | None = None
        """The middle frame of the latest scan that was kept."""

    @property
    def left_out(self) -> int:
        return self._smeared + self._withheld

    @property
    def located(self) -> Frame | None:
        return self._located[1] if self._located else None

    def push(self, *events: Event) -> list[Scan]:
        """Take events, and give the scans that they complete."""
        for event in events:
            for frame in self.lookup.push(event):
                self._add(frame)
        return self._release() if self._scale.is_over or len(self._held) > _MOST_HELD else []

    def finish(self) -> list[Scan]:
        """Give the scans that are left. Raise an UnsoundError if most of the data was unsound."""
        if not (self.lookup.calibration.sensors or self._is_live):
            if path := frames_along(self.lookup.transforms):
                path = turned_upright(path, self._up, self.lookup.note)
            scans = [*map(self.cutter.add, path), self.cutter.finish()]
            return [scan for scan in scans if scan]
        for frame in self.lookup.finish():
            self._add(frame)
        self._scale.judge()
        self._note_scale()
        if scan := self.cutter.finish():
            self._check(scan)
        if self._smeared > self._sound:
            raise UnsoundError(
                f"its frames disagree with each other in {self._smeared} of "
                f"{self._smeared + self._sound + self._untold} scans; {_CAUSES}"
            )
        return self._release()

    def _release(self) -> list[Scan]:
        if self._smeared > self._sound:  # these may be just as wrong, with too little to show it
            while len(self._held) > _MOST_HELD:
                self._withheld += 1
                self._held = list(dropwhile(lambda scan: scan.new_world, self._held[1:]))
            return []
        scans, self._held = self._held, []
        return scans

    def _add(self, frame: Frame) -> None:
        if (frame.world, bool(frame.drift)) != self._given:
            self._given = frame.world, bool(frame.drift)
            self._source_epoch = frame.epoch if self._carry_into(frame) else -1
            wanted = self._tracking == "always" or (
                self._tracking == "auto" and is_odometry(frame.world)
            )
            self._use(Tracker(has_odometry=True) if wanted else GivenPoses())
        if not self._scale.is_over:
            self._scale.add(frame)
            self._note_scale()
        source = self._source
        # A frame that was matched with no odometry cannot be improved on.
        located = frame if frame.drift else source.locate(frame)
        self._latest = frame
        if located is None:
            return
        self._located = frame, located
        self._epoch += located.epoch != self._source_epoch
        self._source_epoch = located.epoch
        if located.epoch != self._epoch:
            located = replace(located, epoch=self._epoch)
        if scan := self.cutter.add(located):
            self._check(scan)
            if self._source is not source:
                self._add(frame)

    def _carry_into(self, frame: Frame) -> bool:
        """If a frame repeats the last in another world, tie the scans so far to that world."""
        twin = self._latest
        if twin is None or self._located is None or twin.reading.stamp != frame.reading.stamp:
            return False
        if twin.reading.frame_id != frame.reading.frame_id or twin.epoch != frame.epoch:
            return False
        if scan := self.cutter.finish():
            self._check(scan)
        if self._before is None or self._before.epoch != self._epoch:
            return False
        given, located = self._located
        old = located.pose @ np.linalg.inv(given.pose) @ twin.pose
        world = NewWorld(frame.world, frame.pose @ np.linalg.inv(old))
        self._held.append(replace(self.cutter.scan_of(None), new_world=world))
        self._before = None
        return True

    def _note_scale(self) -> None:
        if (scale := round(self._scale.pose_scale, 2)) != 1:
            self.lookup.calibration.pose_scale = scale
            self.lookup.note(f"the poses fit the ranges when multiplied by {scale:g}; mended")

    def _use(self, source: PoseSource) -> None:
        self._source = source
        self.lookup.calibration.tracking = "never" if isinstance(source, GivenPoses) else "always"

    def _check(self, scan: Scan) -> None:
        sightings = sightings_in(scan.frames)
        agreement = sightings.agreement()
        is_suspect = agreement.is_known and agreement.share < self._suspect_below
        if is_suspect and (tracked := self._tracked_again(scan, sightings, agreement.share)):
            scan, agreement = tracked, agreement_of(tracked.frames)
        if agreement.is_known and agreement.share < SMEARED:
            self._smeared += 1
            self.lookup.note(f"leaving out scans whose frames disagree with each other; {_CAUSES}")
            return
        self._sound += agreement.is_known
        self._untold += not agreement.is_known
        share = agreement.share if agreement.is_known else None
        self._held.append(replace(scan, step_sigma=step_sigma(self._before, scan), agreement=share))
        self._before = scan.middle

    def _tracked_again(self, scan: Scan, sightings: Sightings, agreement: float) -> Scan | None:
        """Track a suspect scan. If its given poses drift, the tracker takes over from here."""
        if (
            self._tracking != "auto"
            or scan.middle.drift
            or self._given != (scan.middle.world, False)
        ):
            return None
        tracker, tracked = Tracker(has_odometry=True), None
        if may_drift(sightings, agreement):
            frames = tuple(replace(frame, epoch=self._source_epoch) for frame in scan.frames)
            tracked = tracked_if_drifting(replace(scan, frames=frames), agreement, tracker)
        if tracked is None:
            self._suspect_below = max(agreement - _RETRY_MARGIN, SMEARED)
            return None
        self.lookup.note(
            f"the poses in {scan.middle.world!r} drift as odometry does; refined by tracking"
        )
        epoch = scan.middle.epoch
        if epoch == self._epoch:
            self._use(tracker)
            self.cutter.go_on_from(tracked)
        return replace(tracked, frames=tuple(replace(f, epoch=epoch) for f in tracked.frames))


def rehearse(events: Iterable[Event], settings: Settings) -> PoseLookup:
    """Run a recording up to its first sound scan. Raise a RecordingError if it has no poses."""
    localiser = Localiser("", settings)
    is_sound = any(map(localiser.push, events)) or localiser.finish()
    if not is_sound and localiser.lookup.calibration.sensors and localiser.lookup.waiting_for:
        raise RecordingError(localiser.lookup.waiting_for)
    return localiser.lookup
