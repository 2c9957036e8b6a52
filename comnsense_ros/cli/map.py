"""Make a floor plan from recordings, with no middleware.

The first input gives the plan its frame.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from comnsense_ros.cli.options import add_survey_arguments, changes_from, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="A bag, phone export, cloud or map; a file from `extract`; or another survey.",
    )
    add_survey_arguments(parser)
    parser.add_argument(
        "--date", metavar="YYYY-MM-DD", help="When the inputs were recorded, if no clock tells."
    )
    parser.add_argument("--serial", action="store_true", help="Use one process for all inputs.")


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread would be alive when the workers fork
    with tqdm(desc="mapping", unit=" frames", leave=False) as bar:

        def show(done: int, expected: int) -> None:
            bar.total = max(done, expected) if expected else None
            bar.update(done - bar.n)

        yield show


def execute(arguments: argparse.Namespace) -> None:
    settings = changes_from(arguments)

    from comnsense_ros.survey import describe, map_recordings

    notes: list[str] = []
    with _progress_bar() if sys.stderr.isatty() else nullcontext() as show:
        outcome = map_recordings(
            arguments.inputs,
            arguments.output,
            building=arguments.building,
            settings=settings,
            fresh=arguments.fresh,
            date=arguments.date,
            parallel=not arguments.serial,
            progress=show,
            tell=notes.append,
        )
    for line in (*notes, *describe(outcome)):
        say(line)
    say(f"the plan is {arguments.output / 'plan.svg'}; open {arguments.output / 'report.html'}")
