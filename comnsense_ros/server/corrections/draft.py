"""The plan as the scans alone give it. The survey stores it, so a correction needs no new plan."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.report import PlacedScan, Report
from comnsense_ros.core.model.trace import ScanKey

LAYOUT_VERSION = 3
"""It rises when a release draws the same reports otherwise, so that stored drafts are not used."""


def fingerprint(reports: Iterable[bytes], dates: Mapping[str, float]) -> str:
    """It changes with the evidence, and with the dates that a person gave."""
    given = repr((LAYOUT_VERSION, sorted(dates.items()))).encode()
    return hashlib.sha256(b"".join((given, *reports))).hexdigest()


@dataclass(frozen=True)
class ScanPose:
    key: ScanKey
    pose: Pose2
    floor_z: float
    weight: float
    captured: float | None


@dataclass(frozen=True)
class Draft:
    inputs: str
    """The fingerprint of all that it was made from."""
    outcome: Outcome
    """With lasting ids, and without its scans, whose reports the survey has anyway."""
    poses: tuple[ScanPose, ...]
    layout: int = 0
    """The `LAYOUT_VERSION` of the release that drew it."""

    @classmethod
    def of(cls, outcome: Outcome, inputs: str) -> Draft:
        poses = (
            ScanPose(scan.report.key, scan.pose, scan.floor_z, scan.weight, scan.report.captured)
            for scan in outcome.scans
        )
        return cls(inputs, replace(outcome, scans=()), tuple(poses), LAYOUT_VERSION)

    def with_scans(self, reports: Iterable[Report]) -> Outcome:
        by_key = {report.key: report for report in reports}
        scans = (
            PlacedScan(replace(by_key[p.key], captured=p.captured), p.pose, p.floor_z, p.weight)
            for p in self.poses
            if p.key in by_key
        )
        return replace(self.outcome, scans=tuple(scans))
