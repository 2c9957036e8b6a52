"""All methods on one data set, in turns."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.peers import libraries
from benchmarks.peers.clouds import write_clouds
from benchmarks.peers.cost import CELLULAR_AMPERES, WIFI_AMPERES, Cost
from benchmarks.peers.octree import OctreePipeline
from benchmarks.sets import WITHOUT_GRAMMAR, DataSet, Result
from benchmarks.tables import DOCS, Table, figure, processor
from comnsense_ros.core.model.plan import Plan

OURS, UNGUIDED, OCTREE = "comnsense", "comnsense, no grammar", "PCL octree"
DRACO, PATCHES = "Draco", "Open3D patches (estimated)"

PAGE = DOCS / "performance.md"
DEVICE = Table(
    PAGE,
    "device",
    ("Data", "Method", "CPU, s", "Upload, kB", "CPU against ours", "Upload against ours"),
    keys=2,
)
WHOLE = Table(
    PAGE,
    "whole",
    ("Data", "Method", "CPU, s", "Against ours", "Wall recall", "Correctness", "Error, m"),
    keys=2,
)
ENERGY = Table(PAGE, "energy", ("Data", "Method", "Wi-Fi, J", "Cellular, J"), keys=2)
CONDITIONS = Table(PAGE, "conditions", ("Data", "Frames", "Rounds", "Processor", "Load average"))


class Comparison:
    def __init__(self, data: DataSet, octree: OctreePipeline, work: Path) -> None:
        self._data, self._octree, self._work = data, octree, work
        self._key = f"`{data.name}`"
        self._device: dict[str, list[Cost]] = defaultdict(list)
        self._whole: dict[str, list[float]] = defaultdict(list)
        self._plans: dict[str, Plan] = {}
        self._results: dict[str, Result] = {}

    def run(self, rounds: int, server_rounds: int) -> None:
        with TemporaryDirectory(dir=self._work) as folder:
            clouds = write_clouds(self._data, Path(folder))
            for turn in range(rounds):
                self._ours(OURS)
                self._ours(UNGUIDED, *WITHOUT_GRAMMAR)
                self._pcl(clouds, with_server=turn < server_rounds)
            self._device[DRACO].append(libraries.draco(clouds))
            self._device[PATCHES].append(libraries.planar_patches(clouds))
        self._write_device()
        self._write_whole()
        frames = f"{self._results[OURS].total('frames'):,.0f}"
        machine = f"{processor()}, {os.cpu_count()} threads", f"{os.getloadavg()[1]:.1f}"
        CONDITIONS.update([self._key, frames, str(rounds), *machine])

    def _ours(self, method: str, *options: str) -> None:
        result = self._data.map(self._work / "plans" / self._data.name / "timed", *options)
        self._device[method].append(Cost(*map(result.total, ("cpu_s", "bytes_up", "bytes_down"))))
        self._whole[method].append(result.process_cpu)
        self._plans[method], self._results[method] = result.plan, result

    def _pcl(self, clouds: Sequence[Path], with_server: bool) -> None:
        cost = self._octree.encode(clouds)
        self._device[OCTREE].append(cost)
        if with_server:
            server_cpu, self._plans[OCTREE] = self._octree.find_walls(clouds)
            self._whole[OCTREE].append(cost.cpu + server_cpu)

    def _write_device(self) -> None:
        costs = {
            method: Cost(*map(median, zip(*map(astuple, runs), strict=True)))
            for method, runs in self._device.items()
        }
        ours = costs[OURS]
        for method, cost in costs.items():
            ratios = times(cost.cpu / ours.cpu), times(cost.bytes_up / ours.bytes_up)
            sizes = f"{cost.cpu:.2f}", f"{cost.bytes_up / 1000:,.1f}"
            DEVICE.update([self._key, method, *sizes, *ratios])
            joules = (f"{cost.joules(radio):.1f}" for radio in (WIFI_AMPERES, CELLULAR_AMPERES))
            ENERGY.update([self._key, method, *joules])

    def _write_whole(self) -> None:
        for method, runs in self._whole.items():
            figures = self._data.score(self._plans[method])
            walls = (figure(figures.get(f"wall_{x}")) for x in ("recall", "correctness", "error_m"))
            ratio = times(median(runs) / median(self._whole[OURS]))
            WHOLE.update([self._key, method, f"{median(runs):.1f}", ratio, *walls])


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.2f}x" if ratio < 2 else f"{ratio:.1f}x"
