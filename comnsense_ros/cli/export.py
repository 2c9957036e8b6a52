"""Write a plan in the formats of other tools.

Formats with one storey a file are written as level_0, level_1 and so on.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from comnsense_ros.cli.options import printable, say
from comnsense_ros.core.errors import SettingsError
from comnsense_ros.export.formats import FORMATS, render_plan, write_exports
from comnsense_ros.export.formats.options import PAPERS, Files, Georeference, Options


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
    parser.add_argument_group("nav2, nav2_walls and nav2_keepout").add_argument(
        "--resolution",
        type=float,
        default=Options.resolution,
        metavar="M",
        help="The side of a cell (default: %(default)s).",
    )
    parser.add_argument_group("rmf, nav2_route and goals").add_argument(
        "--robot-radius",
        type=float,
        default=Options.robot_radius,
        metavar="M",
        help="How far to keep from walls and obstacles (default: %(default)s).",
    )
    drawing = parser.add_argument_group("pdf, svg, png and dxf")
    drawing.add_argument(
        "--scale",
        type=_scale,
        metavar="N",
        help="As 50 or 1:50 (default: the usual scale that fills the sheet).",
    )
    drawing.add_argument(
        "--paper",
        type=str.upper,
        metavar="SIZE",
        help=f"One of {', '.join(PAPERS)} (default: the smallest on which the plan is legible).",
    )
    drawing.add_argument(
        "--notes", action="store_true", help="Also draw the obstacles, and where to scan next."
    )
    place = parser.add_argument_group("the place on Earth, instead of that from `edit locate`")
    for flag, meaning in (
        ("--latitude", "Of the plan's origin on WGS 84; south is negative."),
        ("--longitude", "Of the plan's origin; west is negative."),
        ("--heading", "Of the plan's x axis, clockwise from true north; 90 is east."),
    ):
        place.add_argument(flag, type=float, metavar="DEGREES", help=meaning)


def execute(arguments: argparse.Namespace) -> None:
    from comnsense_ros.survey.editing import current_plan

    names = [name.strip(" .").lower() for given in arguments.format for name in given.split(",")]
    options = Options(
        *(_place(arguments), arguments.resolution, arguments.robot_radius),
        *(arguments.scale, arguments.paper, arguments.notes),
    )
    plan = current_plan(arguments.plan, say)
    files: Files = {}
    for name in dict.fromkeys(names):
        try:
            files |= render_plan(plan, name, options)
        except SettingsError as error:
            raise SettingsError(f"{arguments.plan}: {error}") from error
    for path in write_exports(plan, files, arguments.output, say):
        print(printable(str(path)))


def _scale(text: str) -> int:
    try:
        return int(text.removeprefix("1:"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is no scale; give one as 50 or 1:50") from None


def _place(arguments: argparse.Namespace) -> Georeference | None:
    given = {name: getattr(arguments, name) for name in ("latitude", "longitude", "heading")}
    missing = [f"--{name}" for name, value in given.items() if value is None]
    if len(missing) == len(given):
        return None
    if missing:
        raise SettingsError(f"the plan's place on Earth is not whole; add {' and '.join(missing)}")
    return Georeference(**given)
