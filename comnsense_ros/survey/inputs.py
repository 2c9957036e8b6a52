"""Opening a survey's recordings, each under a name and with settings of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from comnsense_ros.core import wire
from comnsense_ros.core.errors import RecordingError, SettingsError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.alignment import parse_start_poses
from comnsense_ros.core.settings.declare import Value
from comnsense_ros.core.settings.files import Changes, changes_of, override
from comnsense_ros.core.storage.files import Tell
from comnsense_ros.export.text import counted
from comnsense_ros.recordings import Recording, open_recording
from comnsense_ros.recordings.clouds.formats import cloud_format
from comnsense_ros.recordings.opening import naming
from comnsense_ros.recordings.recording import mark
from comnsense_ros.recordings.reported import Reported, is_report_file, read_report_file
from comnsense_ros.recordings.roomplan import is_roomplan, read_roomplan
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.store.database import FILE_NAME, Store
from comnsense_ros.server.store.folder import fresh_store
from comnsense_ros.server.store.settings import (
    KeptInput,
    kept_inputs,
    kept_settings,
    of_input,
    of_survey,
)
from comnsense_ros.survey.contributions import check, contribute, is_survey, recordings_in

_FILES = ("recording.trajectory", "quality.model")


@dataclass(frozen=True)
class Input:
    path: Path
    """The path as it was given, which may be a folder round the recording."""
    recording: Recording
    settings: Settings

    @property
    def kept(self) -> KeptInput:
        return {"place": mark(self.path), "settings": of_input(changes_of(self.settings))}


def open_inputs(
    paths: Sequence[Path], folder: Path | None, fresh: bool, given: Mapping[str, Value], tell: Tell
) -> tuple[Settings, dict[str, Input]]:
    """The run's settings, and its inputs by their names in the survey, in the order given.

    The `given` settings change those that the survey and each input have kept. A copy of an
    earlier input is left out, and so is one that was withdrawn. Nothing is written.
    """
    if not paths:
        raise RecordingError("no recording was given; name at least one")
    # The next run may start in another folder.
    given = {k: str(Path(str(v)).absolute()) if k in _FILES and v else v for k, v in given.items()}
    survey = of_survey({} if fresh else kept_settings(folder))

    def settings_with(own: Changes) -> Settings:
        return override(Settings(), {**survey, **own, **given})

    with closing(_survey_in(folder, fresh)) as store:
        kept = kept_inputs(store, folder)
        by_place = {one["place"]: one["settings"] for one in kept.values()}
        opened: list[Input] = []
        plain = settings_with({})
        for path in paths:
            if is_survey(path, folder):
                opened += [Input(path, one, plain) for one in recordings_in(path, tell)]
            else:
                opened.append(_opened(path, settings_with(by_place.get(mark(path), {})), plain))
        for one in opened:
            check(one.recording)
        opened.sort(key=lambda one: one.recording.is_trace)  # a trace cannot give the frame
        inputs = {}
        for name, one in admit(_named(opened, tell), store, plain, tell).items():
            if isinstance(one.recording, Reported):
                inputs[name] = one
                continue
            own = kept[one.recording.id]["settings"] if one.recording.id in kept else {}
            inputs[name] = _reopened(one, settings_with(own))
            _tell_kept(name, own, given, tell)
    _tell_kept("the survey", survey, given, tell)
    return next((one.settings for one in inputs.values()), plain), inputs


def _survey_in(folder: Path | None, fresh: bool) -> Store:
    if not (folder and (folder / FILE_NAME).is_file()):
        return Store(None)
    return fresh_store(folder) if fresh else Store(folder / FILE_NAME, copy=True)


def _opened(path: Path, last: Settings, plain: Settings) -> Input:
    """Open an input with its path's `last` settings, as only an open recording tells its id."""
    if last.recording != plain.recording:
        with suppress(RecordingError):
            return Input(path, open_recording(path, last.recording), last)
    return Input(path, open_recording(path, plain.recording), plain)


def _reopened(one: Input, settings: Settings) -> Input:
    recording = one.recording
    if settings.recording != one.settings.recording:
        recording = open_recording(one.path, settings.recording)
        recording.continue_as(one.recording.id)
        recording.marks = one.recording.marks
    return Input(one.path, recording, settings)


