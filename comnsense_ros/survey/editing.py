"""Reading and changing the survey in a folder, whether or not a server holds it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from comnsense_ros.core.errors import CorrectionError, StorageError
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override
from comnsense_ros.core.storage.database import FolderInUseError, is_writable
from comnsense_ros.core.storage.files import Tell, warn
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.corrections.book import CorrectionBook
from comnsense_ros.server.store.database import FILE_NAME
from comnsense_ros.server.store.erasure import remaining_traces
from comnsense_ros.server.store.folder import contributors_in, stored_in
from comnsense_ros.server.store.settings import kept_settings
from comnsense_ros.survey.channel import PREVIEW, Request, ask_server
from comnsense_ros.survey.results import (
    are_stale,
    change_lines,
    describe,
    misfit_lines,
    replace_results,
)

PathLike = str | os.PathLike[str]

_PATIENCE = 15.0  # s for another edit to end, or for a server to start listening
_ABOUT_CONTRIBUTORS = ("withdraw", "readmit")


def edit_survey(
    folder: PathLike, action: str, *arguments: str, level: int = 0, tell: Tell = warn
) -> str:
    """Store a correction or undo one, as `comnsense edit` does, and write the results again.

    Returns a line that says what was done. A ComnsenseError means that nothing was, unless it
    says that only the results are missing.
    """
    message, *notes = change_survey(Path(folder), edit_request(action, arguments, level))
    for note in notes:
        tell(note)
    return message


def edit_request(action: str, arguments: Iterable[object], level: int) -> Request:
    if action in _ABOUT_CONTRIBUTORS:
        raise CorrectionError(f"{action} is no correction; use `comnsense contributors`")
    if action == "add":
        raise CorrectionError("add is no correction; use `comnsense map`")
    if action == PREVIEW:
        raise CorrectionError(f"{action} is no correction; use `comnsense view`")
    return Request(action, tuple(map(str, arguments)), level)


def change_survey(folder: Path, request: Request) -> list[str]:
    """Ask the folder's server, or else take its place for a moment."""
    contributors_in(folder)  # so that a mistyped folder does not become a survey
    deadline = time.monotonic() + _PATIENCE
    while (lines := ask_server(folder, request)) is None:
        settings = _settings_in(folder)
        try:
            aggregator = Aggregator(folder, None, settings)
        except FolderInUseError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
            continue
        with aggregator:
            lines = carry_out(request, aggregator, aggregator.stored_outcome, settings, folder)
        return lines + aggregator.erased
    return lines


def carry_out(
    request: Request,
    aggregator: Aggregator,
    outcome: Callable[[], Outcome],
    settings: Settings,
    folder: Path,
) -> list[str]:
    """Make a change, write the results, and return lines that say so. `outcome` gives the plan."""
    name = " ".join(request.arguments)
    if request.action == "readmit":
        aggregator.readmit(name)
        return [f"{name}: may contribute again; map its recording into {folder}"]
    lines: list[str] = []
    if request.action == "withdraw":
        done = f"{name}: withdrawn, and its {aggregator.withdraw(name, lines.append)} scans erased"
    elif request.action == "add":
        from comnsense_ros.survey.inputs import add_file

        done = add_file(aggregator, Path(name), lines.append)
    elif request.action == "place":
        from comnsense_ros.server.placing import place

        before = aggregator.store.start_poses()
        done = place(aggregator, outcome(), request.arguments, request.level)
        done = f"correction {aggregator.note_placing(request.arguments, before)}: {done}"
    else:
        if not aggregator.has_plan:
            outcome()
        done = aggregator.edit(request.action, request.arguments, request.level)
    try:
        left = outcome()
        replace_results(left, settings, folder, lines.append, aggregator.planned_revision())
    except StorageError as error:
        unfinished = f"that is stored, and the next command will write the results: {error}"
        raise StorageError("; ".join([done, *lines, unfinished])) from error
    if request.action == "withdraw":
        lines.append(f"{folder}: {FILE_NAME} and the results no longer hold its scans")
        lines += remaining_traces(folder, name)
        return [done, *lines, *(describe(left) if left.plan.levels else ())]
    if request.action in ("add", "place"):
        return [done, *lines, *describe(left)]
    return [
        done,
        *lines,
        *misfit_lines(left),
        *(change_lines(left) if request.action == "date" else ()),
    ]


def catch_up(folder: Path, tell: Tell = warn) -> bool:
    """Finish the work of a command that was cut short, and say if the results are now current.

    They stay as they are while a server holds the folder, or if it cannot be written.
    """
    if not are_stale(folder):
        return True
    if not is_writable(folder / FILE_NAME):
        return False
    settings = _settings_in(folder)
    try:
        with Aggregator(folder, None, settings) as aggregator:
            for line in aggregator.erased:
                tell(line)
            outcome = aggregator.stored_outcome()
            replace_results(outcome, settings, folder, tell, aggregator.planned_revision())
    except FolderInUseError:
        return False
    except StorageError as error:
        tell(f"the results are older than the survey: {error}")
        return False
    tell(f"{folder}: the results were older than the survey, and are written again")
    return True


def current_plan(path: Path, tell: Tell = warn) -> Plan:
    """Read a plan file or a results folder. A survey's results are never taken stale."""
    from comnsense_ros.export.plan_json import read_plan

    folder = path.parent if path.name == "plan.json" else path
    if (folder / FILE_NAME).is_file() and not catch_up(folder, tell):
        return _stored_outcome(folder).plan
    return read_plan(path)


def read_survey(folder: PathLike, tell: Tell = warn) -> Outcome:
    """The survey's newest plan, with its corrections. It plans only if none is stored."""
    contributors_in(folder := Path(folder))
    catch_up(folder, tell)
    return _stored_outcome(folder)


def _stored_outcome(folder: Path) -> Outcome:
    with closing(stored_in(folder)) as store:
        book = CorrectionBook(store)
        if draft := book.draft():
            return book.corrected(draft)
    with Aggregator(folder, None, _settings_in(folder), copy=True) as aggregator:
        return aggregator.outcome()


def survey_stamp(folder: PathLike) -> str:
    """A value that differs whenever `read_survey` would. It is cheap enough to poll."""
    contributors_in(Path(folder))
    with closing(stored_in(Path(folder))) as store:
        return CorrectionBook.stamp_of(store)


def _settings_in(folder: Path) -> Settings:
    return override(Settings(), kept_settings(folder))
