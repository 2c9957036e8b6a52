"""List what a recording holds, what would be used, and what is missing."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

from comnsense_ros.cli.options import add_settings_arguments, printable, settings_from
from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.settings import Settings

_FEW_TILES, _FEW_BYTES = 4, 2**24
"""A map or cloud so small may show no wall, and it costs little to try."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="INPUT", help="A bag, folder, map or cloud."
    )
    add_settings_arguments(parser)


def execute(arguments: argparse.Namespace) -> None:
    settings = settings_from(arguments)
    for number, path in enumerate(arguments.inputs):
        for index, line in enumerate(_report(path, settings)):
            if line.startswith("\n") or (number and not index):
                print()
            print(printable(line.removeprefix("\n")))


def _report(path: Path, settings: Settings) -> Iterator[str]:
    from comnsense_ros.core.model.surfels import Tile
    from comnsense_ros.device.localiser import rehearse
    from comnsense_ros.recordings.bags.bag_recording import BagRecording
    from comnsense_ros.recordings.description import describe_bag
    from comnsense_ros.recordings.opening import inspect_recording, naming
    from comnsense_ros.survey import map_recordings

    with naming(path):
        recording = inspect_recording(path, settings.recording)
    bag = recording if isinstance(recording, BagRecording) else None
    yield f"{path} (device {recording.name!r}, recording {recording.id})"
    yield from describe_bag(bag) if bag else recording.contents
    lacks = (bag.selection.lacks or [bag.fault()]) if bag and bag.fault() else []
    notes: list[str] = []
    calibration: list[str] = []
    if not lacks:
        try:
            posed = (event for event in recording.events() if not isinstance(event, Tile))
            lookup = rehearse(posed, settings)
            notes, calibration = lookup.notes, [*lookup.calibration.lines()]
            is_small = recording.path.stat().st_size < _FEW_BYTES
            is_tiled = not (lookup.calibration.sensors or recording.is_trace)
            if is_tiled and recording.readings <= _FEW_TILES and is_small:
                map_recordings(path, settings=settings, tell=lambda _: None)
        except RecordingError as error:
            lacks = [str(error)]
    sections = {"Calibration": calibration, "Notes": recording.notes + notes, "Missing": lacks}
    for title, lines in sections.items():
        if lines:
            yield f"\n{title}"
            yield from (f"  {line}" for line in lines)
    way = "added to a survey" if recording.is_trace else "mapped"
    yield "\nIt cannot be mapped as it is." if lacks else f"\nIt can be {way}."
