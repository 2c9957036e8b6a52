"""Compare a plan with a true one.

Prints the figures as one JSON object. docs/simulation.md defines them.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plan", type=Path, metavar="PLAN", help="A plan.json, or its folder.")
    parser.add_argument(
        "truth",
        type=Path,
        metavar="TRUTH",
        help="A truth.json or its folder, or another plan.json in the same frame.",
    )
    parser.add_argument("--picture", type=Path, metavar="PNG", help="Draw the plan over the truth.")


def execute(arguments: argparse.Namespace) -> None:
    from comnsense_ros.core.errors import StorageError
    from comnsense_ros.core.storage.files import write_atomically
    from comnsense_ros.evaluation.scoring import Truth, score_plan
    from comnsense_ros.export.plan_json import read_plan

    if arguments.picture and arguments.picture.suffix.lower() != ".png":
        raise StorageError(f"{arguments.picture}: the picture is a PNG; end its name with .png")
    plan, truth = read_plan(arguments.plan), Truth.read(arguments.truth)
    if arguments.picture:
        from comnsense_ros.evaluation.scoring.picture import comparison_png

        write_atomically(arguments.picture, comparison_png(plan, truth))
    try:
        print(json.dumps(score_plan(plan, truth), indent=2))
    except StorageError as error:
        raise StorageError(f"{arguments.plan}: {error}") from error
