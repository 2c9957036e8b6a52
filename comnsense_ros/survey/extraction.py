"""A device's work on one recording, saved as a file of reports."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from comnsense_ros.core.errors import RecordingError, ReportError, SettingsError
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.declare import Value
from comnsense_ros.core.settings.files import override, values_of
from comnsense_ros.core.storage.files import Tell, warn, write_atomically
from comnsense_ros.core.wire.report_file import SIGNATURE, pack_file
from comnsense_ros.server.corrections.edits import noon_of
from comnsense_ros.server.store.validation import MAX_NAME, read_report

PathLike = str | os.PathLike[str]
_ROUND = 16  # scans


def extract_recording(
    path: PathLike,
    output: PathLike,
    *,
    name: str | None = None,
    date: str | None = None,
    settings: Settings | Mapping[str, Value] | None = None,
    tell: Tell = warn,
) -> DeviceStats:
    """Write a recording's reports as one file, as `comnsense extract` does.

    `name` is the contributor's, and by default the recording's. `date`, as 2025-03-31, replaces
    that of its clock.
    """
    from comnsense_ros.recordings import open_recording
    from comnsense_ros.recordings.reported import Reported, dated, restated
    from comnsense_ros.survey.walker import Walker

    path, output = Path(path), Path(output)
    given = values_of(settings) if isinstance(settings, Settings) else settings or {}
    settings = override(Settings(), {**given, "device.search": "everywhere"})  # no server guides it
    noon = None if date is None else noon_of(date)
    if name is not None and not (name.strip() and name.isprintable() and len(name) <= MAX_NAME):
        raise SettingsError(f"a contributor's name needs 1 to {MAX_NAME} printable characters")
    _require_free(output)

    recording = open_recording(path, settings.recording)
    name = name or recording.name
    if isinstance(recording, Reported):
        stats, found, notes = recording.stats, recording.reports, recording.notes
    else:
        walker, found = Walker(name, recording, settings, is_first=True), []
        while True:
            found += (batch := walker.advance(_ROUND)).reports
            if batch.finished:
                break
        stats, notes = batch.stats, batch.notes

    reports, has_content = [], False
    for data in found:
        try:
            report = read_report(data)
        except ReportError as error:
            notes.append(f"a scan was left out, because {error}")
            continue
        has_content |= bool(report.faces or len(report.trace))
        reports.append(restated(data if noon is None else dated(data, noon), device=name))
    if not has_content:
        raise RecordingError(f"{path}: no walls were found; check it with `comnsense info`")
    stats.name = name
    write_atomically(output, pack_file(stats, reports))
    for note in notes:
        tell(f"{name}: {note}")
    return stats


def _require_free(output: Path) -> None:
    """A slip of the hand must not overwrite the recording."""
    if output.exists():
        try:
            with output.open("rb") as file:
                is_ours = SIGNATURE.startswith(file.read(len(SIGNATURE)))
        except OSError:
            is_ours = False
        if not is_ours:
            raise SettingsError(f"{output}: exists and holds no reports; name a new file")
