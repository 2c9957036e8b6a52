"""Do a device's work on a recording, and write its reports as one small file.

The file holds no points. `comnsense map` and `comnsense view` add it to a survey.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from comnsense_ros.cli.options import add_settings_arguments, changes_from, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="RECORDING", help="Whatever `map` takes.")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="Such as walk.comnsense."
    )
    parser.add_argument("--name", help="The contributor's name. Default: the recording's.")
    parser.add_argument(
        "--date", metavar="YYYY-MM-DD", help="When it was recorded, if no clock tells."
    )
    add_settings_arguments(parser)


def execute(arguments: argparse.Namespace) -> None:
    settings, output = changes_from(arguments), arguments.output

    from comnsense_ros.survey import extract_recording

    stats = extract_recording(
        arguments.input,
        output,
        name=arguments.name,
        date=arguments.date,
        settings=settings,
        tell=say,
    )
    say(f"{output}: the reports of {stats.name} in {output.stat().st_size / 1000:.1f} kB")
