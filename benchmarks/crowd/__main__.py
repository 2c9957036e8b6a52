"""Measure placement, drift, bad contributors and patrols, and rewrite the tables of crowd.md."""

from __future__ import annotations

import argparse
from pathlib import Path

from benchmarks.crowd import contributors, drift, pairs, patrol, repeats
from benchmarks.tables import DOCS, Table

PARTS = {
    "patrol": (
        patrol.rows,
        (
            "Round",
            "Scans stored",
            "Scans drawn",
            "Plan, s",
            "Memory, MB",
            "Changed walls found",
            "False ones",
        ),
    ),
    "bags": (
        patrol.bag_rows,
        ("Bag", "Scans stored", "Scans drawn", "Rooms", "Changes", "`map`, s"),
    ),
    "repeats": (
        repeats.rows,
        (
            "One floor, walked again and again",
            *(f"{n} rounds" for n in repeats.ROUNDS),
            "Worst error (m)",
        ),
    ),
    "pairs": (
        pairs.rows,
        ("Two walks", "Pairs", "Within 10 cm", "Less closely", "Kept aside", "Placed wrongly"),
    ),
    "drift": (
        drift.rows,
        (
            "Walk",
            "Length (m)",
            "`room_f1` as reported",
            "Corrected",
            "`room_iou` as reported",
            "Corrected",
        ),
    ),
    "contributors": (
        contributors.rows,
        (
            "The bad device",
            "Surveys",
            "Mean loss of `room_f1`",
            "Worst",
            "Mean loss of `wall_correctness`",
            "Worst",
        ),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.crowd", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"Of {', '.join(PARTS)}; by default all."
    )
    parser.add_argument("--cache", type=Path, help="A folder that keeps the simulated reports.")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}")
    for name, (rows, header) in PARTS.items():
        if name in (arguments.parts or PARTS):
            Table(DOCS / "crowd.md", name, header).update(*rows(arguments.cache))


if __name__ == "__main__":
    main()
