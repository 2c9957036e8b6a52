"""Inputs on which a device's work is already done."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from comnsense_ros.core import wire
from comnsense_ros.core.errors import RecordingError, ReportError
from comnsense_ros.core.model.frames import Event
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.model.review import day_of
from comnsense_ros.core.model.source import is_date
from comnsense_ros.core.wire import report_file
from comnsense_ros.recordings.clouds.formats.cloud_file import head_of
from comnsense_ros.recordings.recording import Recording, content_id


class Reported(Recording):
    """It has encoded reports in place of events."""

    def __init__(self, path: Path, reports: Sequence[bytes], stats: DeviceStats) -> None:
        if not reports:
            raise RecordingError("holds no reports")
        sources, scans, times = set(), set(), []
        for data in reports:
            report = wire.decode_report(data)
            sources.add((report.key.recording, report.settings_digest))
            scans.add(report.key.scan)
            if report.captured and is_date(report.captured):
                times.append(report.captured)
        if len(sources) > 1 or len(scans) < len(reports):
            raise RecordingError("mixes the reports of several recordings; extract each again")
        super().__init__(path, report.device)
        self.id, self.marks = report.key.recording, []
        self.reports, self.stats = list(reports), stats
        when = f"recorded on {day_of(min(times))}" if times else "with no date"
        self.contents = [f"{len(reports)} report(s) and no points, {when}"]

    def events(self) -> Iterator[Event]:
        return iter(())


def is_report_file(path: Path) -> bool:
    return path.suffix == ".comnsense" or head_of(path).startswith(report_file.SIGNATURE)


def read_report_file(path: Path) -> Reported:
    with path.open("rb") as file:
        data = file.read(2 * report_file.MAX_BYTES)
    if not data.startswith(report_file.SIGNATURE):
        raise RecordingError("was not written by `comnsense extract`, or was changed on its way")
    try:
        stats, reports = report_file.unpack_file(data)
        return Reported(path, reports, stats)
    except ReportError as error:
        raise RecordingError(str(error)) from error


def restated(data: bytes, **changes: object) -> bytes:
    """A report with some of its message's fields changed, and the others exactly as they were."""
    return wire.to_cdr(wire.REPORT, {**wire.from_cdr(wire.REPORT, data), **changes})


def dated(data: bytes, seconds: float) -> bytes:
    """The date enters the digest, so that reports with a mended date replace the earlier ones."""
    digest = wire.from_cdr(wire.REPORT, data)["settings_digest"]
    digest = content_id([f"{digest} {seconds}".encode()])[:7]
    return restated(data, captured=seconds, settings_digest=digest)
