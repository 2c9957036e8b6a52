"""The plan as the scans alone give it. The survey stores it, so a correction needs no new plan."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Level
from comnsense_ros.core.model.report import PlacedScan, Report, StepSigma
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.server.store.validation import read_report

LAYOUT_VERSION = 4
"""It rises when a release plans, checks or renders the same reports otherwise."""


def fingerprint(reports: Iterable[bytes], dates: Mapping[str, float]) -> str:
    """A digest of the reports, and of the dates that a person gave them."""
    given = repr((LAYOUT_VERSION, sorted(dates.items()))).encode()
    return hashlib.sha256(b"".join((given, *reports))).hexdigest()


class _LazyReport(Report):
    """A stored report, which is decoded when a field that `ScanRecord` lacks is first read."""

    def __getattr__(self, name: str) -> Any:
        if name not in Report.__dataclass_fields__:
            raise AttributeError(name)
        known = vars(self)
        known |= vars(read_report(known["data"])) | known
        return known[name]


@dataclass(frozen=True)
class ScanRecord:
    """A placed scan, with those fields of its report that need no geometry."""

    placed: Pose2
    placed_z: float
    weight: float
    key: ScanKey
    device: str
    settings_digest: str
    pose: Pose2
    captured: float | None
    step_sigma: StepSigma | None
    agreement: float | None

    @classmethod
    def of(cls, scan: PlacedScan) -> ScanRecord:
        heading = (getattr(scan.report, name) for name in _HEADING)
        return cls(scan.pose, scan.floor_z, scan.weight, *heading)

    def scan(self, data: bytes) -> PlacedScan:
        report = object.__new__(_LazyReport)
        vars(report).update({name: getattr(self, name) for name in _HEADING}, data=data)
        return PlacedScan(report, self.placed, self.placed_z, self.weight)


def records_of(scans: Iterable[PlacedScan]) -> tuple[ScanRecord, ...]:
    return tuple(map(ScanRecord.of, scans))


_HEADING = [one.name for one in fields(ScanRecord) if one.name in Report.__dataclass_fields__]


@dataclass(frozen=True)
class StoreyRecord:
    level: Level
    scans: tuple[ScanRecord, ...]


@dataclass(frozen=True)
class DraftRecord:
    layout: int
    """The `LAYOUT_VERSION` of the release that drew it."""
    inputs: str
    """The fingerprint of all that it was made from."""
    outcome: Outcome
    """Without its levels and scans."""
    revisions: tuple[str, ...]
    """Of its storeys, which are stored by these names."""
    strays: tuple[ScanRecord, ...]
    """The scans that belong to no storey."""
    order: tuple[ScanKey, ...]
    """Of all scans."""
