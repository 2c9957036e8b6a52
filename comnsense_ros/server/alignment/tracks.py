"""The stretches of a recording that were tracked without a jump, which are placed as wholes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.report import Report
from comnsense_ros.server.alignment.plane import Points, as_points, move, position
from comnsense_ros.server.alignment.sheet import Laid, merge, sheet_of

LONGEST_STEP = 100.0  # m from one scan to the next
OWN_ORIGIN = 0.6  # m from the origin, within which a walk began there
LEAD_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Track:
    reports: tuple[Report, ...]
    scans: tuple[Laid, ...]
    """In the device's frame."""
    began_at_origin: bool
    """Of its recording. Such a device most likely calls its own start the origin."""

    @property
    def recording(self) -> str:
        return self.reports[0].key.recording

    @property
    def device(self) -> str:
        return self.reports[0].device

    @cached_property
    def storeys(self) -> list[Laid]:
        return merge(self.scans)

    @cached_property
    def wall_length(self) -> float:
        return float(sum(np.abs(np.diff(scan.sheet.faces)).sum() for scan in self.scans))

    @cached_property
    def path(self) -> Points:
        """The trace, or where there is none the scans' places."""
        return np.concatenate([
            move(scan.pose, as_points(report.trace) if len(report.trace) else np.zeros(1, complex))
            for report, scan in zip(self.reports, self.scans, strict=True)
        ])  # fmt: skip

    def bent(self, poses: Sequence[Pose2]) -> Track:
        scans = (replace(scan, pose=pose) for scan, pose in zip(self.scans, poses, strict=True))
        return replace(self, scans=tuple(scans))


def tracks_of(reports: Sequence[Report]) -> list[Track]:
    """By recording and scan, whatever order the reports are in."""
    runs: list[list[Report]] = []
    began_at_origin: dict[str, bool] = {}
    for report in sorted(reports, key=lambda report: report.key):
        if not runs or not _follows(runs[-1][-1], report):
            runs.append([])
        runs[-1].append(report)
        start = report.pose.apply(report.trace[0]) if len(report.trace) else (math.inf, 0.0)
        began_at_origin.setdefault(report.key.recording, math.hypot(*start) < OWN_ORIGIN)
    return [
        Track(
            tuple(run),
            tuple(Laid(sheet_of(report), report.pose, report.floor_z) for report in run),
            began_at_origin[run[0].key.recording],
        )
        for run in runs
    ]


def _follows(last: Report, report: Report) -> bool:
    return (
        (last.key.recording, last.epoch) == (report.key.recording, report.epoch)
        and abs(position(report.pose) - position(last.pose)) < LONGEST_STEP
        and abs(report.floor_z - last.floor_z) < LONGEST_STEP
    )


def leads(tracks: Sequence[Track]) -> dict[str, int]:
    """The track that stands for each recording's frame: its first one of any size.

    What comes before that is usually a tracker that had not yet found itself.
    """
    numbers: dict[str, list[int]] = {}
    for number, track in enumerate(tracks):
        numbers.setdefault(track.recording, []).append(number)
    found = {}
    for recording, own in numbers.items():
        least = LEAD_SHARE * max(tracks[number].wall_length for number in own)
        found[recording] = next(number for number in own if tracks[number].wall_length >= least)
    return found
