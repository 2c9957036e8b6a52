"""List a survey's contributors, or withdraw one and rebuild the plan without it."""

from __future__ import annotations

import argparse
from pathlib import Path

from comnsense_ros.cli.options import printable, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="The folder of a survey.")
    change = parser.add_mutually_exclusive_group()
    change.add_argument(
        "--withdraw", metavar="NAME", help="Erase the reports of this device, or recording id."
    )
    change.add_argument("--readmit", metavar="NAME", help="Let a withdrawn one be added again.")


def execute(arguments: argparse.Namespace) -> None:
    from comnsense_ros.server.store.folder import contributors_in
    from comnsense_ros.survey.channel import Request
    from comnsense_ros.survey.editing import catch_up, change_survey

    contributors = contributors_in(arguments.folder)
    for action in "withdraw", "readmit":
        if (name := getattr(arguments, action)) is not None:
            for line in change_survey(arguments.folder, Request(action, (name,))):
                say(line)
            return
    catch_up(arguments.folder, say)
    print(f"{'recording':<12} {'scans':>9}  device")
    for one in contributors:
        scans = "withdrawn" if one.withdrawn else one.scans
        print(printable(f"{one.recording:<12} {scans:>9}  {one.name}"))
