"""Write a plan in the formats of other tools.

Formats with one storey a file are written as level_0, level_1 and so on.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from comnsense_ros.cli.options import printable, say
from comnsense_ros.core.errors import SettingsError
from comnsense_ros.export.formats import FORMATS, render_plan, write_exports
from comnsense_ros.export.formats.options import Files, Georeference, Options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plan", type=Path, metavar="DIR", help="A results folder or a plan.json.")
    parser.add_argument(
        "-f",
        "--format",
        action="append",
        required=True,
        metavar="NAME",
        help=f"One of {', '.join(FORMATS)}; or several, with commas between them.",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT_DIR",
        help="The folder to write to.",
    )
    parser.add_argument_group("nav2 and nav2_walls").add_argument(
        "--resolution",
        type=float,
        default=Options.resolution,
        metavar="M",
        help="The side of a cell (default: %(default)s).",
    )
    parser.add_argument_group("rmf and goals").add_argument(
        "--robot-radius",
        type=float,
        default=Options.robot_radius,
        metavar="M",
        help="How far to keep from walls and obstacles (default: %(default)s).",
    )
    place = parser.add_argument_group("geojson")
    for flag, meaning in (
        ("--latitude", "Of the plan's origin on WGS 84; south is negative."),
        ("--longitude", "Of the plan's origin; west is negative."),
        ("--heading", "Of the plan's x axis, clockwise from true north; 90 is east."),
    ):
        place.add_argument(flag, type=float, metavar="DEGREES", help=meaning)


def execute(arguments: argparse.Namespace) -> None:
    from comnsense_ros.survey.editing import current_plan

    names = [name.strip(" .").lower() for given in arguments.format for name in given.split(",")]
    options = Options(_place(arguments, names), arguments.resolution, arguments.robot_radius)
    plan = current_plan(arguments.plan, say)
    files: Files = {}
    for name in dict.fromkeys(names):
        try:
            files |= render_plan(plan, name, options)
        except SettingsError as error:
            raise SettingsError(f"{arguments.plan}: {error}") from error
    for path in write_exports(plan, files, arguments.output, say):
        print(printable(str(path)))


def _place(arguments: argparse.Namespace, names: list[str]) -> Georeference | None:
    given = {name: getattr(arguments, name) for name in ("latitude", "longitude", "heading")}
    missing = [f"--{name}" for name, value in given.items() if value is None]
    if len(missing) == len(given):
        return None
    if "geojson" not in names:
        raise SettingsError("only geojson is placed on Earth; add that format, or drop the place")
    if missing:
        raise SettingsError(f"geojson needs the plan's whole place; add {' and '.join(missing)}")
    return Georeference(**given)
