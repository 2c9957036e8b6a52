"""Opening a survey's recordings, each under a name of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, count
from pathlib import Path

from comnsense_ros.core import wire
from comnsense_ros.core.errors import RecordingError, SettingsError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.alignment import parse_start_poses
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings import Recording, open_recording
from comnsense_ros.recordings.clouds.formats import cloud_format
from comnsense_ros.server.store.database import Store


def open_inputs(
    paths: Sequence[Path], settings: RecordingSettings, tell: Callable[[str], None]
) -> dict[str, Recording]:
    """By device name, in the order given. A copy of an earlier input is left out."""
    if not paths:
        raise RecordingError("no recording was given; name at least one")
    opened: dict[str, tuple[Path, Recording]] = {}
    for path in paths:
        recording = open_recording(path, settings)
        if recording.id in opened:
            tell(f"{path}: is the same recording as {opened[recording.id][0]}, and counts once")
        opened.setdefault(recording.id, (path, recording))
    uses = Counter(recording.name for _, recording in opened.values())
    named: dict[str, Recording] = {}
    for _, recording in opened.values():
        name = recording.name
        if uses[name] > 1:
            numbered = (f"{recording.name}_{number}" for number in count(1))
            name = next(free for free in numbered if free not in named and free not in uses)
        named[name] = recording
    return named


def admit(
    inputs: Mapping[str, Recording], store: Store, settings: Settings, tell: Callable[[str], None]
) -> dict[str, Recording]:
    """The inputs by their names in the survey, without those that were withdrawn from it."""
    named = _as_known_to(store, inputs, tell)
    names = {*named, *(one.name for one in store.contributors())}
    for name in parse_start_poses(settings.alignment.start_poses):
        if name not in names and not store.called([name]):
            raise SettingsError(
                f"start pose of {name!r}: no device has that name; use {', '.join(sorted(names))}"
            )
    store.add_marks({mark: one.id for one in named.values() for mark in one.marks})
    for name in [name for name, one in named.items() if store.is_withdrawn(one.id)]:
        del named[name]
        note = f"{name}: left out, as it was withdrawn; see `comnsense contributors --readmit`"
        if not (named or len(store)):
            raise RecordingError(note)
        tell(note)
    return named


def _as_known_to(
    store: Store, inputs: Mapping[str, Recording], tell: Callable[[str], None]
) -> dict[str, Recording]:
    """A recording keeps its id and name in the survey, even if its input has changed since."""
    stored, marks = {one.recording: one.name for one in store.contributors()}, store.marks()
    named: dict[str, Recording] = {}
    for name, recording in inputs.items():
        recording.marks.append(recording.id)
        unclaimed = stored.keys() - {one.id for one in inputs.values()}
        earlier = [marks[mark] for mark in recording.marks if marks.get(mark) in unclaimed]
        if not earlier and recording.path.is_file() and cloud_format(recording.path):
            namesakes = (id_ for id_ in unclaimed - {*marks.values()} if stored[id_] == name)
            earlier = [id_ for id_ in namesakes if not _was_walked(id_, store)]
        if earlier and recording.id not in stored:
            recording.continue_as(earlier[-1])
        chosen = stored.get(recording.id)
        if chosen is None or chosen in named:
            numbered = (f"{name}_{number}" for number in count(2))
            others = {*stored.values(), *named} | (inputs.keys() - {name})
            chosen = next(free for free in chain([name], numbered) if free not in others)
            if chosen != name:
                tell(f"{recording.path}: is added as {chosen}, since {name} is another recording")
        named[chosen] = recording
    return named


def _was_walked(recording: str, store: Store) -> bool:
    """Release 0.1.0 gave clouds other ids and no marks, so only this and the name tell them."""
    reports = map(wire.decode_report, store.reports())
    return any(len(report.trace) for report in reports if report.key.recording == recording)
