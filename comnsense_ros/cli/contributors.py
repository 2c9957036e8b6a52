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

    contributors = contributors_in(arguments.folder)
    if arguments.withdraw is not None or arguments.readmit is not None:
        _change(arguments.folder, arguments.withdraw, arguments.readmit)
        return
    print(f"{'recording':<12} {'scans':>9}  device")
    for one in contributors:
        scans = "withdrawn" if one.withdrawn else one.scans
        print(printable(f"{one.recording:<12} {scans:>9}  {one.name}"))


def _change(folder: Path, withdraw: str | None, readmit: str) -> None:
    from comnsense_ros.core.settings.files import load_settings
    from comnsense_ros.server.aggregator import Aggregator
    from comnsense_ros.survey.results import describe, save_without

    used = folder / "settings.yaml"
    settings = load_settings(used if used.exists() else None)
    with Aggregator(folder, None, settings) as aggregator:
        if withdraw is None:
            aggregator.readmit(readmit)
            say(f"{readmit}: may contribute again; map its recording into {folder}")
            return
        say(f"{withdraw}: withdrawn, and its {aggregator.withdraw(withdraw)} scans erased")
        outcome = aggregator.outcome()
        save_without(withdraw, outcome, settings, folder, say)
    for line in describe(outcome):
        say(line)
