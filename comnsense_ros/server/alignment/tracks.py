"""The stretches of a recording that were tracked without a jump."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.report import Report, StepSigma
from comnsense_ros.server.alignment.plane import Poses, as_points
from comnsense_ros.server.alignment.submap import SAME_STOREY, Submap
from comnsense_ros.server.store.anchor import Origin

LONGEST_STEP = 100.0  # m from one scan to the next
OWN_ORIGIN = 0.6  # m from the origin, within which a walk began there
_CARRIED = 1.0  # m above the floor, at which a scanner starts
LEAD_SHARE = 0.15
_MOST_STEPS = 25
RIGID = StepSigma(1e-3, 1e-5)
SLAM = StepSigma(0.04, 0.007)
DRIFT = StepSigma(0.01, 0.0004)  # a metre walked, where a device does not know its own


class Track:
    def __init__(self, reports: Sequence[Report], began_at_origin: bool) -> None:
        self.reports = tuple(reports)
        self.recording, self.device = reports[0].key.recording, reports[0].device
        self.began_at_origin = began_at_origin
        """If so, the recording most likely has a frame of its own."""
        self.submaps = [_submap(report) for report in reports]
        self.length = sum(submap.length for submap in self.submaps)
        self.reported = Poses.of(Origin(report.pose, report.floor_z) for report in reports)
        self.poses = self.reported
        """In the device's frame too, with the track's own loops closed."""
        self.is_map = all(submap.is_tile for submap in self.submaps)
        """Nobody walked: the scans are tiles of one map or cloud, or a cloud's staircases."""
        self.drifts = any(report.step_sigma for report in reports)
        """Its errors add up, as its device said or as a closed loop showed."""

        paths = [
            as_points(report.trace) if len(report.trace) else np.zeros(1) for report in reports
        ]
        self.ends = self.reported.apply(np.array([paths[0][0], paths[-1][-1]]), np.array([0, -1]))
        walked = [float(np.abs(np.diff(path)).sum()) for path in paths]
        halves = [(before + after) / 2 for before, after in pairwise([0.0, *walked])]
        self.odometry: Floats = np.array([
            np.hypot(report.step_sigma or np.multiply(DRIFT, metres), np.divide(SLAM, 2))
            for report, metres in zip(reports, halves, strict=True)
        ])  # fmt: skip
        """(n, 2): the shift and turn by which the step to each scan is off, if the track drifts."""
        # Scans between two reports may have been spared, as a patrol's are.
        steps = np.diff([report.key.scan for report in reports], prepend=reports[0].key.scan)
        self.odometry *= np.sqrt(steps.clip(1, _MOST_STEPS))[:, None]
        if self.is_map:
            self.odometry[:] = RIGID

    @property
    def memo_key(self) -> object:
        return self.reports, self.began_at_origin, self.poses, self.drifts

    def __len__(self) -> int:
        return len(self.reports)

    @property
    def step_sigmas(self) -> Floats:
        return self.odometry if self.drifts or self.is_map else np.tile(SLAM, (len(self), 1))


@remembered
def _submap(report: Report) -> Submap:
    return Submap(report)


@remembered
def _track(reports: Sequence[Report], began_at_origin: bool) -> Track:
    return Track(reports, began_at_origin)


def tracks_of(reports: Sequence[Report]) -> list[Track]:
    """The reports' tracks, sorted by recording and scan."""
    runs: list[list[Report]] = []
    began_at_origin: dict[str, bool] = {}
    for report in sorted(reports, key=lambda report: report.key):
        if not runs or not _follows(runs[-1][-1], report):
            runs.append([])
        runs[-1].append(report)
        if report.key.recording not in began_at_origin:
            began_at_origin[report.key.recording] = _began_at_origin(report)
    # Placing a track changes it.
    return [copy.copy(_track(run, began_at_origin[run[0].key.recording])) for run in runs]


def _began_at_origin(first: Report) -> bool:
    """Whether it starts at its frame's origin, as SLAM runs, maps and most clouds do."""
    if len(first.trace):
        return math.hypot(*first.pose.apply(first.trace[0])) < OWN_ORIGIN
    is_near = math.hypot(first.pose.x, first.pose.y) < LONGEST_STEP
    return first.planar or (is_near and abs(first.floor_z + _CARRIED) < SAME_STOREY)


def _follows(last: Report, report: Report) -> bool:
    step = math.dist(*((one.pose.x, one.pose.y, one.floor_z) for one in (last, report)))
    return (last.key.recording, last.epoch) == (report.key.recording, report.epoch) and (
        step < LONGEST_STEP or not (len(last.trace) and len(report.trace))
    )


def leads(tracks: Sequence[Track]) -> dict[str, int]:
    """By recording: the first track of any size, which stands for its frame.

    What comes before that is usually a tracker that had not yet found itself.
    """
    numbers: dict[str, list[int]] = {}
    for number, track in enumerate(tracks):
        numbers.setdefault(track.recording, []).append(number)
    found = {}
    for recording, own in numbers.items():
        least = LEAD_SHARE * max(tracks[number].length for number in own)
        found[recording] = next(number for number in own if tracks[number].length >= least)
    return found
