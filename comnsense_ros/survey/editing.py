"""Reading and changing the survey in a folder, whether or not a server holds it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from comnsense_ros.core.errors import ComnsenseError, CorrectionError
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import load_settings
from comnsense_ros.core.storage.database import FolderInUseError
from comnsense_ros.core.storage.files import Tell, warn
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.corrections.book import CorrectionBook
from comnsense_ros.server.store.database import FILE_NAME, Store
from comnsense_ros.server.store.folder import contributors_in
from comnsense_ros.survey.channel import Request, ask_server
from comnsense_ros.survey.results import (
    change_lines,
    describe,
    misfit_lines,
    save_results,
    save_without,
)

PathLike = str | os.PathLike[str]

_PATIENCE = 15.0  # s for another edit to end, or for a server to start listening
_ABOUT_CONTRIBUTORS = ("withdraw", "readmit")


def edit_survey(
    folder: PathLike, action: str, *arguments: str, level: int = 0, tell: Tell = warn
) -> str:
    """Store a correction or undo one, as `comnsense edit` does, and write the results again.

    Returns a line that says what was done. A ComnsenseError means that nothing was.
    """
    message, *notes = change_survey(Path(folder), edit_request(action, arguments, level))
    for note in notes:
        tell(note)
    return message


def edit_request(action: str, arguments: Iterable[object], level: int) -> Request:
    if action in _ABOUT_CONTRIBUTORS:
        raise CorrectionError(f"{action} is no correction; use `comnsense contributors`")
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
            return carry_out(request, aggregator, aggregator.stored_outcome, settings, folder)
    return lines


def carry_out(
    request: Request,
    aggregator: Aggregator,
    outcome: Callable[[], Outcome],
    settings: Settings,
    folder: Path,
) -> list[str]:
    """What was done comes first among the lines. `outcome` gives the plan as it then stands."""
    name = " ".join(request.arguments)
    if request.action == "readmit":
        aggregator.readmit(name)
        return [f"{name}: may contribute again; map its recording into {folder}"]
    if request.action == "withdraw":
        lines = [f"{name}: withdrawn, and its {aggregator.withdraw(name)} scans erased"]
        save_without(name, left := outcome(), settings, folder, lines.append)
        return lines + describe(left) * bool(left.plan.levels)
    if not aggregator.has_plan:
        outcome()
    lines = [aggregator.edit(request.action, request.arguments, request.level)]
    try:
        save_results(corrected := outcome(), settings, folder, lines.append)
    except ComnsenseError as error:
        return [*lines, f"that is stored, but the results were not written: {error}"]
    return lines + misfit_lines(corrected) + change_lines(corrected) * (request.action == "date")


def read_survey(folder: PathLike) -> Outcome:
    """The survey's newest plan, with its corrections. It plans only if none is stored."""
    folder = Path(folder)
    contributors_in(folder)
    with closing(Store(folder / FILE_NAME, migrate=False)) as store:
        book = CorrectionBook(store)
        if draft := book.draft():
            return book.corrected(draft)
    try:
        with Aggregator(folder, None, _settings_in(folder)) as aggregator:
            return aggregator.outcome()
    except FolderInUseError:  # by a server that has yet to make its first plan
        return Outcome(Plan(""))


def survey_stamp(folder: PathLike) -> str:
    """A value that differs whenever `read_survey` would. It is cheap enough to poll."""
    contributors_in(Path(folder))
    with closing(Store(Path(folder) / FILE_NAME, migrate=False)) as store:
        return CorrectionBook.stamp_of(store)


def _settings_in(folder: Path) -> Settings:
    used = folder / "settings.yaml"
    return load_settings(used if used.exists() else None)