def _tell_kept(name: str, kept: Changes, given: Mapping[str, Value], tell: Tell) -> None:
    if values := [f"{key}={value}" for key, value in kept.items() if key not in given]:
        tell(f"{name} keeps its settings: {', '.join(values)}")


def _named(inputs: Sequence[Input], tell: Tell) -> dict[str, Input]:
    distinct: dict[str, Input] = {}
    for one in inputs:
        if (first := distinct.setdefault(one.recording.id, one)) is not one:
            same = first.recording.path
            tell(f"{one.recording.path}: is the same recording as {same}, and counts once")
    uses = Counter(one.recording.name for one in distinct.values())
    named: dict[str, Input] = {}
    for one in distinct.values():
        name = one.recording.name
        if uses[name] > 1:
            numbered = (f"{one.recording.name}_{number}" for number in count(1))
            name = next(free for free in numbered if free not in named and free not in uses)
        named[name] = one
    return named


def admit(
    inputs: Mapping[str, Input], store: Store, settings: Settings, tell: Tell
) -> dict[str, Input]:
    """The inputs by their names in the survey, without those that were withdrawn from it.

    A recording keeps its id and name in the survey, even if its input has changed since.
    """
    stored = {one.recording: one.name for one in store.contributors()}
    admitted: dict[str, Input] = {}
    refused = []
    for name, one in inputs.items():
        recording = one.recording
        unclaimed = stored.keys() - {other.recording.id for other in inputs.values()}
        _recognise(recording, name, {id_: stored[id_] for id_ in unclaimed}, store)
        chosen = stored.get(recording.id)
        devices = [chosen] if chosen else [name, recording.name]
        if any(store.refuses(recording.id, device) for device in devices):
            refused.append(chosen or name)
            continue
        if chosen is None or chosen in admitted:
            numbered = (f"{name}_{number}" for number in count(2))
            others = {*stored.values(), *admitted} | (inputs.keys() - {name})
            chosen = next(free for free in chain([name], numbered) if free not in others)
            if chosen != name:
                tell(f"{recording.path}: is added as {chosen}, since {name} is another recording")
        admitted[chosen] = one
    names = {*admitted, *refused, *stored.values()}
    for name in parse_start_poses(settings.alignment.start_poses).keys() - names - stored.keys():
        raise SettingsError(
            f"start pose of {name!r}: no device has that name; use {', '.join(sorted(names))}"
        )
    for name in refused:
        note = f"{name}: left out, as it was withdrawn; see `comnsense contributors --readmit`"
        if not (admitted or len(store)):
            raise RecordingError(note)
        tell(note)
    return admitted


def add_file(server: Aggregator, path: Path, tell: Tell) -> str:
    """Add a file of reports or a RoomPlan capture to a survey that is open, and say so.

    Nothing else is taken, as other inputs may name further files on this host.
    """
    with naming(Path(path.name)):
        if not (is_report_file(path) or is_roomplan(path)):
            raise RecordingError("is neither from `comnsense extract` nor RoomPlan's JSON")
        recording = read_roomplan(path) if is_roomplan(path) else read_report_file(path)
    recording.path = Path(path.name)
    check(recording)
    refusals: list[str] = []
    one = Input(path, recording, Settings())
    admitted = admit({recording.name: one}, server.store, one.settings, refusals.append)
    if not admitted:
        raise RecordingError(refusals[0])
    (name,) = admitted
    new = contribute(server, {name: recording}, tell)
    return f"{name}: {counted(new, 'scan')} added" if new else f"{name}: is in the survey already"


def _recognise(recording: Recording, name: str, unclaimed: Mapping[str, str], store: Store) -> None:
    """Give a changed input the id of the recording that it was. `unclaimed` has names by id."""
    marks = store.marks()
    recording.marks.append(recording.id)
    earlier = [marks[one] for one in recording.marks if marks.get(one) in unclaimed]
    if not earlier and recording.path.is_file() and cloud_format(recording.path):
        namesakes = (id_ for id_ in unclaimed.keys() - {*marks.values()} if unclaimed[id_] == name)
        earlier = [id_ for id_ in namesakes if not _was_walked(id_, store)]
    if earlier and store.digest(recording.id) is None:
        recording.continue_as(earlier[-1])


def _was_walked(recording: str, store: Store) -> bool:
    """Whether a recording has a path. Clouds of release 0.1.0 are told only by this and name."""
    return any(len(wire.decode_report(data).trace) for data in store.reports_of(recording))
