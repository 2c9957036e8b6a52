"""The whole pipeline: recordings in, a plan out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from comnsense_ros.core.model.grammar import Building
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.declare import Value
from comnsense_ros.core.settings.files import values_of
from comnsense_ros.core.storage.files import Tell, warn
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.corrections.edits import noon_of
from comnsense_ros.survey.results import require_walls, save_results

if TYPE_CHECKING:
    from comnsense_ros.survey.rounds import Progress

PathLike = str | os.PathLike[str]


def map_recordings(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    building: PathLike | Building | None = None,
    settings: Settings | Mapping[str, Value] | None = None,
    fresh: bool = False,
    date: str | None = None,
    parallel: bool = True,
    progress: Progress | None = None,
    tell: Tell = warn,
) -> Outcome:
    """Map recordings as `comnsense map` does. The first one gives a new survey its frame.

    With `output`, the survey in that folder is added to (unless `fresh`) and the results are
    written there. `settings` are changes by full name to those that the survey keeps, or else
    whole. `date`, as 2025-03-31, says when the
    inputs were recorded. `tell` gets notes on them. Raises a ComnsenseError for anything that a
    user can mend.
    """
    # Whoever only saves results, as the server's node does, need not load a device's loops.
    from comnsense_ros.recordings.reported import Reported
    from comnsense_ros.server.placing import relate
    from comnsense_ros.survey.contributions import contribute, relations_of
    from comnsense_ros.survey.inputs import open_inputs
    from comnsense_ros.survey.rounds import Rounds

    paths = [Path(one) for one in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    given = values_of(settings) if isinstance(settings, Settings) else settings or {}
    if building is not None and not isinstance(building, Building):
        building = load_building(Path(building))
    folder = Path(output) if output else None
    if date is not None:
        noon_of(date)  # a mistyped date stops the run now, not after it
    notes: list[str] = []

    # Read: each input becomes a stream of sensor readings and poses (recordings/).
    settings, named = open_inputs(paths, folder, fresh, given, notes.append)
    ids = [one.recording.id for one in named.values()]
    reported = {k: v.recording for k, v in named.items() if isinstance(v.recording, Reported)}
    raw = {name: one for name, one in named.items() if name not in reported}
    anchor = next(iter(ids), None)
    with Aggregator(folder, building, settings, anchor=anchor, fresh=fresh, batch=True) as server:
        server.expect(
            {mark: one.recording.id for one in named.values() for mark in one.recording.marks},
            {one.recording.id: one.kept for one in raw.values()},
        )

        # Localise and extract: each device poses its frames, cuts them into scans, and sends a
        # report on each (device/stage.py). The server says where to look (server/hypotheses/).
        contribute(server, reported, notes.append)
        rounds = Rounds(raw, server, parallel, progress)
        rounds.run()
        server.place_replacements()
        relate(server, relations_of([*reported.values()]))
        if date is not None:
            server.give_date(ids, date)

        # Align, draw and complete: the plan is a function of the reports (server/snapshot.py).
        # It then gets its lasting ids and a person's corrections (server/corrections/).
        outcome = server.stored_outcome()
        require_walls(outcome)

        # Write (export/results.py). Only now does the run replace anything of an earlier survey.
        server.commit()
        if folder:
            save_results(outcome, settings, folder, notes.append, server.planned_revision())
        rounds.mark_finished()
    for note in (*server.notes, *notes, *rounds.notes):
        tell(note)
    return outcome
