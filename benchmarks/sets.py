"""The recordings that benchmarks run on: outside data, and walks simulated once and kept."""

from __future__ import annotations

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from comnsense_ros.core.model.plan import Plan
from comnsense_ros.evaluation.scoring import Truth, score_plan
from comnsense_ros.export.plan_json import read_plan

ROOT = Path(__file__).parents[1]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("only", nargs="*", help="Run only the parts whose names contain these.")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("COMNSENSE_TEST_DATA"),
        help="The test recordings (COMNSENSE_TEST_DATA). Without them their rows are left alone.",
    )
    parser.add_argument(
        "--work", type=Path, default=ROOT / "out" / "benchmarks", help="For plans and clouds."
    )
    parser.add_argument(
        "--bags", type=Path, help="Simulated bags are kept and reused here (WORK/bags)."
    )


def wanted(arguments: argparse.Namespace, name: str) -> bool:
    return not arguments.only or any(part in name for part in arguments.only)


def comnsense(*arguments: object) -> float:
    """Run the command. Returns the CPU seconds of it and of all that it started."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "comnsense_ros.cli", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"comnsense {' '.join(command[3:])} failed:\n{done.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@dataclass(frozen=True)
class Result:
    plan: Plan
    process_cpu: float
    devices: list[dict[str, Any]]

    def total(self, column: str) -> float:
        """A column of run.json, over all devices."""
        return float(sum(device[column] for device in self.devices))


@dataclass(frozen=True)
class DataSet:
    name: str
    folder: Path

    @property
    def bags(self) -> list[Path]:
        bags = sorted(metadata.parent for metadata in self.folder.glob("*/metadata.yaml"))
        return bags or list(self.folder.glob("map.yaml"))

    def map(self, output: Path, *options: object, command: str = "map") -> Result:
        cpu = comnsense(command, *self.bags, "-o", output, "--fresh", *options)
        devices = json.loads((output / "run.json").read_bytes())["devices"]
        return Result(read_plan(output), cpu, devices)

    def score(self, plan: Plan) -> dict[str, float]:
        truth = Truth.read(self.folder)
        figures = score_plan(plan, truth)
        if not truth.features.where("room"):  # such a truth holds only some of the walls
            figures.pop("wall_correctness", None)
        return figures


def recorded(arguments: argparse.Namespace, name: str) -> DataSet | None:
    if not arguments.data:
        print(f"{name}: skipped, since neither --data nor COMNSENSE_TEST_DATA is given")
        return None
    return DataSet(name, arguments.data / name)


def simulated(arguments: argparse.Namespace, name: str, *options: object) -> DataSet:
    folder = (arguments.bags or arguments.work / "bags") / name
    if not (folder / "truth.json").exists():
        for unfinished in folder.glob("device_*"):
            shutil.rmtree(unfinished)
        comnsense("simulate", "-o", folder, *options)
    return DataSet(name, folder)
