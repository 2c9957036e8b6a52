"""Our pipeline and the octree coder on one data set, in turns; and the slower peers, once."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.peers import libraries
from benchmarks.peers.clouds import write_clouds
from benchmarks.peers.cost import CELLULAR_AMPERES, WIFI_AMPERES, Cost
from benchmarks.peers.octree import OctreePipeline
from benchmarks.sets import DataSet
from benchmarks.tables import DOCS, Table, figure, processor

PAGE = DOCS / "performance.md"
DEVICE = Table(PAGE, "device", ("Data", "CPU, s", "Coder", "Ratio", "Upload, kB", "Coder", "Ratio"))
WHOLE = Table(PAGE, "whole", ("Data", "CPU, s", "Coder's ratio"))
ENERGY = Table(PAGE, "energy", ("Data", "Wi-Fi, J", "Coder", "Cellular, J", "Coder"))
CONDITIONS = Table(PAGE, "conditions", ("Rounds", "Processor", "Load average"), keys=0)
OTHERS = Table(PAGE, "others", ("Data", "Draco", "Open3D", "PCL to walls", "Its correctness"))


def compare(data: DataSet, octree: OctreePipeline, work: Path, rounds: int, others: bool) -> None:
    key = f"`{data.folder.name}`"
    with TemporaryDirectory(dir=work) as folder:
        clouds = write_clouds(data, Path(folder))
        turns = [
            (data.map(Path(folder, f"plan_{turn}")), octree.encode(clouds))
            for turn in range(rounds)
        ]
        runs, codings = zip(*turns, strict=True)
        coder = Cost(median(one.cpu for one in codings), codings[0].bytes_up)
        if others:
            OTHERS.update([key, *_others(data, octree, clouds, coder)])
    cpu, whole = median(run.total("cpu_s") for run in runs), median(r.process_cpu for r in runs)
    ours = Cost(cpu, runs[0].total("bytes_up"), runs[0].total("bytes_down"))
    seconds = f"{ours.cpu:.3f}", f"{coder.cpu:.2f}", times(coder.cpu / ours.cpu)
    sizes = (f"{one.bytes_up / 1000:,.1f}" for one in (ours, coder))
    DEVICE.update([key, *seconds, *sizes, times(coder.bytes_up / ours.bytes_up)])
    WHOLE.update([key, f"{whole:.2f}", times(coder.cpu / whole)])
    radios = WIFI_AMPERES, CELLULAR_AMPERES
    ENERGY.update([key, *(f"{one.joules(radio):.2f}" for radio in radios for one in (ours, coder))])
    machine = f"{processor()}, {os.cpu_count()} cores", f"{os.getloadavg()[0]:.1f}"
    CONDITIONS.update([str(rounds), *machine])


def _others(
    data: DataSet, octree: OctreePipeline, clouds: Sequence[Path], coder: Cost
) -> list[str]:
    """Their CPU time is a multiple of the coder's, so it holds beside a later run of the rest."""
    cells = [
        f"{times(cost.cpu / coder.cpu)}, {cost.bytes_up / 1000:,.0f} kB"
        for cost in (libraries.draco(clouds), libraries.planar_patches(clouds))
    ]
    server_cpu, plan = octree.find_walls(clouds)
    correctness = figure(data.score(plan).get("wall_correctness"))
    return [*cells, times(1 + server_cpu / coder.cpu), correctness]


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.2f}x" if ratio < 2 else f"{ratio:.1f}x"
