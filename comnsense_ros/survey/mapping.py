"""Recordings in, a plan out."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from comnsense_ros.core.errors import ComnsenseError, RecordingError, SettingsError
from comnsense_ros.core.model.grammar import Building
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.alignment import parse_start_poses
from comnsense_ros.core.settings.declare import Value
from comnsense_ros.core.settings.files import override
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.survey.results import require_walls, save_results

if TYPE_CHECKING:
    from comnsense_ros.recordings import Recording
    from comnsense_ros.survey.rounds import Progress

PathLike = str | os.PathLike[str]
_LOG = logging.getLogger("comnsense_ros")


def map_recordings(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    building: PathLike | Building | None = None,
    settings: Settings | Mapping[str, Value] | None = None,
    fresh: bool = False,
    parallel: bool = True,
    progress: Progress | None = None,
    tell: Callable[[str], None] = _LOG.warning,
) -> Outcome:
    """Map recordings as `comnsense map` does. The first one gives a new survey its frame.

    With `output`, the survey in that folder is added to (unless `fresh`) and the results are
    written there. `settings` may be changes by full name. `tell` gets notes on the inputs.
    Raises a ComnsenseError for anything that a user can mend.
    """
    # Whoever only saves results, as the server's node does, need not load a device's loops.
    from comnsense_ros.survey.inputs import named_as_in, open_inputs
    from comnsense_ros.survey.rounds import Rounds

    paths = [Path(one) for one in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    folder = Path(output) if output else None
    if not isinstance(settings, Settings):
        settings = override(Settings(), settings or {})
    if not isinstance(building, Building):
        building = load_building(Path(building) if building else None)
    notes: list[str] = []
    recordings = open_inputs(paths, settings.recording, notes.append)
    anchor = next(iter(recordings.values())).id
    with Aggregator(folder, building, settings, anchor=anchor, fresh=fresh) as aggregator:
        try:
            recordings = named_as_in(aggregator.contributors(), recordings)
            _check_start_poses(settings, recordings, aggregator)
            admitted = _not_withdrawn(recordings, aggregator, notes.append)
            rounds = Rounds(admitted, aggregator, settings, parallel, progress)
            rounds.run()
            outcome = aggregator.outcome()
            if not (admitted or outcome.scans):
                raise RecordingError(notes[-1])
            require_walls(outcome)
        except ComnsenseError:
            aggregator.close(keep=False)
            raise
        except BaseException:  # an interrupted run can be completed, but must not cost the old one
            aggregator.close(keep=not fresh)
            raise
        try:
            if folder:
                save_results(outcome, settings, folder)
        except ComnsenseError:
            aggregator.close(keep=not fresh)
            raise
    for note in (*aggregator.notes, *notes, *rounds.notes):
        tell(note)
    return outcome


def _check_start_poses(
    settings: Settings, recordings: Mapping[str, Recording], aggregator: Aggregator
) -> None:
    stored = aggregator.contributors()
    names = {*recordings, *(one.name for one in stored)}
    known = names | {one.recording for one in stored}
    for name in parse_start_poses(settings.alignment.start_poses).keys() - known:
        raise SettingsError(
            f"start pose of {name!r}: no device has that name; use {', '.join(sorted(names))}"
        )


def _not_withdrawn(
    recordings: Mapping[str, Recording], aggregator: Aggregator, tell: Callable[[str], None]
) -> dict[str, Recording]:
    withdrawn = {one.recording for one in aggregator.contributors() if one.withdrawn}
    for name, recording in recordings.items():
        if recording.id in withdrawn:
            tell(f"{name}: left out, as it was withdrawn; see `comnsense contributors --readmit`")
    return {name: one for name, one in recordings.items() if one.id not in withdrawn}
