"""Opening a survey's recordings, each under a name of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, count
from pathlib import Path

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings import Recording, open_recording
from comnsense_ros.server.store.database import Contributor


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


def named_as_in(
    survey: Sequence[Contributor], inputs: Mapping[str, Recording]
) -> dict[str, Recording]:
    """A recording keeps the name that it has in the survey, and takes none that another has."""
    stored = {one.recording: one.name for one in survey}
    taken = set(stored.values())
    named: dict[str, Recording] = {}
    for name, recording in inputs.items():
        chosen = stored.get(recording.id)
        if chosen is None or chosen in named:
            numbered = (f"{name}_{number}" for number in count(2))
            others = taken | named.keys() | (inputs.keys() - {name})
            chosen = next(free for free in chain([name], numbered) if free not in others)
        named[chosen] = recording
    return named
