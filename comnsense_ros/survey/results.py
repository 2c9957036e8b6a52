"""A survey's outcome as files and as words."""

from __future__ import annotations

from collections import Counter, defaultdict
from contextlib import closing, suppress
from pathlib import Path

from comnsense_ros.core.errors import RecordingError, SettingsError
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.review import day_of
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import dump_settings, load_settings
from comnsense_ros.core.storage.files import Tell, warn, writing
from comnsense_ros.export.text import counted
from comnsense_ros.server.store.folder import stored_in

_REVISION = ".comnsense.revision"


def require_walls(outcome: Outcome) -> None:
    if not any(level.walls for level in outcome.plan.levels):
        if outcome.aside and not outcome.scans:
            causes = "; ".join(f"{name}: {cause}" for name, cause in outcome.aside.items())
            raise RecordingError(f"no plan is written, as nothing sound is left: {causes}")
        names = ", ".join(device.name for device in outcome.devices) or "the input"
        raise RecordingError(f"{names}: no walls were found; {_advice_on_walls(outcome)}")


def _advice_on_walls(outcome: Outcome) -> str:
    reports = [scan.report for scan in outcome.scans]
    if not reports or any(len(report.trace) for report in reports):
        return "walk where the sensor sees walls, or check the topics with `comnsense info`"
    if all(report.planar for report in reports):
        return "a map needs occupied lines round free floor; check its resolution and thresholds"
    return "a cloud needs upright surfaces; check its unit (--depth-scale) and axes (--up)"


def save_results(
    outcome: Outcome, settings: Settings, folder: Path, tell: Tell = warn, revision: str = ""
) -> None:
    """Write the plan and what goes with it, unless it has no walls: that is an error.

    `revision` is the survey's. It is written last, so that unfinished results are told by it.
    """
    from comnsense_ros.export.results import write_results

    require_walls(outcome)
    settings_yaml: str | None = dump_settings(settings)
    with suppress(SettingsError):
        if load_settings(folder / "settings.yaml") == settings:
            settings_yaml = None  # it may be the user's own, given with --settings
    write_results(outcome, settings_yaml, folder, tell, settings.report.traces)
    _note_revision(folder, revision)


def replace_results(
    outcome: Outcome, settings: Settings, folder: Path, tell: Tell, revision: str
) -> None:
    """As `save_results`, but a survey that has no walls left has its results removed."""
    from comnsense_ros.export.results import remove_results

    try:
        save_results(outcome, settings, folder, tell, revision)
    except RecordingError:
        remove_results(folder, tell)
        _note_revision(folder, revision)
        tell("no walls are left, so the plan was removed")


def _note_revision(folder: Path, revision: str) -> None:
    with writing(folder / _REVISION):  # half of one is no revision, so it need not be atomic
        (folder / _REVISION).write_text(revision, encoding="utf-8")


def are_stale(folder: Path) -> bool:
    """Whether the survey has changed since its results were written."""
    written = ""
    with suppress(OSError):
        written = (folder / _REVISION).read_text(encoding="utf-8", errors="replace")
    with closing(stored_in(folder)) as store:
        return written != store.revision() or bool(store.erasing())


def describe(outcome: Outcome) -> list[str]:
    levels = outcome.plan.levels
    rooms = [room.status for level in levels for room in level.rooms]
    counts = {
        "measured room": rooms.count("measured"),
        "inferred room": rooms.count("inferred"),
        "hallway": sum(len(level.hallways) for level in levels),
        "wall": sum(len(level.walls) for level in levels),
        "door": sum(len(level.doors) for level in levels),
    }
    summary = ", ".join(counted(n, noun) for noun, n in counts.items())
    lines = [f"{name}: kept aside: {reason}" for name, reason in outcome.aside.items()]
    lines += [*change_lines(outcome), *misfit_lines(outcome)]
    if outcome.checks:
        lines.append(f"{counted(len(outcome.checks), 'place')} to check; see the report")
    return [*lines, summary + (f" on {len(levels)} storeys" if len(levels) > 1 else "")]


def change_lines(outcome: Outcome) -> list[str]:
    """One for each pair of visits between which the building changed."""
    periods: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for one in outcome.changes:
        periods[f"{day_of(one.after)} and {day_of(one.before)}"][one.kind, one.change] += 1
    return [
        f"changed between {period}: "
        + ", ".join(f"{counted(n, kind)} {change}" for (kind, change), n in counts.items())
        + "; see changes.json"
        for period, counts in periods.items()
    ]


def misfit_lines(outcome: Outcome) -> list[str]:
    return [
        f"correction {one.number} ({one.text}) no longer fits: {one.problem}"
        for one in outcome.corrections
        if one.problem
    ]


def correction_lines(outcome: Outcome) -> list[str]:
    return [
        f"{one.number}  {one.text}" + (f"  (no longer fits: {one.problem})" if one.problem else "")
        for one in outcome.corrections
    ]
