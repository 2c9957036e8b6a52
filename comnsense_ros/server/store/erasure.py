"""What a withdrawal does to the other files of a survey's folder."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from comnsense_ros.core.errors import SettingsError, StorageError
from comnsense_ros.core.storage.database import is_writable
from comnsense_ros.core.storage.files import Tell, is_ours, partial_files, writing
from comnsense_ros.server.store.database import Contributor, Store
from comnsense_ros.server.store.folder import SurveyFolder

GRAPH_RECORDING = "graph.mcap"
GRAPH_PARTIAL = f".{GRAPH_RECORDING}.partial"
_BACKUPS = "survey.????-??-??_*.db"


def backups_in(folder: Path) -> list[Path]:
    return sorted(folder.glob(_BACKUPS))


def held_by(database: Path, names: Collection[str]) -> list[Contributor]:
    """The recordings of these names or ids of which a copy of a survey has reports."""
    with closing(Store(database, migrate=False)) as store:
        return [one for one in store.called(names) if one.scans]


def only_in_backups(folder: Path, recording: str) -> list[Contributor]:
    """Only an id reaches an earlier survey, where a name may have meant another building."""
    found = []
    for backup in backups_in(folder):
        with suppress(StorageError):
            found += held_by(backup, [recording])
    if ids := sorted({one.recording for one in found} - {recording}):
        raise SettingsError(
            f"no contributor is called {recording!r}, but earlier surveys in the backups have "
            f"one; to erase that, withdraw {', '.join(ids)}"
        )
    return found[:1]


def finish(folder: SurveyFolder, tell: Tell) -> None:
    """Erase withdrawn recordings from the other files. A killed withdrawal is finished so too."""
    if recordings := folder.store.erasing():
        copies = backups_in(folder.database.parent)
        for copy in [*copies, folder.database] if folder.is_draft else copies:
            erase_from(copy, recordings, tell)
        everyone = [*recordings, *(one.recording for one in folder.store.contributors())]
        remove_leftovers(folder.database.parent, everyone, tell)
        folder.store.put_fact("erasing", [])


def erase_from(database: Path, recordings: Collection[str], tell: Tell) -> None:
    """A copy that cannot be changed is left to `remaining_traces`."""
    with suppress(StorageError):
        if found := held_by(database, recordings):
            with closing(Store(database, migrate=False)) as store:
                _forget_features(store, recordings)
                store.withdraw([one.recording for one in found], store.anchor())
            tell(f"{database}: {sum(one.scans for one in found)} scans erased from it")


def _forget_features(store: Store, recordings: Collection[str]) -> None:
    """Each id is kept with its shape and the scans near it, which shows where a device went.

    A survey in use drops those with its next plan, but nothing plans a backup.
    """
    theirs = []
    for name, known in store.facts("ids/*").items():
        if any(key[0] in recordings for key, _ in known["place"].get("ties", ())):
            theirs.append(name)
    store.put_facts(dict.fromkeys(theirs))


def remove_leftovers(folder: Path, recordings: Collection[str], tell: Tell) -> None:
    """Remove our unfinished files, and our recording of a graph that any of these were in."""
    files = [*partial_files(folder), *folder.glob(GRAPH_PARTIAL)]
    if is_ours(graph := folder / GRAPH_RECORDING) and _mentions(graph, recordings):
        files.append(graph)
    for file in files:
        with writing(file):
            file.unlink(missing_ok=True)
        tell(f"{file}: removed, as it could show the trace")


def _mentions(graph: Path, recordings: Collection[str]) -> bool:
    from mcap.reader import make_reader

    ids = [recording.encode() for recording in recordings]
    with graph.open("rb") as file:
        messages = make_reader(file).iter_messages()
        return any(id_ in message.data for _, _, message in messages for id_ in ids)


def remaining_traces(folder: Path, name: str) -> Iterator[str]:
    """A line for each file that may still show where a contributor of that name went."""
    doubtful = [*folder.glob("*graph*.mcap*"), *folder.glob("report?*.html")]
    for copy in sorted({*folder.glob("survey?*.db"), *folder.glob("survey.db.*")}):
        try:
            found = held_by(copy, [name])
        except StorageError:
            doubtful.append(copy)
            continue
        if found and copy.match(_BACKUPS) and is_writable(copy):
            ids = ", ".join(one.recording for one in found)
            yield f"{copy}: holds another recording called {name}; to erase that, withdraw {ids}"
        elif found:
            doubtful.append(copy)
    for file in sorted(doubtful):
        yield f"{file}: may still hold the trace of {name}; delete it to erase that"
