"""Adding reports that were made elsewhere: those of a file, or of another survey."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from comnsense_ros.core.errors import RecordingError, ReportError, StorageError
from comnsense_ros.core.storage.files import Tell
from comnsense_ros.recordings import Recording
from comnsense_ros.recordings.bags.containers.bag import bag_files
from comnsense_ros.recordings.reported import Reported, dated, restated
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.corrections.book import CorrectionBook
from comnsense_ros.server.placing import Relation, relations_in
from comnsense_ros.server.store.database import FILE_NAME, Store
from comnsense_ros.server.store.intake import Status
from comnsense_ros.server.store.validation import read_report


class Surveyed(Reported):
    """A recording of another survey."""

    relation: Relation | None = None
    """Where a person put it there."""


def is_survey(path: Path, output: Path | None) -> bool:
    """Whether the path is another survey's folder, and holds no recording of its own."""
    if not (path / FILE_NAME).is_file() or (output and output.resolve() == path.resolve()):
        return False
    return all(file.suffix == ".db" for file in bag_files(path))  # such as an outbox


def recordings_in(folder: Path, tell: Tell) -> list[Surveyed]:
    """Read a survey's recordings, with its anchor first."""
    found = []
    with closing(Store(folder / FILE_NAME, copy=True)) as store:
        dates, relations = CorrectionBook(store).dates(), relations_in(store)
        for id_, stats in store.stats().items():
            try:
                reports = store.reports_of(id_)
                reports = [dated(one, dates[id_]) if id_ in dates else one for one in reports]
                found.append(Surveyed(folder, reports, stats))
            except (RecordingError, ReportError) as error:
                raise RecordingError(f"{folder}: {stats.name}: {error}") from error
            found[-1].relation = relations.get(id_)
        first = min(store.anchor().pins, default="")
    if not found:
        raise RecordingError(f"{folder}: its survey holds no reports")
    tell(f"{folder}: its recordings are added, but not its ids, names or corrections")
    return sorted(found, key=lambda one: one.id != first)


def check(recording: Recording) -> None:
    """Refuse it whole if a server would refuse one of its reports."""
    for number, data in enumerate(recording.reports if isinstance(recording, Reported) else (), 1):
        try:
            read_report(data)
        except ReportError as error:
            raise RecordingError(
                f"{recording.path}: report {number} is refused: {error}"
            ) from error


def contribute(server: Aggregator, recordings: Mapping[str, Reported], tell: Tell) -> int:
    """Store the reports under their names in the survey, and count those that are new."""
    new = 0
    for name, one in recordings.items():
        stored = set(server.store.reports_of(one.id))
        reports = [restated(data, recording=one.id, device=name) for data in one.reports]
        for data in () if stored.issuperset(reports) else reports:
            answer = server.submit(data, paced=False)
            if answer.status == Status.RETRY:
                raise server.storage_error or StorageError(answer.reason)
            if answer.status == Status.REFUSED:
                raise RecordingError(f"{name}: is refused, because {answer.reason}")
            new += answer.status == Status.STORED
        server.record_stats(one.id, replace(one.stats, name=name))
        for note in one.notes:
            tell(f"{name}: {note}")
    return new


def relations_of(recordings: Sequence[Recording]) -> dict[str, Relation]:
    return {
        one.id: one.relation for one in recordings if isinstance(one, Surveyed) and one.relation
    }
