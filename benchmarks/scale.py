"""What a live server and `comnsense map` cost as a survey grows.

It rewrites the two tables of scale in docs/crowd.md. With `--against`, another checkout runs on
the same inputs, in turns.
"""

from __future__ import annotations

import argparse
import json
import os
import pickle
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.crowd.campus import ROOMS_A_BLOCK, block_walk, campus
from benchmarks.crowd.walks import cached
from benchmarks.tables import DOCS, Table

LIVE_ROOMS = (20, 200, 1000, 10_000)
UPDATES = 9
BUILDINGS = {"40": (40, 1), "200": (200, 1), "1,000": (250, 4)}
"""The rooms of each storey, and the storeys."""
ROOMS_A_BAG = 20


def _python(root: Path, *words: str | Path, given: bytes = b"") -> bytes:
    environment = os.environ | {"PYTHONPATH": str(root)}
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(command, input=given, cwd=root, env=environment, capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    return done.stdout


def live(root: Path, crowd: Sequence[list[bytes]]) -> list[str]:
    """The last reports of a few devices come after the first plan, one by one."""
    late = crowd[:: len(crowd) // UPDATES or 1][:UPDATES]
    early = [data for own in crowd for data in (own[:-1] if own in late else own)]
    given = pickle.dumps([early, *(own[-1:] for own in late)])
    whole, *updates = json.loads(_python(root, Path(__file__).with_name("serving.py"), given=given))
    return [
        f"{updates[-1]['rooms']:,}",
        f"{whole['cpu']:.1f}",
        f"{whole['wall']:.1f}",
        f"{median(one['cpu'] for one in updates):.2f}",
        f"{updates[-1]['megabytes']:,.0f}",
    ]


def mapped(root: Path, bags: Sequence[Path]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        for inputs in bags[:-1], bags[:-1], bags[-1:]:
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            _python(root, "-m", "comnsense_ros.cli", "map", *inputs, "-o", folder)
            yield f"{sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before:.1f}"


def _simulated(folder: Path, rooms: int, storeys: int) -> list[Path]:
    devices = rooms * storeys // ROOMS_A_BAG
    if not (folder / "truth.json").exists():
        options = f"--rooms {rooms} --storeys {storeys} --devices {devices} --overlap 1 --seed 7"
        _python(DOCS.parent, "-m", "comnsense_ros.cli", "simulate", "-o", folder, *options.split())
    return [folder / f"device_{number + 1}" for number in range(devices)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="It goes in brackets.")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="Keep the simulations here.")
    parser.add_argument("--only", choices=("live", "map"))
    arguments = parser.parse_args()
    roots = [DOCS.parent, *filter(None, [arguments.against and arguments.against.resolve()])]

    def cells(measure: Callable[[Path], Iterable[str]]) -> Iterator[str]:
        for ours, *theirs in zip(*(list(measure(root)) for root in roots), strict=True):
            yield f"{ours} ({theirs[0]})" if theirs else ours

    with tempfile.TemporaryDirectory() as scratch:
        cache = (arguments.cache or Path(scratch)).resolve()
        header = (
            "Rooms",
            "Found",
            "First plan, s",
            "In wall time",
            "After a report, s",
            "Memory, MB",
        )
        for rooms in () if arguments.only == "map" else LIVE_ROOMS:
            crowd = [*campus(rooms // ROOMS_A_BLOCK, cached(cache, "block", block_walk)).values()]
            row = f"{rooms:,}", *cells(partial(live, crowd=crowd))
            Table(DOCS / "crowd.md", "live", header).update(row)
        for name, building in () if arguments.only == "live" else BUILDINGS.items():
            bags = _simulated(cache / f"rooms_{name}", *building)
            row = name, *cells(partial(mapped, bags=bags))
            columns = "Rooms", "All bags but one, s", "The same again, s", "The last bag, s"
            Table(DOCS / "crowd.md", "map", columns).update(row)


if __name__ == "__main__":
    main()
