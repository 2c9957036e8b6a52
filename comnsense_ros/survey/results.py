"""A survey's outcome as files and as words."""

from __future__ import annotations

from pathlib import Path

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import dump_settings


def require_walls(outcome: Outcome) -> None:
    if not any(level.walls for level in outcome.plan.levels):
        names = ", ".join(device.name for device in outcome.devices) or "the input"
        raise RecordingError(
            f"{names}: no walls were found; record a walk in which the sensor sees walls, "
            "or check the topics and frames with `comnsense info`"
        )


def save_results(outcome: Outcome, settings: Settings, folder: Path) -> None:
    """Write the plan and what goes with it, unless it has no walls: that is an error."""
    from comnsense_ros.export.results import write_results

    require_walls(outcome)
    write_results(outcome, dump_settings(settings), folder)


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
    summary = ", ".join(f"{n} {noun}{'s' * (n != 1)}" for noun, n in counts.items())
    return [
        *(f"{name}: kept aside: {reason}" for name, reason in outcome.aside.items()),
        summary + (f" on {len(levels)} storeys" if len(levels) > 1 else ""),
    ]
