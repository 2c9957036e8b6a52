"""What a report must be before the server keeps it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from comnsense_ros.core import wire
from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.model.report import Report

MAX_BYTES = 65_536
MAX_FACES = 2_000
MAX_OPENINGS = 500
MAX_NAME = 255
MAX_COORDINATE = 1e8  # m; UTM northings reach a tenth of it
MAX_REACH = 100.0  # m from a scan's pose
MAX_PATH = 10_000.0  # m
_LAST_DATE = 253_402_300_799  # s; the end of the year 9999


def read_report(data: bytes) -> Report:
    """Decode and check. A wild date, and shapes rounded to nothing, are left out."""
    if len(data) > MAX_BYTES:
        raise ReportError(f"it has {len(data):,} bytes; the limit is {MAX_BYTES:,}")
    report = wire.decode_report(data)
    _check_names(report)
    _check_sizes(report)
    return replace(
        report,
        captured=report.captured if 0 <= (report.captured or 0) <= _LAST_DATE else None,
        faces=tuple(face for face in report.faces if face.start != face.end),
        openings=tuple(gap for gap in report.openings if gap.start != gap.end),
        free=tuple(ring for ring in report.free if len(ring) >= 3),
    )


def _check_names(report: Report) -> None:
    if not (report.key.recording and report.device):
        raise ReportError("it names no recording or no device")
    names = (report.key.recording, report.device, report.frame_id, report.settings_digest)
    if any(len(name) > MAX_NAME or "\0" in name for name in names):
        raise ReportError(f"a name in it holds a NUL or is longer than {MAX_NAME} characters")


def _check_sizes(report: Report) -> None:
    pose = (report.pose.x, report.pose.y, report.pose.yaw, report.floor_z)
    if not all(map(math.isfinite, pose)):
        raise ReportError("its pose or floor height is not a number")
    if max(map(abs, pose)) > MAX_COORDINATE:
        raise ReportError(f"its pose lies more than {MAX_COORDINATE:,.0f} m from the origin")
    if len(report.faces) > MAX_FACES or len(report.openings) > MAX_OPENINGS:
        raise ReportError(f"it has more than {MAX_FACES:,} faces or {MAX_OPENINGS} openings")
    if np.abs(np.concatenate([report.trace, *report.free])).max(initial=0.0) > MAX_REACH:
        raise ReportError(f"its trace or free floor reaches over {MAX_REACH:.0f} m from its pose")
    if report.path_length > MAX_PATH:
        raise ReportError(f"its trace is longer than {MAX_PATH:,.0f} m")
    if any(face.low > face.high for face in report.faces):
        raise ReportError("a face in it ends below where it begins")
